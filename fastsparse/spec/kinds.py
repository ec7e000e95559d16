"""The registry of the kinds of feature. A kind's code is the module of the same name in `model.features`."""

from collections.abc import Iterable
from typing import NamedTuple

from .checks import Given, one_of


class FeatureKind(NamedTuple):
    help: str
    options: tuple[str, ...] = ()  # the keys of `options.FEATURE_OPTIONS` that it takes
    together: bool = False  # the columns of one flag make one feature, and not one each
    combines: bool = False  # it encodes combinations, so it needs every one of at least two columns


_VOCABULARY = ("min_frequency", "max_categories", "unknown")

KINDS = {
    "one_hot": FeatureKind("a column for each value", (*_VOCABULARY, "categories")),
    "multi_hot": FeatureKind(
        "a column for each item of a list such as A|B", (*_VOCABULARY, "categories", "item_separator")
    ),
    "numeric": FeatureKind("the number itself", ("log_scale", "scale", "unknown")),
    "bins": FeatureKind("a column for each range of numbers", ("bin_strategy", "bin_count", "bin_edges", "unknown")),
    "hash": FeatureKind("hashed into one shared space, with no vocabulary", ("hash_width",), together=True),
    "cross": FeatureKind("a column for each combination of values", _VOCABULARY, together=True, combines=True),
    "hash_cross": FeatureKind("combinations of values, hashed", ("hash_width",), together=True, combines=True),
}


def single_kind(value: Given) -> str:
    """Checks the name of a kind that can take any column alone."""
    names = [name.replace("_", "-") for name, kind in KINDS.items() if not kind.combines]
    return one_of(*names)(value.replace("_", "-") if isinstance(value, str) else value).replace("-", "_")


def kind_of(feature: Iterable[str]) -> str:
    """The kind among the keys of an entry of a spec's `features`."""
    return next(word for word in feature if word in KINDS)
