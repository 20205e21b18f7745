"""Byte vectors for Numba kernels, as generic LLVM operations that compile for x86 and Arm alike.

Numba widens 8-bit arithmetic to 64 bits, so its own vectoriser does not find these. Loads and stores
take a flat index into a C-ordered array and are not bounds-checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32


class _Vector(types.Type):
    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.llvm = ir.VectorType(ir.IntType(bits), LANES)
        super().__init__(name=f"Lanes{bits}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_BYTES, _WORDS = _Vector(8), _Vector(16)


def _call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.{name}.v{LANES}i{operands[0].type.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _Vector(array_type.dtype.bitwidth).llvm.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _Vector(array.dtype.bitwidth)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), emit


def _broadcast(vector: _Vector, scalar: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = builder.insert_element(vector.llvm(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return intrinsic(lambda _, value: (vector(scalar), emit))


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return operation(builder, *values)

    return intrinsic(lambda _, a, b: (a(a, b), emit) if a == b else None)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), a, b)


def _mean(builder: Any, a: Any, b: Any) -> Any:
    one = _WORDS.llvm([1] * LANES)
    total = builder.add(builder.add(builder.zext(a, _WORDS.llvm), builder.zext(b, _WORDS.llvm)), one)
    return builder.trunc(builder.lshr(total, one), a.type)


bytes_of = _broadcast(_BYTES, types.uint8)
words_of = _broadcast(_WORDS, types.uint16)
add = _binary(lambda builder, a, b: _call(builder, "uadd.sat", a.type, [a, b]))
subtract = _binary(lambda builder, a, b: _call(builder, "usub.sat", a.type, [a, b]))
differing_bits = _binary(lambda builder, a, b: _call(builder, "ctpop", a.type, [builder.xor(a, b)]))
minimum = _binary(_smaller)
mean = _binary(_mean)


@intrinsic
def widened(_: Any, vector: Any) -> Any:
    return _WORDS(_BYTES), lambda _, builder, __, values: builder.zext(values[0], _WORDS.llvm)


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.zext(_call(builder, "vector.reduce.umin", vector.llvm.element, list(values)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def tagged(_: Any, costs: Any, tags: Any) -> Any:
    """cost * 128 + tag, so that one minimum yields both a 9-bit cost and where it is."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.or_(builder.shl(values[0], _WORDS.llvm([7] * LANES)), values[1])

    return _WORDS(_WORDS, _WORDS), emit
