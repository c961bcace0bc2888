"""What a module KEM's kernels must compute, and that its procedures make the standard's algorithms of them."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import Any

from kernwright.contracts import Contract
from kernwright.families.keccak.check.claims import KeccakClaims, split_turns
from kernwright.families.kem.check.standard import Standard, sm3_block
from kernwright.families.kem.model.reading import reference_kem
from kernwright.families.kem.spec import KemSpec
from kernwright.families.ring.check.claims import length_of, prove_coefficients, prove_sum_of_products
from kernwright.families.ring.check.maps import Domain, applied, sums
from kernwright.families.sampler.check.claims import prove_binomial
from kernwright.proofs.c.memory import Pointer
from kernwright.proofs.c.types import Integer
from kernwright.proofs.claims import CONGRUENT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.forms import Bounds, hull
from kernwright.proofs.modular import Map, Modular
from kernwright.proofs.rejection import Rejection, prove_rejection
from kernwright.proofs.schemes.algebra import Algebra
from kernwright.proofs.schemes.invocation import Invocation
from kernwright.proofs.schemes.procedures import SHOWN, Procedures
from kernwright.proofs.schemes.symbolic import SymbolicWorld

# An expanded key is opaque, so the function that makes it is proved together with the one that uses it.
_PAIRS = {"encaps": ["expand_public_key", "encaps_expanded"], "decaps": ["expand_secret_key", "decaps_expanded"]}


class KemClaims(Claims):
    def __init__(self, code: Code, spec: KemSpec) -> None:
        self.code, self.spec, self._kem, self._keccak = code, spec, reference_kem(spec), KeccakClaims(code)
        self._domain, self.bits = Domain(self._kem.transform, code.record), (spec.q - 1).bit_length()
        self.map_of, self.reach_of, self._proved = cache(self._map_of), cache(self._reach_of), cache(self._procedure)

    def prove(self, contract: Contract) -> str:
        code, name, q = self.code, contract.name, self.spec.q
        if self._keccak.covers(contract):
            return self._keccak.prove(contract)
        if shown := prove_coefficients(code, contract, q):
            return shown
        if name.startswith("noise_"):
            return prove_binomial(code, contract, int(name.partition("_")[2]))
        if name == "reject":
            return prove_rejection(code, contract, Rejection(self.bits, self.bits, q))
        if name == "dot":
            prove_sum_of_products(code, contract, self._domain)
        else:
            self.reach_of(name, None)
        return CONGRUENT

    def _map_of(self, name: str, count: int) -> Map:
        """A streamed product's count is the number of its part."""
        domain, contract = self._domain, self.code.contracts[name]
        size = length_of(contract)
        match name:
            case "ntt" | "invntt" | "export" | "import":
                return domain.named(name, size)
            case "dot":
                return domain.products(count)
            case "multiply" | "multiply_add":
                start = count * size if len(contract.counts) > 1 else 0
                return domain.products(adds=name == "multiply_add", positions=range(start, start + size))
        weights = {
            "add_noise": {"a": 1, "b": 1},
            "add_message": {"a": 1, "b": 1, "c": -1 if self._kem.scheme == "aigis-enc" else 1},
            "subtract": {"a": 1, "b": -1},
            "add_error": {"a": domain.undo, "b": 1},
            "scale": {"a": domain.undo},
        }
        return sums(domain.q, size, **weights[name])

    def _reach_of(self, name: str, start: Bounds | None) -> Bounds:
        """Proves a kernel, perhaps for a narrower range of what it adds to, and returns bounds on its outputs."""
        contract, ranges = self.code.contracts[name], {"r": start} if start else {}
        kernels = ((Modular(self.code, contract, self.spec.q, count, **ranges), count) for count in contract.counts)
        return hull(kernel.prove(self.map_of(name, count)) for kernel, count in kernels)

    @cached_property
    def _procedures(self) -> Procedures:
        return Procedures(_World(self), self.spec)

    @cached_property
    def _standard(self) -> Standard:
        return Standard(self._kem, self._procedures.world)

    def prove_procedure(self, contract: Contract) -> tuple[str, set[str]]:
        plain = next((plain for plain, pair in _PAIRS.items() if contract.name in pair), None)
        return SHOWN, self._proved(plain or contract.name, *_PAIRS.get(plain or "", [contract.name]))

    def _procedure(self, operation: str, *functions: str) -> set[str]:
        standard = getattr(self._standard, operation)
        return self._procedures.prove([self.code.contracts[name] for name in functions], standard, {})

    def about_the_whole(self) -> Mapping[str, Callable[[], str]]:
        return {"range_chain": self._ranges_fit}

    def _ranges_fit(self) -> str:
        for operation in ("keypair", "decaps"):  # which encrypts too
            self._proved(operation, operation)
        return f"each kernel takes what those before it give, at rank {self.spec.rank}"


