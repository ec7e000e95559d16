"""A PyTorch dataset of batches. Only `Dataset.torch_batches` imports this, since it needs PyTorch."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..model.codes import Bags, Codes
from .batches import WorkerRows
from .feeding import Feeder, checked_number
from .tensors import to_torch

if TYPE_CHECKING:
    from .dataset import Dataset


class TorchBatches(torch.utils.data.IterableDataset):
    """Each epoch gives every row once, among all ranks and all of their DataLoaders' workers."""

    def __init__(
        self,
        data: "Dataset",
        size: int,
        shuffle: bool,
        codes: bool,
        kept: bool | str | Sequence[str],
        rank: int | None,
        ranks: int | None,
    ) -> None:
        self._feeder = Feeder(data, size, codes, weights=True, groups=True, kept=kept or [])
        self._data = data
        self._shuffle = shuffle
        self._place: tuple[int, int] | None = None
        if rank is not None or ranks is not None:
            ranks = checked_number("`ranks`", ranks or 0, 1)
            self._place = checked_number("`rank`", -1 if rank is None else rank, 0, ranks - 1), ranks

    def _rank_and_ranks(self) -> tuple[int, int]:
        if self._place is None and torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return self._place or (0, 1)

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is spawned belongs to no process group."""
        return vars(self) | {"_place": self._rank_and_ranks()}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rank, ranks = self._rank_and_ranks()
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        rows = WorkerRows(self._data.parts, worker * ranks + rank, workers * ranks)
        # PyTorch seeds its workers anew for each epoch, and `torch.manual_seed` makes that repeat.
        random = np.random.default_rng([int(torch.randint(2**62, ())), rank]) if self._shuffle else None
        for X, y, weights, groups, kept in self._feeder.batches(rows, random):
            batch = _tensors_of(X) if isinstance(X, Codes) else {"X": to_torch(lambda X=X: X, "coo", None)}  # type: ignore[misc]
            arrays = {"y": y, "weights": weights, "groups": groups}
            batch |= {name: _tensor(array) for name, array in arrays.items() if array is not None}
            yield batch | ({"kept": {name: _tensor(array) for name, array in kept.items()}} if kept else {})


def _tensors_of(codes: Codes) -> dict[str, Any]:
    lists = {name: Bags(*map(_tensor, bags)) for name, bags in codes.lists.items()}
    return {"ids": _tensor(codes.ids), "lists": lists, "numbers": _tensor(codes.numbers)}


def _tensor(array: np.ndarray) -> Any:
    """Text stays a list."""
    return array.tolist() if array.dtype.kind in "OU" else torch.from_numpy(array)
