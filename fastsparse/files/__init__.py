"""Locations, the guard on outputs, atomic files and positional I/O: the calls that depend on the system."""
