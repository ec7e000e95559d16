"""Turns files, pipes and tables into batches."""
