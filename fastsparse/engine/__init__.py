"""One build: bind, scan, select rows, fit, assemble, write. `driver` has that sequence."""
