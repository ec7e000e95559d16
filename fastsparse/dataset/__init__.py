"""A built matrix in use: loaded, in batches, as tensors, or exported."""
