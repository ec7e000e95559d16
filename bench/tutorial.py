"""The tutorial's algorithm, kept slow and readable: the oracle and the baseline for `gen_res`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse


def one_hot(encoder: Any, text: str) -> list[float]:
    value = int(text) if encoder.categories_[0].dtype.kind == "i" else text
    row = encoder.transform(np.array([[value]], None if isinstance(value, int) else object))
    return (row.toarray() if scipy.sparse.issparse(row) else row)[0].tolist()


def gen_res(path: Path, encoders: dict[str, Any], limit: int | None = None) -> tuple[Any, list[list[float]]]:
    """Makes each line a dense list, scans it for non-zeros, and grows three lists by concatenation."""
    rows, columns, values, labels = [], [], [], []
    with open(path, encoding="utf-8") as file:
        next(file)
        for number, line in enumerate(file):
            if number == limit:
                break
            score, movie, title, genres, user, gender, age, occupation = line.strip().split("::")
            year = re.search(r"\((\d{4})\)$", title.strip())
            dense = one_hot(encoders["movie_id"], movie) + one_hot(encoders["movie_year"], year[1] if year else "")
            dense += [float(genre in genres.split("|")) for genre in encoders["movie_type"]]
            dense += one_hot(encoders["user_id"], user) + one_hot(encoders["user_gentle"], gender)
            dense += one_hot(encoders["user_age"], age) + one_hot(encoders["user_occupation"], occupation)
            found = [column for column, value in enumerate(dense) if value]
            rows, columns, values = rows + [number] * len(found), columns + found, values + [1.0] * len(found)
            labels.append(one_hot(encoders["scores"], score))
    return scipy.sparse.csr_matrix((values, (rows, columns)), (len(labels), len(dense))), labels
