"""The arrays beside the matrix: a numeric label and kept columns.

No column of the matrix depends on them, so they need no counting pass. Each range writes them in the type that its own
rows need, and is written again in the rare case that other rows need a more general one.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from ..features.base import Learner
from ..features.kept import Kept, Shape
from ..features.label import Label, Tally
from ..model import Model
from ..pipeline import Scan
from ..scan.rows import Rows


def is_beside(learner: Learner) -> bool:
    if isinstance(learner, Label):
        return learner.index is None if learner.fitted else bool(learner.first and not learner.first.is_text)
    return isinstance(learner, Kept)


def with_own_beside(model: Model) -> Model:
    """A copy that `Beside.impose` may change while other threads use the original."""
    own = copy.copy(model)
    own.label, own.kept = copy.copy(model.label), [copy.copy(kept) for kept in model.kept]
    return own


class Beside(NamedTuple):
    """The tallies of some rows."""

    label: Tally | None
    kept: dict[str, Shape]

    @classmethod
    def of(cls, scan: Scan, rows: Rows) -> "Beside":
        label, taps = scan.model.label, scan.taps
        numbers = label.tally(taps[label], rows) if label and label in taps and is_beside(label) else None
        return cls(numbers, {kept.name: kept.tally(taps[kept], rows) for kept in scan.model.kept if kept in taps})

    def merged(self, other: "Beside", model: Model) -> "Beside":
        label = model.label.merge(self.label, other.label) if model.label and self.label and other.label else None
        return Beside(label, {name: shape.merged(other.kept[name]) for name, shape in self.kept.items()})

    def dtypes(self) -> list[np.dtype]:
        return [*([self.label.dtype] if self.label else []), *(shape.dtype() for shape in self.kept.values())]

    def suits(self, whole: "Beside") -> bool:
        """Whether these rows have the types of the whole. Text may be narrower, since that stacks without loss."""
        pairs = zip(self.dtypes(), whole.dtypes(), strict=True)
        return all(own == wanted or own.kind == wanted.kind == "U" for own, wanted in pairs)

    def without_classes(self) -> "Beside":
        return self._replace(label=self.label and self.label._replace(classes=None))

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

    def to_json(self) -> dict[str, Any]:
        if self.label is None:
            return {"kept": self.kept}
        classes = None if self.label.classes is None else self.label.classes.tolist()
        return {"kept": self.kept, "classes": classes, "y": self.label.dtype.str}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Beside":
        classes = None if stored.get("classes") is None else np.array(stored["classes"], np.float64)
        label = Tally(classes, np.dtype(stored["y"])) if "y" in stored else None
        return cls(label, {name: Shape(*shape) for name, shape in stored["kept"].items()})
