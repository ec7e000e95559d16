"""Named columns: those of the input, and those made from one by a pattern, a time or a join."""
