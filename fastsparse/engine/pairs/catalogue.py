"""All that the outputs of one run share: the ids, their features, and how the input was read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core.cells import Texts
from ...core.json_arrays import json_array
from ...core.values.index import Index
from ...errors import SpecError
from ...model.model import Model
from ...model.state import State, prefixed, section_of, store_index, stored_index, stored_json
from ...model.stored import restored_model
from ...spec import Section, Spec
from ...store.format import PAIRS_JSON, StoredEncoding, read_encoding
from ..model_files import stored_encoding
from .side_features import features_by_side, side_model

if TYPE_CHECKING:
    from ...store.archive import Archive

SIDES = ("user", "item")


class Side(NamedTuple):
    """The users or the items. `name` is the column that they had in training, by which their features find them."""

    name: str
    finder: Index
    features: dict[str, np.ndarray]  # CSR arrays, or nothing

    @property
    def ids(self) -> Texts:
        return self.finder.values


class Catalogue(NamedTuple):
    model: Model  # it has the features of both sides
    roles: Section  # the words that --like inherits, beyond those of the model's spec
    last_by: str | None  # the time column that --duplicates last went by
    sides: Sequence[Side]

    def model_of(self, side: int) -> Model:
        features = features_by_side(self.model, [each.name for each in self.sides])[side]
        return side_model(self.model, self.sides[side].name, features)

    def stored(self) -> StoredEncoding:
        words, state, version = stored_encoding(self.model)
        names = [side.name for side in self.sides]
        state[PAIRS_JSON] = json_array({"roles": self.roles.to_dict(), "last_by": self.last_by, "names": names})
        for owner, side in zip(SIDES, self.sides, strict=True):
            state |= prefixed(f"{owner}/", store_index(side.finder, "ids") | prefixed("features_", side.features))
        return StoredEncoding(words, state, version)

    def __reduce__(self) -> tuple:
        return restored_catalogue, tuple(self.stored())


def restored_catalogue(words: dict, state: State, version: int) -> Catalogue:
    facts = stored_json(state, PAIRS_JSON)
    sides = []
    for owner, name in zip(SIDES, facts["names"], strict=True):
        own = section_of(state, f"{owner}/")
        sides.append(Side(name, stored_index(own, "ids"), section_of(own, "features_")))
    return Catalogue(restored_model(words, state, version), Spec(**facts["roles"]), facts["last_by"], sides)


def read_catalogue(archive: "Archive") -> Catalogue:
    encoding = read_encoding(archive)
    with archive.errors():
        try:
            return restored_catalogue(*encoding)
        except (SpecError, KeyError, TypeError) as error:
            raise ValueError(f"its ids are not sound ({error})") from None
