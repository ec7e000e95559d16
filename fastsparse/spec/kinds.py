"""The registry of the kinds of feature. A kind's code is the module of the same name in `model.features`."""

from collections.abc import Iterable
from typing import NamedTuple

from .checks import Given, one_of


class FeatureKind(NamedTuple):
    help: str
    options: tuple[str, ...] = ()  # the keys of `options.FEATURE_OPTIONS` that it takes
    together: bool = False  # the columns of one flag make one feature, and not one each
    takes_items: bool = False  # it can take a list item by item
    combines: bool = False  # it encodes combinations, so it needs every one of at least two columns


_VOCABULARY = ("min_frequency", "max_categories", "unknown")
_HASHING = ("hash_width", "item_separator")

KINDS = {
    "one_hot": FeatureKind("a column for each value", (*_VOCABULARY, "categories")),
    "multi_hot": FeatureKind(
        "a column for each item of a list such as A|B", (*_VOCABULARY, "categories", "item_separator"), takes_items=True
    ),
    "weighted": FeatureKind(
        "a column for each name in A:0.5|B:2 or in a map, holding its number",
        (*_VOCABULARY, "categories", "item_separator"),
        takes_items=True,
    ),
    "text": FeatureKind(
        "a column for each word, holding its count", (*_VOCABULARY, "ngrams", "tf_idf"), takes_items=True
    ),
    "numeric": FeatureKind("the number itself", ("log_scale", "scale", "unknown")),
    "bins": FeatureKind("a column for each range of numbers", ("bin_strategy", "bin_count", "bin_edges", "unknown")),
    "hash": FeatureKind("hashed into one shared space, with no vocabulary", _HASHING, together=True, takes_items=True),
    "cross": FeatureKind(
        "a column for each combination of values",
        (*_VOCABULARY, "item_separator"),
        together=True,
        takes_items=True,
        combines=True,
    ),
    "hash_cross": FeatureKind(
        "combinations of values, hashed", _HASHING, together=True, takes_items=True, combines=True
    ),
}
LIST_KINDS = ("multi_hot", "weighted")  # they take every cell as a list


def single_kind(value: Given) -> str:
    """Checks the name of a kind that can take any column alone."""
    names = [name.replace("_", "-") for name, kind in KINDS.items() if not kind.combines]
    return one_of(*names)(value.replace("_", "-") if isinstance(value, str) else value).replace("-", "_")


def kind_of(feature: Iterable[str]) -> str:
    """The kind among the keys of an entry of a spec's `features`."""
    return next(word for word in feature if word in KINDS)
