"""A streaming encoder from big categorical dumps to sparse CSR matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import FastsparseError, InputError, OutputError, SpecError

if TYPE_CHECKING:
    from .api import build
    from .dataset.dataset import Dataset, load
    from .dataset.interactions import Interactions
    from .encoding import Encoding
    from .model.codes import Codes
    from .pairs_api import interactions
    from .spec import Spec

__version__ = "0.1.0"
__all__ = [
    "Codes",
    "Dataset",
    "Encoding",
    "FastsparseError",
    "InputError",
    "Interactions",
    "OutputError",
    "Spec",
    "SpecError",
    "build",
    "interactions",
    "load",
]

# Imported on first use, so that `--help` needs no numpy.
_HOMES = {
    "build": "api",
    "Dataset": "dataset.dataset",
    "load": "dataset.dataset",
    "interactions": "pairs_api",
    "Interactions": "dataset.interactions",
    "Encoding": "encoding",
    "Codes": "model.codes",
    "Spec": "spec",
}


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "movielens"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
