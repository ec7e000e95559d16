"""Teaches numba the types and operations of `primitives`, in LLVM's terms, which it lowers for any processor."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from . import primitives
from .primitives import CHECK_BOUNDS

Context: TypeAlias = BaseContext
Builder: TypeAlias = ir.IRBuilder
Value: TypeAlias = ir.Value
Kinds = Sequence[Any]  # numba's types of an operation's arguments

I1, I8, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 8, 32, 64, 128))


class Span(types.Type):
    """An array as a pointer and a length. It compiles faster than numba's and has no wrap-around to pay for."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.element = numba.from_dtype(np.dtype(dtype))
        self.value = types.float64 if isinstance(self.element, types.Float) else types.int64
        super().__init__(f"Span({self.element})")


@register_model(Span)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("address", types.int64), ("length", types.int64)])


def operation(function: Any, kinds: list[Any], result: Any) -> Callable[[Any], None]:
    """Registers code for a call. The code gets (context, builder, argument types, *arguments)."""

    def typed(*given: Any) -> Any:
        if len(given) == len(kinds) and all(map(isinstance, given, kinds)):
            return result(*given) if callable(result) and not isinstance(result, types.Type) else result
        return None

    def register(emit: Any) -> None:
        typers: list[Any] = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)]
        type_callable(function)(lambda context: typers[len(kinds) - 1])

        @lower_builtin(function, *kinds)
        def lower(context: Context, builder: Builder, signature: Any, args: Any) -> Any:
            value = emit(context, builder, signature.args, *args)
            return context.get_dummy_value() if signature.return_type == types.none else value

    return register


def make_span(builder: Builder, address: Value, length: Value) -> Value:
    return cgutils.make_anonymous_struct(builder, [address, length])


def element_pointer(
    context: Context, builder: Builder, kind: Span, span: Value, index: Value, *, reach: int = 1
) -> Value:
    if CHECK_BOUNDS and reach:
        for checked in (index, builder.add(index, I64(reach - 1))):
            cgutils.do_boundscheck(context, builder, checked, builder.extract_value(span, 1))
    base = builder.inttoptr(builder.extract_value(span, 0), context.get_data_type(kind.element).as_pointer())
    return builder.gep(base, [index])


def llvm_call(builder: Builder, name: str, result: ir.Type, *args: Value) -> Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def load_vector(
    context: Context, builder: Builder, kind: Span, data: Value, position: Value, *, lanes: int = 64
) -> Value:
    pointer = element_pointer(context, builder, kind, data, position, reach=lanes)
    vector = ir.VectorType(context.get_data_type(kind.element), lanes)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


def broadcast(builder: Builder, value: Value, element: ir.Type, lanes: int) -> Value:
    first = builder.insert_element(ir.VectorType(element, lanes)(ir.Undefined), builder.trunc(value, element), I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, lanes)(None))


def as_bits(builder: Builder, flags: Value) -> Value:
    """A vector of flags as the low bits of a word.

    The empty `asm` hides where the word came from. Otherwise LLVM would merge such words as vectors of single bits,
    which only AVX-512 has, and other processors would move them about byte by byte.
    """
    word = builder.bitcast(flags, ir.IntType(flags.type.count))
    word = word if flags.type.count == 64 else builder.zext(word, I64)
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [word], side_effect=False)


Int = types.Integer

for _function, _dtype in [
    (primitives.bytes_at, np.uint8),
    (primitives.shorts_at, np.uint16),
    (primitives.codes_at, np.int32),
    (primitives.ints_at, np.int64),
    (primitives.singles_at, np.float32),
    (primitives.floats_at, np.float64),
]:
    operation(_function, [Int, Int], Span(_dtype))(lambda context, builder, kinds, *args: make_span(builder, *args))

operation(primitives.address_of, [Span], types.int64)(lambda _, builder, kinds, span: builder.extract_value(span, 0))
operation(len, [Span], types.int64)(lambda context, builder, kinds, span: builder.extract_value(span, 1))
operation(primitives.shift_right, [Int, Int], types.int64)(lambda context, builder, kinds, *args: builder.lshr(*args))
operation(primitives.count_bits, [Int], types.int64)(lambda context, builder, kinds, word: builder.ctpop(word))
operation(primitives.swap_bytes, [Int], types.int64)(lambda context, builder, kinds, word: builder.bswap(word))
operation(primitives.trailing_zeros, [Int], types.int64)(lambda _, builder, kinds, word: builder.cttz(word, I1(0)))


@operation(primitives.bit_length, [Int], types.int64)
def _bit_length(context: Context, builder: Builder, kinds: Kinds, word: Value) -> Value:
    return builder.sub(I64(64), builder.ctlz(word, I1(0)))


