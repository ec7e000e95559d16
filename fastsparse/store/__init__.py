"""Matrices to and from files."""
