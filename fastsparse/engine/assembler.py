"""The plug point for making a matrix of scanned rows. `row_assembler` gives each its own row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from ..core.csr import ArraySizes, Sink
from ..scan.rows import RowSet
from .progress import Progress
from .results import WrittenMatrix
from .scanning import Scan


class Assembly(ABC):
    """A matrix that is measured but not yet filled in. `sizes` has its arrays: those of CSR, and any beside them."""

    shape: tuple[int, int]
    entries: int
    sizes: ArraySizes
    kept: dict[str, str]  # the array for each kept column

    @property
    def nbytes(self) -> int:
        return sum(dtype.itemsize * size for dtype, size in self.sizes.values())

    @abstractmethod
    def described(self, location: str | None) -> WrittenMatrix: ...

    @abstractmethod
    def write(self, sink: Sink, progress: Progress) -> None:
        """Puts every element of every array once."""

    @abstractmethod
    def between(self, start: int, stop: int) -> "Assembly":
        """Some of its rows, for a shard, in the same types."""


class Assembler(ABC):
    """It is made once for a scan whose features are fitted, and then asked for each output."""

    @abstractmethod
    def assemble(self, rows: RowSet, needs: Sequence[int]) -> Assembly:
        """`needs` has those of `Scan.row_learners`, which decide their types."""


AssemblerType = Callable[[Scan, RowSet], Assembler]  # given all the scanned rows
