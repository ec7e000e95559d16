"""Names for the columns of a matrix."""

import re
from itertools import count

_STAND_INS = str.maketrans({**dict.fromkeys("[{", "("), **dict.fromkeys("]}", ")"), **dict.fromkeys(",:", ";")})
_STAND_INS |= str.maketrans({'"': "'", "\\": "/", "<": "lt"})


def plain_name(name: str) -> str:
    name = re.sub(r"=<([a-z]+)>", r"=(\1)", name).translate(_STAND_INS)
    return re.sub(r"[\s\x00-\x1f\x7f]", "_", name)


def without_repeats(names: list[str], numbered: str) -> list[str]:
    """Changes the list. A name that would occur again gets a number, by the format `numbered`."""
    taken = set(names)
    seen = set[str]()
    for at, name in enumerate(names if len(taken) < len(names) else []):
        if name in seen:
            names[at] = next(new for number in count(2) if (new := numbered.format(name, number)) not in taken)
            taken.add(names[at])
        seen.add(name)
    return names