@operation(operator.getitem, [Span, Int], lambda span, index: span.value)
def _get(context: Context, builder: Builder, kinds: Kinds, span: Value, index: Value) -> Value:
    value = builder.load(element_pointer(context, builder, kinds[0], span, index), align=1)
    return context.cast(builder, value, kinds[0].element, kinds[0].value)


@operation(operator.setitem, [Span, Int, types.Number], types.none)
def _set(context: Context, builder: Builder, kinds: Kinds, span: Value, index: Value, value: Value) -> None:
    value = context.cast(builder, value, kinds[2], kinds[0].element)
    builder.store(value, element_pointer(context, builder, kinds[0], span, index))


@operation(primitives.load_word, [Span, Int], types.int64)
def _load_word(context: Context, builder: Builder, kinds: Kinds, data: Value, position: Value) -> Value:
    pointer = element_pointer(context, builder, kinds[0], data, position, reach=8)
    return builder.load(builder.bitcast(pointer, I64.as_pointer()), align=1)


@operation(primitives.store_word, [Span, Int, Int], types.none)
def _store_word(context: Context, builder: Builder, kinds: Kinds, data: Value, position: Value, word: Value) -> None:
    pointer = element_pointer(context, builder, kinds[0], data, position, reach=8)
    builder.store(word, builder.bitcast(pointer, I64.as_pointer()), align=1)


@operation(primitives.equal_bits, [Span, Int, Int], types.int64)
def _equal_bits(context: Context, builder: Builder, kinds: Kinds, data: Value, position: Value, byte: Value) -> Value:
    vector = load_vector(context, builder, kinds[0], data, position)
    return as_bits(builder, builder.icmp_unsigned("==", vector, broadcast(builder, byte, I8, 64)))


@operation(primitives.above_bits, [Span, Int, Int], types.int64)
def _above_bits(context: Context, builder: Builder, kinds: Kinds, data: Value, position: Value, byte: Value) -> Value:
    vector = load_vector(context, builder, kinds[0], data, position)
    return as_bits(builder, builder.icmp_unsigned(">", vector, broadcast(builder, byte, I8, 64)))


@operation(primitives.lower_bits, [Span, Int, Int], types.int64)
def _lower_bits(context: Context, builder: Builder, kinds: Kinds, codes: Value, position: Value, value: Value) -> Value:
    vector = load_vector(context, builder, kinds[0], codes, position, lanes=32)
    return as_bits(builder, builder.icmp_unsigned("<", vector, broadcast(builder, value, I32, 32)))


@operation(primitives.first_difference, [types.BaseTuple] * 2, types.int64)
def _first_difference(context: Context, builder: Builder, kinds: Kinds, left: Value, right: Value) -> Value:
    vectors = [
        load_vector(context, builder, kinds[0][0], *cgutils.unpack_tuple(builder, each), lanes=32)
        for each in (left, right)
    ]
    return builder.cttz(builder.not_(as_bits(builder, builder.icmp_unsigned("==", *vectors))), I1(1))


@operation(primitives.copy_four, [types.BaseTuple, types.BaseTuple, Int], types.none)
def _copy_four(context: Context, builder: Builder, kinds: Kinds, source: Value, target: Value, shift: Value) -> None:
    codes = load_vector(context, builder, kinds[0][0], *cgutils.unpack_tuple(builder, source), lanes=4)
    pointer = element_pointer(context, builder, kinds[1][0], *cgutils.unpack_tuple(builder, target), reach=4)
    shifted = builder.add(codes, broadcast(builder, shift, I32, 4))
    builder.store(shifted, builder.bitcast(pointer, codes.type.as_pointer()), align=1)


@operation(primitives.choose, [types.Boolean, Int, Int], types.int64)
def _choose(
    context: Context, builder: Builder, kinds: Kinds, condition: Value, if_true: Value, if_false: Value
) -> Value:
    chosen = builder.select(condition, if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@operation(primitives.prefetch, [Span, Int], types.none)
def _prefetch(context: Context, builder: Builder, kinds: Kinds, span: Value, index: Value) -> None:
    pointer = builder.bitcast(element_pointer(context, builder, kinds[0], span, index, reach=0), I8.as_pointer())
    llvm_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


@operation(primitives.fold_multiply, [Int, Int], types.int64)
def _fold_multiply(context: Context, builder: Builder, kinds: Kinds, left: Value, right: Value) -> Value:
    product = builder.mul(builder.zext(left, I128), builder.zext(right, I128))
    return builder.xor(builder.trunc(product, I64), builder.trunc(builder.lshr(product, I128(64)), I64))
