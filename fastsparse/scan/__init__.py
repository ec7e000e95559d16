"""The one pass over the input: cells become codes and numbers, which are spilled for the later passes."""
