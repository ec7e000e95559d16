"""A slow encoder that follows the rules as the manual words them. It shares no code with the package."""

import re
import unicodedata
from collections import Counter
from fractions import Fraction

import numpy as np


def category(cell, missing=()):
    text = unicodedata.normalize("NFC", cell.strip())
    return "" if text in missing else text


def items(cell, missing=()):
    return {category(item, missing) for item in category(cell, missing).split("|")} - {""}


def in_order(values):
    present = [value for value in set(values) if value]
    numeric = all(re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", value) for value in present)
    ordered = sorted(present, key=(lambda value: (Fraction(value), value)) if numeric else None)
    return ordered + [""] * ("" in set(values))


def encode(training, rows, min_frequency=1, unknown="infrequent"):
    """A dense block and its value names. Each row is the set of its values."""
    counts = Counter(value for row in training for value in row)
    frequent = [value for value in in_order(counts) if counts[value] >= min_frequency]
    names = [value or "<missing>" for value in frequent] + ["<infrequent>"] * (len(frequent) < len(counts))
    block = np.zeros((len(rows), len(names)))
    for number, row in enumerate(rows):
        for value in row:
            if value in frequent:
                block[number, frequent.index(value)] = 1
            elif len(frequent) < len(counts) and (value in counts or unknown == "infrequent"):
                block[number, -1] = 1
    return block, names
