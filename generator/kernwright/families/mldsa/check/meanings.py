"""What each of ML-DSA's kernels and helpers does, on variables."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from kernwright.families.keccak.check.claims import KeccakClaims, split_turns
from kernwright.families.mldsa.check.standard import ball_bits, hint_of, hints_in
from kernwright.families.mldsa.model.mldsa import MlDsa
from kernwright.families.ring.check.maps import Domain, applied, sums
from kernwright.families.sampler.check.claims import rejection
from kernwright.machine.terms import Term
from kernwright.proofs.c.memory import Pointer
from kernwright.proofs.code import Code
from kernwright.proofs.modular import Map
from kernwright.proofs.report import ClaimError
from kernwright.proofs.schemes.algebra import Algebra, Poly
from kernwright.proofs.schemes.invocation import Held, Invocation
from kernwright.proofs.schemes.symbolic import SymbolicWorld

EXACT_SUMS = {
    **{name: {"a": 1, "b": 1} for name in ("add", "add_short")},
    **{name: {"a": 1, "b": -1} for name in ("subtract", "subtract_short")},
    "narrow": {"a": 1},
}
_BALL_BYTES = 200 + 136  # a state, and the block that is read from it


def packing_of(name: str) -> tuple[int, int | None] | None:
    """The width of a field, and what a value is subtracted from."""
    found = re.fullmatch(r"(?:un)?pack_(?:short_)?(\d+)(?:_from_(\d+))?", name)
    return (int(found[1]), int(found[2]) if found[2] else None) if found else None


class Meanings:
    def __init__(self, code: Code, model: MlDsa) -> None:
        self._code, self.model, self.map_of = code, model, cache(self._map_of)
        bits, values = (model.q - 1).bit_length(), 2 * model.eta + 1
        self.rejections = {
            "reject_uniform": rejection(bits + -bits % 8, bits, model.q),
            "reject_bounded": rejection(4, 4, 16 - 16 % values, values, model.eta),
        }
        self._domains = [Domain(model.transform, code.record)]
        self._domains += [Domain.of_prime(each, model.n) for each in code.record.auxiliaries]

    def domain_of(self, name: str) -> Domain:
        return self._domains[name.startswith("small_")]

    def stride_of_entries(self) -> int:
        row = self._code.contracts["dot"].parameter("a")
        return (row.size // row.item_bytes - self.model.n) // max(self.model.l - 1, 1)

    def _map_of(self, name: str) -> Map:
        domain, n = self.domain_of(name), self.model.n
        if name == "dot":
            return domain.products(self.model.l, strides=(self.stride_of_entries(), n))
        return (
            sums(domain.q, n, a=1) if name.endswith(("reduce", "center")) else domain.named(name.removeprefix("small_"))
        )


class MlDsaWorld(SymbolicWorld):
    def __init__(self, code: Code, meanings: Meanings) -> None:
        super().__init__(code, Algebra(meanings.model.q))
        self._meanings, self._m = meanings, meanings.model
        self.turns = split_turns(code) if "permute_split" in code.contracts else ()
        self._product = Domain(self._m.transform).products()
        self._challenges: set[Poly] = set()
        self._small: dict[
            Poly, tuple[str, tuple[Held, ...]]
        ] = {}  # modulo the small prime: the last kernel, and the factors

    def kernel(self, call: Invocation) -> Any:
        a, name, meanings = self.algebra, call.name, self._meanings
        if claim := meanings.rejections.get(name):
            if name == "reject_uniform":
                return self.reject(call, *claim[:3], a.field, (0, a.q - 1))
            return self.reject(call, *claim[:3], lambda x: a.atom("bounded", a.field(x)), (-self._m.eta, self._m.eta))
        if name == "check_bound" or KeccakClaims.covers(call.contract):
            return super().kernel(call)
        if (packing := packing_of(name)) and name.startswith("pack"):
            self.pack(call, *packing)
        elif packing:
            self._unpack(call, *packing)
        elif name == "narrow":
            call.give(call.take("a"), call.read("a").bounds)
        elif name in EXACT_SUMS:
            operands = [(weight, call.read(operand)) for operand, weight in EXACT_SUMS[name].items()]
            ends = [sorted(weight * end for end in x.bounds) for weight, x in operands]
            bounds = sum(low for low, _ in ends), sum(high for _, high in ends)
            call.give(a.combined(*((weight, x.poly) for weight, x in operands)), bounds)
        elif name in ("import", "export"):
            call.give(applied(a, meanings.map_of(name), {"a": (held := call.read("a")).poly}), held.bounds)
        elif name.startswith("small_"):
            self._modulo_small_prime(call)
        elif name == "power2round":
            x = call.take("a")
            call.give(a.each("t1", x))
            call.give(a.each("t0", x), output=1)
        elif name == "make_hint":
            call.give(hint_of(a, call.take("a"), call.take("b")))
        elif name in ("high_bits", "low_bits", "use_hint"):
            call.give(a.each(name, *call.inputs().values()))
        else:
            call.give(applied(a, meanings.map_of(name), self._row(call) if name == "dot" else call.inputs()))
        return None

    def _row(self, call: Invocation) -> dict[str, Poly]:
        """What lies between the entries does not count."""
        n, stride = self._m.n, self._meanings.stride_of_entries()
        gap = (self.algebra.constant(0),) * (stride - n)
        return {"a": sum((call.take("a", at * stride, n) + gap for at in range(self._m.l)), ()), "b": call.take("b")}

    def _unpack(self, call: Invocation, width: int, top: int | None) -> None:
        data = call.data("in")
        was_packed = top is None and all(x.op == "var" and x.value[0] == "field" for x in self.t.lanes(data, width))
        bounds = (0, min(1 << width, self.algebra.q) - 1) if was_packed else None
        call.give(self.algebra.unpacked(data, width, top), bounds)

    def _modulo_small_prime(self, call: Invocation) -> None:
        """Its kernels give a product modulo that prime, which is the product itself if both are small enough."""
        a, step, inputs = self.algebra, call.name.removeprefix("small_"), call.inputs()
        earlier = [self._small.get(poly, ("", ())) for poly in inputs.values()]
        if step != "ntt" and {name for name, _ in earlier} != {
            {"multiply": "ntt", "invntt": "multiply", "center": "invntt"}[step]
        }:
            raise ClaimError(f"{call.name} is given the wrong values", None)
        factors = (call.read("a"),) if step == "ntt" else tuple(x for _, own in earlier for x in own)
        if step != "center":
            self._small[result := a.whole(call.name, factors, self._m.n)] = step, factors
            call.give(result)
            return
        c, s = factors if factors[0].poly in self._challenges else factors[::-1]
        reach = self._m.tau * max(map(abs, s.bounds)) + max(
            map(abs, self.code.record.ranges[call.contract.parameters[0].gives])
        )
        if (
            c.poly not in self._challenges
            or reach >= self._meanings.domain_of(call.name).q
            or 2 * max(map(abs, c.bounds)) >= a.q
        ):
            raise ClaimError("the small prime does not determine this product", None)
        call.give(a.transformed(a.mapped(self._product, a=a.transformed(c.poly), b=a.transformed(s.poly)), True))

    def helpers(self) -> Mapping[str, Callable[..., Any]]:
        balls: list[Callable[..., Any]] = [self._secret_ball, self._public_ball]
        hints: list[Callable[..., Any]] = [self._has_too_many, self._list_hints, self._are_malformed, self._read_hints]
        own = {self.code.symbol(each.__name__.removeprefix("_")): each for each in balls + hints}
        return own | {f"{self.code.manifest.prefix}_is_nonzero": self._is_nonzero}

    def _is_nonzero(self, value: Any) -> Any:
        return int(value != 0) if isinstance(value, int) else self.algebra.flag(self.algebra.nonzero(value))

    def _ball(self, lanes: Pointer) -> tuple[Poly, Poly]:
        plus, minus = ball_bits(self.algebra, self.state(lanes), self._m.n)
        self._challenges.add(self.algebra.combined((1, plus), (-1, minus)))
        self.spoil(lanes, _BALL_BYTES)
        return plus, minus

    def _secret_ball(self, out: Pointer, lanes: Pointer) -> None:
        self.memory.store(out, self._m.n // 4, self.algebra.packed(sum(self._ball(lanes), ()), 1))

    def _public_ball(self, out: Pointer, lanes: Pointer, scale: int) -> None:
        plus, minus = self._ball(lanes)
        self.put(out, 4, Held(self.algebra.combined((scale, plus), (-scale, minus)), (-abs(scale), abs(scale))))

    def _hint_bits(self, bits: Pointer) -> Term:
        return self.memory.term(bits, self._m.k * self._m.n // 8)

    def _has_too_many(self, bits: Pointer) -> Term:
        return self.algebra.flag([("too many hints", self._hint_bits(bits))])

    def _list_hints(self, out: Pointer, bits: Pointer) -> None:
        size = self._m.omega + self._m.k
        self.memory.store(out, size, self.t.variable("HintBitPack", self._hint_bits(bits), 8 * size))

    def _are_malformed(self, hints: Pointer) -> Term:
        return self.algebra.flag([("malformed hints", self.memory.term(hints, self._m.omega + self._m.k))])

    def _read_hints(self, out: Pointer, hints: Pointer, row: int) -> None:
        encoded = self.memory.term(hints, self._m.omega + self._m.k)
        self.put(out, 4, Held(hints_in(self.algebra, encoded, row, self._m.n), (0, 1)))
