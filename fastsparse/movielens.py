"""The functions of the MovieLens-1M tutorial, with their signatures, on the engine."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .api import build
from .core.cells import Texts, first
from .core.cleaning import clean
from .core.csr import Matrix
from .core.dictionary import Dictionary
from .core.values.index import Index
from .core.values.scalars import spell_all
from .core.vocabulary import Grouping
from .dataset.dataset import load
from .encoding import Encoding
from .errors import Advice, InputError, SpecError, quoted
from .files.atomic import writing_errors
from .files.locations import location_of, open_raw
from .files.outputs import BARE_MATRIX, ONE_HOT_LABELS, Outputs
from .files.positional import write_at
from .model.features.categories import CategoricalFeature
from .model.model import Model
from .spec import Spec
from .spec.checks import Given
from .store.npz_sink import NpzSink

# The keys of `oh_encoder`, in the order of the preset's features.
KEYS = ("movie_id", "movie_year", "movie_type", "user_id", "user_gentle", "user_age", "user_occupation")
_Path = str | os.PathLike[str]


class _GivenColumns(Grouping):
    """The columns that someone else's encoder gives its categories. The last entry is for an unknown value."""

    def __init__(self, columns: np.ndarray, width: int) -> None:
        self._given = columns.astype(np.int32)
        self.width = width

    def columns(self, categories: np.ndarray, unknown: str) -> np.ndarray:
        return self._given[categories]


def _mapping_of(encoder: Any, key: str) -> tuple[Index, _GivenColumns, str]:
    """An encoder's categories, their columns, and its unknown policy."""
    if hasattr(encoder, "categories_") and len(encoder.categories_) == 1:
        categories = encoder.categories_[0]
        rare = getattr(encoder, "infrequent_categories_", [None])[0]
        rows, numbers = _transformed(encoder, categories).nonzero()
        columns = np.full(len(categories) + 1, -1)
        width = len(encoder.get_feature_names_out())
        columns[rows] = numbers
        if rare is not None and encoder.handle_unknown != "ignore":
            columns[-1] = next(iter(_transformed(encoder, rare[:1]).nonzero()[1]), -1)
        unknown = "error" if encoder.handle_unknown == "error" else "ignore"
    elif key == "movie_type" and (hasattr(encoder, "classes_") or isinstance(encoder, Mapping | list | tuple)):
        categories = np.array(list(getattr(encoder, "classes_", encoder)), object)
        columns = np.array([*(encoder.values() if isinstance(encoder, Mapping) else range(len(categories))), -1])
        width = int(columns.max()) + 1
        unknown = "ignore" if hasattr(encoder, "classes_") else "error"
    else:
        others = ", a MultiLabelBinarizer, a list or a dict" if key == "movie_type" else ""
        raise SpecError(f"oh_encoder[{key!r}] must be a OneHotEncoder fitted on one column{others}")
    texts = clean(spell_all(categories.tolist()))
    if (twice := first(Dictionary().add(texts.without_origins()) != np.arange(len(texts)))) is not None:
        raise SpecError(f"oh_encoder[{key!r}] has two categories that both read {quoted(texts[twice])} in a file")
    return Index(texts), _GivenColumns(columns, width), unknown


def _transformed(encoder: Any, categories: np.ndarray) -> Matrix:
    plain = copy.copy(encoder)  # sparse, and without names to check
    plain.sparse_output = True
    plain._sklearn_output_config = {"transform": "default"}
    plain.__dict__.pop("feature_names_in_", None)
    return plain.transform(categories.reshape(-1, 1))


def _tutorial_spec(**changes: Given) -> Spec:
    return Spec.preset("movielens").updated(
        separator="::", quote="none", label_type="text", by_position=True, **changes
    )


def gen_res(source_data: _Path, oh_encoder: Mapping[str, Any]) -> tuple[Matrix, np.ndarray]:
    """The float64 CSR matrix of a merged `::` file, and its labels as one-hot rows."""
    for key in {"scores", *KEYS} - set(oh_encoder):
        raise SpecError(f"oh_encoder lacks the key {key!r}", Advice("`fit_encoders` makes a complete one"))
    mappings = {key: _mapping_of(oh_encoder[key], key) for key in ("scores", *KEYS)}
    genres = mappings["movie_type"][0].values.tolist()
    fillers = [word for word in _tutorial_spec().missing if word not in genres]
    model = Model(_tutorial_spec(dtype="float64", missing=fillers), [])
    model.settle_spellings({})
    for feature, key in zip(model.features, KEYS, strict=True):
        assert isinstance(feature, CategoricalFeature)
        feature.take_categories(*mappings[key])
    try:
        data = build(source_data, like=Encoding(model))
    except InputError as error:
        if not error.advice or "unknown" not in error.advice.options:
            raise
        advice = Advice('an encoder with handle_unknown="ignore" would let it through')
        raise error.place.error(error.cause, advice) from None
    index, grouping, unknown = mappings["scores"]
    scores = index.find(Texts.of(data.classes))
    if unknown == "error" and (row := first(scores[data.y] < 0)) is not None:
        cause = f"the rating {quoted(data.classes[data.y[row]])} is not among the categories of oh_encoder['scores']"
        raise InputError(cause, str(source_data), row + 1, "row")
    one_hot = np.eye(grouping.width + 1)[grouping.columns(scores, unknown), :-1]
    return data.X, np.ascontiguousarray(one_hot).take(data.y, axis=0)


