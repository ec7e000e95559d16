"""Cells, codes and CSR rows. Nothing here knows of files, specs or features."""
