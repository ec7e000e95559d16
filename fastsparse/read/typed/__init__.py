"""Inputs whose values have types: Parquet and Arrow files, frames and records."""
