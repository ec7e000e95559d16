"""The public class. Its fast form builds on private parts of scikit-learn, so it is for versions known to match."""

from typing import TYPE_CHECKING

from .versions import IS_KNOWN

if TYPE_CHECKING or IS_KNOWN:
    from .fast_ordinal import FastOrdinalEncoder as _Encoder
else:
    from sklearn.preprocessing import OrdinalEncoder as _Encoder


class OrdinalEncoder(_Encoder):
    """A faster `sklearn.preprocessing.OrdinalEncoder`, with the same parameters, attributes and results.

    It also takes `pandas.NA` for NaN, and keeps integers above 2^53 apart.
    With a scikit-learn newer than it knows, it is that library's own class.
    """
