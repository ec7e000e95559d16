"""Adds floats and their squares up without rounding, so that the order does not matter."""

from .runtime.calling import kernel
from .runtime.primitives import Ints

LIMB_BITS = 18
SUM_LIMBS = 3
SQUARE_LIMBS = 6
FIELDS = SUM_LIMBS + SQUARE_LIMBS
EXPONENTS = 2048  # the last is that of NaN


@kernel
def add_exactly(bits: Ints, counts: Ints, table: Ints) -> int:
    """For each exponent, `table` has the limbs of the mantissas' sum, and then of their squares', the lowest first.

    `bits` are those of floats. Each counts once if `counts` is empty. A limb has room for 2^40 numbers.
    """
    mask = (1 << LIMB_BITS) - 1
    for row in range(len(bits)):
        count = counts[row] if len(counts) else 1
        exponent = bits[row] >> 52 & (EXPONENTS - 1)
        mantissa = bits[row] & ((1 << 52) - 1) | min(exponent, 1) << 52
        at = max(exponent, 1) * FIELDS
        low = mantissa & mask
        middle = mantissa >> LIMB_BITS & mask
        high = mantissa >> 2 * LIMB_BITS
        signed = -count if bits[row] < 0 else count
        table[at] += signed * low
        table[at + 1] += signed * middle
        table[at + 2] += signed * high
        carry = 0
        products = (
            low * low,
            2 * low * middle,
            2 * low * high + middle * middle,
            2 * middle * high,
            high * high,
            0 * low,
        )
        for limb in range(SQUARE_LIMBS):
            carry += products[limb]
            table[at + SUM_LIMBS + limb] += count * (carry & mask)
            carry >>= LIMB_BITS
    return 0
