"""JSON as an array of its bytes, which is how an .npz can hold it."""

import json
from typing import Any, TypeAlias

import numpy as np

Json: TypeAlias = Any  # as `json.loads` gives it: whoever reads it checks its shape


def json_array(value: Json) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
