"""Runs a build on a Dask cluster: workers scan ranges of the input, and rows never reach the client.

Each round of learning is a task for each range, whose tallies merge in a tree. A last round encodes the ranges.
"""
