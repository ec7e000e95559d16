"""One module for each kind of feature. A line in `options.KINDS` registers it."""

from importlib import import_module

from ..errors import SpecError, quoted
from ..options import KINDS, flag
from ..spec import Spec, kind_of
from .base import Feature


def features_of(spec: Spec) -> list[Feature]:
    """The unfitted features of a spec whose columns are spelled out."""
    features: dict[tuple, Feature] = {}
    for entry in spec.features:
        kind = kind_of(entry)
        make = import_module(f".{kind}", __name__).FEATURE
        options = spec.feature_options(entry)
        for columns in [entry[kind]] if KINDS[kind].together else [(column,) for column in entry[kind]]:
            if (kind, columns, options) in features or len(set(columns)) < len(columns):
                raise SpecError(
                    f"{flag(kind)} {quoted(','.join(columns))}: the flags and any preset give a column twice"
                )
            features[kind, columns, options] = make(kind, columns, options, spec)
    return list(features.values())
