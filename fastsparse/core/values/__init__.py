"""Are these two cells the same value? Every feature, join key, holdout group and missing word asks here.

Two cells with the same text are. Beyond that, a number, a boolean or a time is the same value in each spelling that
programs write for it: `4` and `4.0`, `True` and `true`, a date and its midnight. Padding with zeros, as in `007` or
`1.10`, tells two texts apart, but a typed value has no spelling and so equals its padded text too.

- `written` reads one cell as a value, and `styles` writes a value as some program would.
- `shapes` applies those two to many cells at once.
- `Index` finds cells among known values. `Spelling` rewrites them as training had them, where no values are kept.
- `Precision` tells whether a column held float32, whose numbers arrive with few digits or with many.
- `MissingWords` empties the cells that stand for a missing value, and `scalars` makes cells of Python's objects.
"""
