"""What kernels can say beyond plain Python: array types, and operations that map to single instructions.

Inside a kernel every integer is an int64, whatever array it came from, and arrays are a pointer and a length,
so a negative index is out of bounds. `compiler` gives each operation below its machine code.
"""

import os
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Shorts = NDArray[np.uint16]
Codes = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

CHECK_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
DTYPES = {Bytes: np.uint8, Shorts: np.uint16, Codes: np.int32, Ints: np.int64, Floats: np.float64}


def _only_in_kernels() -> NoReturn:
    raise TypeError("this operation exists only inside a compiled kernel")


def bytes_at(address: int, length: int) -> Bytes:
    """The array at an address. This is how one call reaches many columns."""
    _only_in_kernels()


def shorts_at(address: int, length: int) -> Shorts:
    _only_in_kernels()


def codes_at(address: int, length: int) -> Codes:
    _only_in_kernels()


def ints_at(address: int, length: int) -> Ints:
    _only_in_kernels()


def singles_at(address: int, length: int) -> NDArray[np.float32]:
    _only_in_kernels()


def floats_at(address: int, length: int) -> Floats:
    _only_in_kernels()


def address_of(data: Bytes | Codes | Ints) -> int:
    """With the functions above, it reads bytes as another type."""
    _only_in_kernels()


def load_word(data: Bytes, position: int) -> int:
    """Eight bytes at any alignment, the first in the lowest bits."""
    _only_in_kernels()


def store_word(data: Bytes, position: int, word: int) -> None:
    _only_in_kernels()


def equal_bits(data: Bytes, position: int, byte: int) -> int:
    """Bit i is set where `data[position + i] == byte`, for 64 bytes."""
    _only_in_kernels()


def above_bits(data: Bytes, position: int, byte: int) -> int:
    """Bit i is set where `data[position + i] > byte`, for 64 bytes."""
    _only_in_kernels()


def lower_bits(codes: Codes, position: int, value: int) -> int:
    """Bit i is set where `codes[position + i] < value`, for 32 codes. A negative code is not lower than any."""
    _only_in_kernels()


def first_difference(left: tuple[Bytes, int], right: tuple[Bytes, int]) -> int:
    """With (array, position) pairs: how many of the next 32 bytes are equal before one differs."""
    _only_in_kernels()


def copy_four(source: tuple[Codes, int], target: tuple[Codes, int], shift: int) -> None:
    """With (array, position) pairs: copies four codes, adding the shift to each."""
    _only_in_kernels()


def choose(condition: bool, if_true: int, if_false: int) -> int:
    """Without a branch, for a condition that the processor could not predict."""
    _only_in_kernels()


def prefetch(array: Bytes | Codes | Ints, index: int) -> None:
    """A hint, so any index will do."""
    _only_in_kernels()


def trailing_zeros(word: int) -> int:
    _only_in_kernels()


def bit_length(word: int) -> int:
    _only_in_kernels()


def count_bits(word: int) -> int:
    _only_in_kernels()


def swap_bytes(word: int) -> int:
    _only_in_kernels()


def shift_right(word: int, bits: int) -> int:
    """A shift that fills with zeros."""
    _only_in_kernels()


def fold_multiply(left: int, right: int) -> int:
    """The two halves of the 128-bit product, XORed."""
    _only_in_kernels()
