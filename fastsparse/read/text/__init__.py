"""Delimited text: recognising its layout, cutting it into blocks, and parsing them."""
