"""One module for each kind of feature, which names its class `FEATURE`. An entry in `spec.kinds` registers it."""

from importlib import import_module

from ...errors import SpecError, flag, quoted
from ...spec import Section, Spec
from ...spec.kinds import KINDS, kind_of
from .feature import AnyFeature


def features_of(spec: Spec) -> list[AnyFeature]:
    """The unfitted features of a spec whose columns are spelled out."""
    features: dict[tuple[str, tuple[str, ...], Section], AnyFeature] = {}
    for entry in spec.features:
        kind = kind_of(entry)
        feature_class = import_module(f".{kind}", __name__).FEATURE
        options = spec.feature_options(entry)
        for columns in [entry[kind]] if KINDS[kind].together else [(column,) for column in entry[kind]]:
            if KINDS[kind].combines and len(columns) < 2:
                raise SpecError(f"{flag(kind)} needs at least two columns, as A,B")
            if (kind, columns, options) in features or len(set(columns)) < len(columns):
                names = quoted(",".join(columns))
                raise SpecError(f"{flag(kind)} {names}: the flags and any preset give a column twice")
            features[kind, columns, options] = feature_class(kind, columns, options, spec)
    return list(features.values())
