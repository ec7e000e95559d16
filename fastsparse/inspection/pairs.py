"""What `inspect` reports of a user x item matrix."""

from collections import Counter

import numpy as np

from ..dataset.batches import RowFinder, ranges_in
from ..dataset.interactions import Interactions
from ..encoding import FeatureRange
from ..engine.pairs.catalogue import SIDES
from ..errors import InputError, counted, printable
from ..store.parts import stacked
from . import facts
from .facts import Facts
from .survey import FeatureCounts, Survey
from .text import shortened, size_lines, table_lines


def counts_by_side(survey: Survey) -> list[FeatureCounts]:
    """How many entries each user has, and each item."""
    users = FeatureCounts(FeatureRange("users", "ids", 0, len(survey.data)), None)
    first_row = 0
    for part, start, stop in ranges_in(survey.data.parts):
        lengths = np.diff(part.slice("indptr", start, stop + 1))
        users.add(first_row + np.flatnonzero(lengths), lengths[lengths > 0])
        first_row += stop - start
    return [users, survey.features[0]]


def facts_of_pairs(data: Interactions, survey: Survey) -> Facts:
    found = {
        word: value
        for word, value in facts.of_matrix(survey).items()
        if word not in ("features", "label", "kept", "joins")
    }
    for at, (word, counts) in enumerate(zip(SIDES, counts_by_side(survey), strict=True)):
        side = data.catalogue.sides[at]
        frequencies = counts.frequencies + Counter({0: len(side.ids) - counts.frequencies.total()})
        sizes, repeats = np.array(sorted(frequencies.items())).T
        median = int(sizes[repeats.cumsum().searchsorted((len(side.ids) + 1) // 2)])
        found[f"{word}s"] = {
            "name": side.name,
            "count": len(side.ids),
            "empty": frequencies[0],
            "entries": {"min": int(sizes[0]), "median": median, "max": int(sizes[-1])},
            "commonest": [{"id": side.ids[place], "count": count} for place, count in counts.commonest],
            "feature_columns": data.catalogue.model_of(at).width,
        }
    return found


def text_of_pairs(found: Facts, location: str) -> str:
    rows = [["", "column", "ids", "empty", "fewest", "median", "most", "features", "commonest"]]
    for word in SIDES:
        own = found[f"{word}s"]
        numbers = [own["count"], own["empty"], *own["entries"].values(), own["feature_columns"]]
        commonest = ", ".join(f"{shortened(each['id'], 24)} ({each['count']:,})" for each in own["commonest"][:3])
        rows.append([f"{word}s", shortened(own["name"], 40), *(f"{number:,}" for number in numbers), commonest])
    return "\n".join(map(printable, [*size_lines(found, location), "", *table_lines(rows, "<<>>>>>><")]))


def facts_of_user(data: Interactions, row: int) -> Facts:
    if not 0 <= row < len(data):
        raise InputError(f"there is no row {row}: it has {counted(len(data), 'user')}, counted from 0", data.files[0])
    users, items = data.catalogue.sides
    block = stacked(list(RowFinder(data.parts).ranges(row, row + 1)))
    entries = zip(block.array("indices").tolist(), block.array("data").tolist(), strict=True)
    features, names = data.user_features, data.user_feature_names
    return {
        "row": row,
        "user": users.ids[row],
        "features": [] if features is None or names is None else [names[at] for at in features[row].indices],
        "entries": [{"column": column, "item": items.ids[column], "data": value} for column, value in entries],
    }


def text_of_user(found: Facts) -> str:
    lines = [f"row {found['row']}: user {found['user']}, {counted(len(found['entries']), 'item')}"]
    lines += [f"features: {', '.join(found['features'])}"] if found["features"] else []
    cells = [(str(entry["column"]), f"{entry['data']:g}", entry["item"]) for entry in found["entries"]]
    return "\n".join(map(printable, [*lines, *table_lines([("column", "value", "item"), *cells], ">><")]))
