"""Numba kernels on bare arrays. Importing them does not import numba: see `runtime`."""
