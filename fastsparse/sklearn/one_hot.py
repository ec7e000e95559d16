"""The public class. Its fast form builds on private parts of scikit-learn, so it is for versions known to match."""

from typing import TYPE_CHECKING

from .versions import IS_KNOWN

if TYPE_CHECKING or IS_KNOWN:
    from .fast import FastEncoder as _Encoder
else:
    from .plain import PlainEncoder as _Encoder


class OneHotEncoder(_Encoder):
    """A faster `sklearn.preprocessing.OneHotEncoder`, with the same parameters, attributes and results.

    It also has `partial_fit`, takes `pandas.NA` for NaN, and uses int64 indices when int32 cannot hold the output.
    With a scikit-learn newer than it knows, it is that library's own class with `partial_fit`.
    """