class _World(SymbolicWorld):
    def __init__(self, claims: KemClaims) -> None:
        super().__init__(claims.code, Algebra(claims.spec.q))
        self._claims = claims
        self.turns = split_turns(self.code) if "permute_split" in self.code.contracts else ()

    def function(self, name: str) -> Callable[..., Any] | None:
        if name.endswith("_choose"):  # in a library, it may have another member's prefix
            return self._choose
        return self._sm3_block if name == f"{self.code.manifest.prefix}_sm3_block" else super().function(name)

    def _choose(self, out: Pointer, if_zero: Pointer, otherwise: Pointer, difference: Any) -> None:
        reasons = self.algebra.nonzero(self.memory.as_term(difference, 4))
        self.memory.store(
            out, 32, self.algebra.chosen(reasons, *map(partial(self.memory.term, size=32), (if_zero, otherwise)))
        )

    def _sm3_block(self, out: Pointer, counter: int, pieces: Pointer, sizes: Pointer, count: int, ending: int) -> None:
        word = self.code.machine(self.t).word_bits // 8
        parts = map(self.memory.term, *(self.memory.items(each, count, word) for each in (pieces, sizes)))
        message = self.algebra.joined(*parts, ending.to_bytes(4, "little").rstrip(b"\0")[:-1])
        self.memory.store(out, 32, sm3_block(self.algebra, counter, message))

    def operate(self, op: str, a: Any, b: Any, kind: Integer) -> Any:
        # An expanded key that an error has zeroed is told by the equal halves of its hash. Those of a true hash differ.
        has_expanded_key = self.calls[0] in [user for _, user in _PAIRS.values()]
        if has_expanded_key and (op, b) == ("==", 0) and len(reasons := self.algebra.nonzero(a)) == 16:
            self.path.assume_true(reasons)
        return super().operate(op, a, b, kind)

    def kernel(self, call: Invocation) -> Any:
        a, claims, (stem, _, number) = self.algebra, self._claims, call.name.rpartition("_")
        if call.name == "reject":
            return self.reject(call, claims.bits, claims.bits, a.q, a.field, (0, a.q - 1))
        if call.name == "pack":
            self.pack(call, claims.bits)
        elif call.name == "unpack":
            call.give(a.unpacked(call.data("in"), claims.bits))
        elif stem == "compress":
            call.give_data(a.compressed(call.take("a"), int(number)))
        elif stem == "decompress":
            call.give(a.decompressed(call.data("in"), int(number)), (0, a.q - 1))
        elif stem == "noise":
            call.give(a.binomial(call.data("in"), int(number)), (-int(number), int(number)))
        elif call.name == "check_bound" or KeccakClaims.covers(call.contract):
            return super().kernel(call)
        else:
            result, bounds = applied(a, claims.map_of(call.name, call.count), call.inputs()), None
            if call.name.startswith("multiply"):  # the contract leaves its range open, since it grows with the sum
                bounds = claims.reach_of(call.name, call.read("r").bounds if call.name == "multiply_add" else None)
            call.give(result, bounds)
        return None
