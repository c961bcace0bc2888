"""AVX2 and AVX-512. A chunk is 128 bits, within which most shuffles stay."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kernwright.reference.aes import last_round, mixed_columns
from kernwright.semantics import lanes
from kernwright.semantics.lanes import Lane, each, plain
from kernwright.semantics.machine import Handler
from kernwright.semantics.terms import Term, Terms

if TYPE_CHECKING:
    from kernwright.semantics.x86 import X86

_UNITS = {"b": 8, "w": 16, "d": 32, "q": 64}


def _lanewise(bits: int, lane: Lane, reads_result: bool = False) -> Handler:
    """With no `bits`, on the whole register. A last operand that is a number is passed on as one."""

    def handle(m: "X86", to: str, *sources: str) -> None:
        width, numbers = m.bits(to), [int(sources[-1], 0) & 255] if sources[-1][0] in "-0123456789" else []
        vectors = [m.read(x, width) for x in (to,) * reads_result + sources[: len(sources) - len(numbers)]]
        m.write(
            to,
            each(m.t, bits, lambda t, *x: lane(t, *x, *numbers), *vectors) if bits else lane(m.t, *vectors, *numbers),
        )

    return handle


def _dot(t: Terms, a: Term, b: Term) -> Term:
    return lanes.total(t, [lanes.product(t, x, y) for x, y in zip(t.lanes(a, 16), t.lanes(b, 16), strict=True)])


def _dot_bytes(t: Terms, a: Term, b: Term) -> Term:
    pairs = zip(t.lanes(a, 8), t.lanes(b, 8), strict=True)
    return t.clamped(lanes.total(t, [t.apply("mul", t.zext(x, 18), t.sext(y, 18)) for x, y in pairs]), 16, True)


def _even_product(t: Terms, a: Term, b: Term, signed: bool) -> Term:
    return lanes.product(t, t.extract(a, 0, 32), t.extract(b, 0, 32), signed)


def _shuffle_bytes(t: Terms, x: Term, indices: Term) -> Term:
    choices, zero = t.lanes(x, 8), t.constant(0, 8)
    return t.concat([t.select(t.sign(index), zero, lanes.chosen(t, choices, index)) for index in t.lanes(indices, 8)])


def _pack(t: Terms, a: Term, b: Term, bits: int, signed: bool) -> Term:
    return t.concat([t.clamped(lane, bits // 2, signed) for x in (a, b) for lane in t.lanes(x, bits)])


def _unpack(t: Terms, a: Term, b: Term, bits: int, start: int) -> Term:
    pairs = zip(*(t.lanes(t.extract(x, start, 64), bits) for x in (a, b)), strict=True)
    return t.concat([lane for pair in pairs for lane in pair])


def _by_pairs_of_bits(t: Terms, sources: Sequence[Term], order: int) -> Term:
    """Each of the four sources gives the quarter that two bits name."""
    return t.concat([t.lanes(x, x.width // 4)[order >> 2 * at & 3] for at, x in enumerate(sources)])


def _blend(t: Terms, a: Term, b: Term, mask: int) -> Term:
    pairs = zip(t.lanes(a, a.width // 8), t.lanes(b, a.width // 8), strict=True)
    return t.concat([pair[mask >> at & 1] for at, pair in enumerate(pairs)])


def _permute(t: Terms, indices: Term, *sources: Term, bits: int) -> Term:
    choices = [lane for x in sources for lane in t.lanes(x, bits)]
    return t.concat([choices[index.known % len(choices)] for index in t.lanes(indices, bits)])


def _two_chunks(t: Terms, a: Term, b: Term, order: int) -> Term:
    chunks = [*t.lanes(a, 128), *t.lanes(b, 128)]
    return t.concat([t.constant(0, 128) if order >> at & 8 else chunks[order >> at & 3] for at in (0, 4)])


def _aes(t: Terms, x: Term, key: Term, mixes: bool) -> Term:
    state = last_round(x.known.to_bytes(16, "little"))
    return t.apply("xor", t.constant(int.from_bytes(mixed_columns(state) if mixes else state, "little"), 128), key)


def _move(m: "X86", to: str, source: str) -> None:
    m.write(to, m.read(source, m.bits(to)))


def _take(m: "X86", to: str, source: str, index: str = "0", *, bits: int, first: int = 0) -> None:
    m.write(to, m.t.extract(x := m.read(source), bits * (first + int(index)) % x.width, bits))


def _insert(m: "X86", to: str, whole: str, chunk: str, index: str) -> None:
    chunks = list(m.t.lanes(m.read(whole), 128))
    chunks[int(index) % len(chunks)] = m.read(chunk)
    m.write(to, m.t.concat(chunks))


def _broadcast(m: "X86", to: str, source: str) -> None:
    x = m.read(source)
    m.write(to, m.t.concat([x] * (m.bits(to) // x.width)))


def _resize(bits: int, lane: Callable[[Terms, Term], Term]) -> Handler:
    return lambda m, to, source: m.write(to, each(m.t, bits, lane, m.read(source)))


def _mask(m: "X86") -> list[int]:
    return [bit.known for bit in m.t.lanes(m.read("k1"), 1)]


def _compress(m: "X86", to: str, source: str, bits: int) -> None:
    kept = [lane for lane, taken in zip(m.t.lanes(m.read(source), bits), _mask(m), strict=False) if taken]
    m.write(to.partition("{")[0], m.t.concat(kept or [m.t.constant(0, bits)]))


def _expand(m: "X86", to: str, source: str) -> None:
    given = iter(m.t.lanes(m.read(source), 32))
    m.write(
        to.partition("{")[0], m.t.concat([next(given) if taken else m.t.constant(0, 32) for taken in _mask(m)[:16]])
    )


def _gather(m: "X86", to: str, source: str, mask: str = "") -> None:
    to, (base, indices) = to.partition("{")[0], re.findall(r"\w+", source.partition("[")[2])[:2]
    wanted = [m.t.sign(lane).known for lane in m.t.lanes(m.read(mask), 32)] if mask else _mask(m)
    entries = zip(m.t.lanes(m.read(to), 32), m.t.lanes(m.read(indices), 32), wanted, strict=False)
    m.write(
        to, m.t.concat([m.load(m.read(base).known + 4 * at.signed, 32) if taken else old for old, at, taken in entries])
    )
    m.write(mask or "k1", m.t.constant(0, 64))


VECTOR_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("vmovdqu", "vmovdqa", "vmovdqu64", "vmovdqa64"), _move),
    **{f"vp{op}{unit}": _lanewise(bits, plain(op)) for op in ("add", "sub") for unit, bits in _UNITS.items()},
    **{f"vp{op}{end}": _lanewise(0, plain(op)) for op in ("and", "or", "xor") for end in ("", "q")},
    **dict.fromkeys(("vpandn", "vpandnq"), _lanewise(0, lambda t, a, b: t.apply("and", t.inverted(a), b))),
    "vpternlogq": _lanewise(0, lambda t, a, b, c, table: t.gate(table, a, b, c), reads_result=True),
    **{
        name.format(unit): _lanewise(_UNITS[unit], lane)
        for unit in "wd"
        for name, lane in dict[str, Lane](
            {
                "vpmull{}": plain("mul"),
                "vpminu{}": plain("min"),
                "vpmaxu{}": plain("max"),
                "vpabs{}": lanes.magnitude,
                "vpcmpgt{}": lanes.greater,
                "vpcmpeq{}": lanes.equal,
                "vpsra{}": Terms.sar,
            }
        ).items()
    },
    **{f"vpsll{unit}": _lanewise(_UNITS[unit], Terms.shift) for unit in "wdq"},
    **{f"vpsrl{unit}": _lanewise(_UNITS[unit], lambda t, x, right: t.shift(x, -right)) for unit in "wdq"},
    **{f"vpror{unit}": _lanewise(_UNITS[unit], Terms.rotate) for unit in "dq"},
    "vpsllvd": _lanewise(32, lambda t, x, left: t.shift(x, left.known)),
    "vpsrlvd": _lanewise(32, lambda t, x, right: t.shift(x, -right.known)),
    "vpsrldq": _lanewise(128, lambda t, x, right: t.shift(x, -8 * right)),
    "vpmulhw": _lanewise(16, lanes.high_product),
    "vpmulhuw": _lanewise(16, partial(lanes.high_product, signed=False)),
    "vpmulhrsw": _lanewise(16, partial(lanes.high_product, right=15, rounds=True)),
    "vpmuldq": _lanewise(64, partial(_even_product, signed=True)),
    "vpmuludq": _lanewise(64, partial(_even_product, signed=False)),
    "vpmaddwd": _lanewise(32, _dot),
    "vpmaddubsw": _lanewise(16, _dot_bytes),
    "vaddpd": _lanewise(64, lanes.real_sum),
    "vfmadd231pd": _lanewise(64, lanes.real_sum, reads_result=True),
    "vfnmadd231pd": _lanewise(64, partial(lanes.real_sum, sign=-1), reads_result=True),
    "vaesenc": _lanewise(128, partial(_aes, mixes=True)),
    "vaesenclast": _lanewise(128, partial(_aes, mixes=False)),
    "vpshufb": _lanewise(128, _shuffle_bytes),
    "vpackuswb": _lanewise(128, partial(_pack, bits=16, signed=False)),
    "vpacksswb": _lanewise(128, partial(_pack, bits=16, signed=True)),
    "vpackssdw": _lanewise(128, partial(_pack, bits=32, signed=True)),
    **{
        f"vpunpck{half}{unit}": _lanewise(128, partial(_unpack, bits=bits, start=start))
        for half, start in (("l", 0), ("h", 64))
        for unit, bits in (("wd", 16), ("dq", 32), ("qdq", 64))
    },
    "vpshufd": _lanewise(128, lambda t, x, order: _by_pairs_of_bits(t, [x] * 4, order)),
    "vpermq": _lanewise(256, lambda t, x, order: _by_pairs_of_bits(t, [x] * 4, order)),
    "vshufi64x2": _lanewise(512, lambda t, a, b, order: _by_pairs_of_bits(t, [a, a, b, b], order)),
    "vmovshdup": _lanewise(64, lambda t, x: t.concat([t.extract(x, 32, 32)] * 2)),
    "vpblendw": _lanewise(128, _blend),
    "vpblendd": _lanewise(256, _blend),
    "vperm2i128": _lanewise(256, _two_chunks),
    "vpermd": _lanewise(0, partial(_permute, bits=32)),
    "vpermt2d": _lanewise(0, lambda t, a, indices, b: _permute(t, indices, a, b, bits=32), reads_result=True),
    "vpermt2q": _lanewise(0, lambda t, a, indices, b: _permute(t, indices, a, b, bits=64), reads_result=True),
    **dict.fromkeys(("vinserti128", "vinserti32x4"), _insert),
    **{
        name: partial(_take, bits=bits)
        for name, bits in {
            "vpextrb": 8,
            "vpextrw": 16,
            "vmovd": 32,
            "kmovd": 32,
            "vmovq": 64,
            "vextracti128": 128,
        }.items()
    },
    "vmovhps": partial(_take, bits=64, first=1),
    **dict.fromkeys((f"vpbroadcast{unit}" for unit in "bdq"), _broadcast),
    **dict.fromkeys((f"vbroadcasti{size}" for size in ("128", "32x4", "64x4")), _broadcast),
    "vpmovsxwd": _resize(16, lambda t, x: t.sext(x, 32)),
    "vpmovzxbw": _resize(8, lambda t, x: t.zext(x, 16)),
    "vpmovzxbd": _resize(8, lambda t, x: t.zext(x, 32)),
    "vpmovwb": _resize(16, lambda t, x: t.zext(x, 8)),
    "vpmovdb": _resize(32, lambda t, x: t.zext(x, 8)),
    "vpmovdw": _resize(32, lambda t, x: t.zext(x, 16)),
    **{
        name: _resize(bits, Terms.sign)
        for name, bits in {"vpmovmskb": 8, "vpmovw2m": 16, "vpmovd2m": 32, "vmovmskps": 32}.items()
    },
    "kxnorw": lambda m, to, a, b: m.write(to, m.t.zext(m.t.inverted(m.t.apply("xor", m.read(a), m.read(b))), 16)),
    "vpcompressw": partial(_compress, bits=16),
    "vpcompressd": partial(_compress, bits=32),
    "vpexpandd": _expand,
    "vpgatherdd": _gather,
}