def fit_encoders(source_data: _Path, **parameters: Any) -> dict[str, Any]:
    """An `oh_encoder` for a merged file. `parameters` go to each OneHotEncoder, such as `handle_unknown`."""
    from .sklearn import OneHotEncoder

    def fitted(values: list[str]) -> OneHotEncoder:
        whole = all(value.isascii() and value.isdigit() and str(int(value)) == value for value in values)
        column = np.array(values, np.int64) if whole and max(map(len, values)) < 19 else np.array(values, object)
        return OneHotEncoder(categories=[column], **parameters).fit(column.reshape(-1, 1))

    data = build(source_data, _tutorial_spec())
    values = {key: each.index.values.tolist() for key, each in zip(KEYS, data.encoding.model.features, strict=True)}
    values["scores"] = data.classes.tolist()
    return {key: own if key == "movie_type" else fitted(own) for key, own in values.items()}


def load_dataset(x_path: _Path, y_path: _Path) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """(X, y, y_one_hot) from a `save_npz` file and a file of lines like `0.0,0.0,1.0,0.0,0.0`, which is y = 3."""
    X = load(x_path).X
    with open_raw(location_of(y_path)) as file:
        width = next(filter(bytes.strip, file), b"").count(b",") + 1
    # The lines repeat, so each distinct one is read once.
    lines = build(y_path, columns=["line"], separator="\x1f", quote="none", blank_lines="skip")
    distinct = lines.encoding.model.features[0].index.values.tolist()
    codes = lines.X.indices
    rows = np.array([_one_hot_row(line, width) for line in distinct])
    if (row := first((rows.sum(axis=1) == 0)[codes])) is not None:
        cause = f"{quoted(distinct[codes[row]])} is not {width} numbers of which one is 1 and the others 0"
        raise InputError(cause, str(y_path), row + 1, "row")
    if len(codes) != X.shape[0]:
        raise InputError(f"there are {len(codes):,} labels for the {X.shape[0]:,} rows of {x_path}", str(y_path))
    return X, (rows.argmax(axis=1) + 1).take(codes), rows.take(codes, axis=0)


def _one_hot_row(line: str, width: int) -> list[float]:
    """All zeros for a line that is not one-hot."""
    try:
        numbers = [float(number) for number in line.split(",")]
    except ValueError:
        numbers = []
    return numbers if sorted(numbers) == [0] * (width - 1) + [1] else [0.0] * width


def save_dataset(x_path: _Path, y_path: _Path, X: Matrix, y_one_hot: ArrayLike) -> None:
    """Writes the two files that `load_dataset` reads. Neither appears unless both are complete."""
    X = X.tocsr()
    labels = np.asarray(y_one_hot)
    if labels.ndim != 2 or len(labels) != X.shape[0]:
        raise InputError(f"y_one_hot has the shape {labels.shape}, but must have a row for each of {X.shape[0]:,}")
    rows, classes = np.nonzero(labels)
    if not np.array_equal(rows, np.arange(len(labels))) or (labels[rows, classes] != 1).any():
        raise InputError("each row of y_one_hot must have one 1, and otherwise zeros")
    lines = np.array([",".join(map(str, row)) + "\n" for row in np.eye(labels.shape[1]).tolist()], "S")
    members = {"indices": X.indices, "indptr": X.indptr, "data": X.data}
    members |= {"format": np.array(b"csr"), "shape": np.array(X.shape)}
    with Outputs([]) as outputs:
        matrix = outputs.file(x_path, BARE_MATRIX)
        text = outputs.file(y_path, ONE_HOT_LABELS)
        with writing_errors(matrix.location):
            NpzSink(matrix.file, {}, members, None).finish(1)
        with writing_errors(text.location):
            write_at(text.file, lines.take(classes).view(np.uint8), 0)
        outputs.commit()
