"""The fields within Arrow's structs, and within lists of structs."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from ...core.arrow import is_list, list_pointers
from ...core.cells import Cells, Lists
from ...core.nesting import LeafPath
from ...errors import CellError, quoted


def leaves_of(kind: pa.DataType) -> list[LeafPath]:
    if pa.types.is_struct(kind):
        return [leaf.within(field.name) for field in kind for leaf in leaves_of(field.type)]
    if is_list(kind):
        return [leaf._replace(is_list=True) for leaf in leaves_of(kind.value_type)]
    return [LeafPath((), False)]


def cells_at(array: pa.Array, keys: Sequence[str], convert: Callable[[pa.Array], Cells]) -> Cells:
    """The cells of a leaf. The lists on the way to it give one list."""
    if not keys or pa.types.is_null(array.type):
        return convert(array)
    if is_list(array.type):
        pointers = list_pointers(array)
        inner = cells_at(array.flatten(), keys, convert)
        return inner.grouped(pointers) if isinstance(inner, Lists) else Lists(pointers, inner)
    if not pa.types.is_struct(array.type) or (number := array.type.get_field_index(keys[0])) < 0:
        raise CellError(0, f"here it has no field {quoted(keys[0])}")
    return cells_at(array.flatten()[number], keys[1:], convert)
