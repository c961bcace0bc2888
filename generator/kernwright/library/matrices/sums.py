"""Multiply-adds on 32-bit lanes. A pair is a lane's two halves, as signed 16-bit numbers."""

from enum import Enum, auto

from kernwright.lang.program import Value

PAGE_BYTES = 4096  # a CPU's own prefetcher stops at the end of one


class Product(Enum):
    WORDS = auto()
    PAIRS = auto()  # both products; each lane is right where the shape has "add_pairs", and their total always
    LOW_PAIRS = auto()  # the same modulo 2^16, in each lane, once the sum is `settled`
    BITS = auto()  # XOR of AND


def _multiplies_halves(x: Value) -> bool:
    return x.type.lanes > 1 and "add_pairs" not in x.kernel.shape.strengths


def multiply_add(kind: Product, total: Value, a: Value, b: Value) -> Value:
    k = total.kernel
    if kind is Product.BITS:
        return total ^ a & b
    if kind is Product.WORDS:
        return k.lanewise("mul_add", total, a, b)
    if kind is Product.PAIRS or "add_pairs" in k.shape.strengths:
        return k.lanewise("add_pairs_anywhere", total, a, b)
    if _multiplies_halves(total):
        return k.cast(k.lanewise("mul_add", *(k.cast(x, x.type.with_bits(16)) for x in (total, a, b))), total.type)
    return k.lanewise("add_low_pairs", total, a, b)


def settled(total: Value) -> Value:
    return total + (total >> 16) if _multiplies_halves(total) else total
