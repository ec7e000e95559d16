"""Inputs whose rows each name their own fields: JSON Lines, and generators of dicts."""
