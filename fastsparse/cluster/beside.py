"""What is learnt beside the matrix: a numeric label, kept columns, and how columns are spelled.

No column of the matrix depends on them, so they need no counting pass. Each range writes them in the type that its own
rows need, and is written again in the rare case that other rows need a more general one.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from ..core.values.spelling import Samples
from ..features.base import Learner
from ..features.kept import Kept, Shape
from ..features.label import Label, Tally
from ..features.speller import Speller
from ..model import Model
from ..pipeline import Scan
from ..scan.rows import Rows


def is_beside(learner: Learner) -> bool:
    if isinstance(learner, Label):
        return learner.index is None if learner.fitted else bool(learner.first and not learner.first.is_text)
    return isinstance(learner, Kept | Speller)


def with_own_beside(model: Model) -> Model:
    """A copy that `Beside.impose` may change while other threads use the original."""
    own = copy.copy(model)
    own.label, own.kept = copy.copy(model.label), [copy.copy(kept) for kept in model.kept]
    return own


class Beside(NamedTuple):
    """The tallies of some rows."""

    label: Tally | None
    kept: dict[str, Shape]
    samples: dict[str, Samples]

    @classmethod
    def of(cls, scan: Scan, rows: Rows) -> "Beside":
        label, taps = scan.model.label, scan.taps
        numbers = label.tally(taps[label], rows) if label and label in taps and is_beside(label) else None
        shapes = {kept.name: kept.tally(taps[kept], rows) for kept in scan.model.kept if kept in taps}
        spellers = [speller for speller in scan.model.spellers.values() if speller in taps and not speller.fitted]
        return cls(numbers, shapes, {speller.name: speller.tally(taps[speller], rows) for speller in spellers})

    def merged(self, other: "Beside", model: Model) -> "Beside":
        label = model.label.merge(self.label, other.label) if model.label and self.label and other.label else None
        shapes = {name: shape.merged(other.kept[name]) for name, shape in self.kept.items()}
        return Beside(label, shapes, {name: own.merged(other.samples[name]) for name, own in self.samples.items()})

    def dtypes(self) -> list[np.dtype]:
        return [*([self.label.dtype] if self.label else []), *(shape.dtype() for shape in self.kept.values())]

    def suits(self, whole: "Beside") -> bool:
        """Whether these rows have the types of the whole."""
        return self.dtypes() == whole.dtypes()

    def without_classes(self) -> "Beside":
        return self._replace(label=self.label and self.label._replace(classes=None, spellings=frozenset()))

    def impose(self, model: Model) -> None:
        """Makes the model write at least these types."""
        if model.label and self.label:
            model.label.dtype = self.label.dtype
        for kept in model.kept:
            kept.shape = self.kept.get(kept.name, kept.shape)

    def teach(self, model: Model) -> None:
        """Fits what is not fitted yet, from the tallies of all training rows."""
        if model.label and self.label and not model.label.fitted:
            model.label.learn(self.label)
        for kept in model.kept:
            if not kept.fitted:
                kept.learn(self.kept[kept.name])
        for name, speller in model.spellers.items():
            if not speller.fitted:
                speller.learn(self.samples[name])

    def to_json(self) -> dict[str, Any]:
        stored = {"kept": self.kept, "samples": {name: own.to_json() for name, own in self.samples.items()}}
        if self.label is None:
            return stored
        classes = None if self.label.classes is None else self.label.classes.tolist()
        return stored | {"classes": classes, "y": self.label.dtype.str, "spellings": sorted(self.label.spellings)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Beside":
        classes = None if stored.get("classes") is None else np.array(stored["classes"], np.float64)
        spellings = frozenset((text, origin) for text, origin in stored.get("spellings", ()))
        label = Tally(classes, np.dtype(stored["y"]), spellings) if "y" in stored else None
        shapes = {name: Shape(*shape) for name, shape in stored["kept"].items()}
        return cls(label, shapes, {name: Samples.from_json(own) for name, own in stored["samples"].items()})
