"""FIPS 204 on variables. It follows the reference model, and knows nothing of how the code is arranged."""

from collections.abc import Hashable, Mapping
from itertools import count, islice

from kernwright.families.mldsa.model.mldsa import MlDsa
from kernwright.families.ring.check.maps import Domain
from kernwright.machine.terms import Term
from kernwright.proofs.schemes.algebra import Algebra, Poly
from kernwright.proofs.schemes.procedures import NO_COINS
from kernwright.proofs.schemes.symbolic import SymbolicWorld

_Bytes = Mapping[str, Term]
_Vector = list[Poly]
_SHAKE128_RATE, _SHAKE256_RATE, _SHAKE = 168, 136, 0x1F


def ball_bits(a: Algebra, state: Term, n: int) -> tuple[Poly, Poly]:
    """Where SampleInBall puts a 1, and where a -1, from its sponge's first output on."""
    return a.whole("plus", state, n), a.whole("minus", state, n)


def hint_of(a: Algebra, change: Poly, x: Poly) -> Poly:
    """Whether two residues have different high bits does not depend on which comes first."""
    return tuple(
        a.atom("differ in high bits", frozenset(pair)) for pair in zip(x, a.combined((1, x), (1, change)), strict=True)
    )


def hints_in(a: Algebra, encoded: Term, row: int, n: int) -> Poly:
    return a.whole("HintBitUnpack", (encoded, row), n)


class Standard:
    """Each operation takes its inputs by name, and gives its outputs or None for an error."""

    def __init__(self, model: MlDsa, world: SymbolicWorld) -> None:
        self._m, self._world, self._a, self._t = model, world, world.algebra, world.t
        self._dot, self._product = (Domain(model.transform).products(pairs) for pairs in (model.l, 1))

    def keypair(self, given: _Bytes) -> _Bytes | None:
        return (
            None if self._holds(NO_COINS, "the random source fails") else self.keypair_derand({"seed": given["coins"]})
        )

    def keypair_derand(self, given: _Bytes) -> _Bytes:
        a, m = self._a, self._m
        rho, seed, key = a.cut(self._h(128, given["seed"], bytes([m.k, m.l])), 32, 64)
        bound = 16 - 16 % (2 * m.eta + 1)
        s = [
            a.each("bounded", self._sampled(a.joined(seed, _nonce(row)), _SHAKE256_RATE, 4, 4, bound))
            for row in range(m.l + m.k)
        ]
        pk, t0 = self._public(rho, s)
        return {"pk": pk, "sk": a.joined(rho, key, self._h(64, pk), self._packed("s", s), self._packed("t0", t0))}

    def public_key(self, given: _Bytes) -> _Bytes | None:
        rho, _, tr, s, _ = self._parts_of(given["sk"])
        if (secrets := self._secrets(s)) is None:
            return None
        pk, _ = self._public(rho, secrets)
        return None if self._holds(self._a.differ(self._h(64, pk), tr), "the key's hash is right") else {"pk": pk}

    def sign_detached(self, given: _Bytes) -> _Bytes | None:
        has_no_coins = self._holds(NO_COINS, "the random source fails")
        return None if has_no_coins else self.sign_derand({**given, "rnd": given["coins"]})

    def sign_derand(self, given: _Bytes) -> _Bytes | None:
        return self.sign_mu({**given, "mu": self._mu(self._parts_of(given["sk"])[2], given)})

    def sign_mu(self, given: _Bytes) -> _Bytes | None:
        a, m, mu, (rho, key, _, s, packed_t0) = self._a, self._m, given["mu"], self._parts_of(given["sk"])
        if (secrets := self._secrets(s)) is None:
            return None
        matrix, seed, t0 = self._matrix(rho), self._h(64, key, given["rnd"], mu), self._unpacked("t0", packed_t0)
        for kappa in count(0, m.l):
            y = self._unpacked(
                "z", a.joined(*(self._h(m.row_bytes("z"), seed, _nonce(kappa + row)) for row in range(m.l)))
            )
            w = [a.transformed(row, True) for row in self._times(matrix, y)]
            c_tilde = self._h(m.strength // 4, mu, self._packed("w1", [a.each("high_bits", row) for row in w]))
            c_s, c_t0 = ([a.transformed(row, True) for row in self._times_challenge(c_tilde, x)] for x in (secrets, t0))
            z = [a.combined((1, row), (1, product)) for row, product in zip(y, c_s, strict=False)]
            r = [a.combined((1, row), (-1, product)) for row, product in zip(w, c_s[m.l :], strict=True)]
            hints = [
                hint_of(a, a.combined((-1, x)), a.combined((1, row), (1, x))) for row, x in zip(r, c_t0, strict=True)
            ]
            bits = a.joined(*(a.packed(row, 1) for row in hints))
            too_large = a.reach(z, m.gamma1 - m.beta) | a.reach(c_t0, m.gamma2) | {("too many hints", bits)}
            if not self._holds(
                too_large | a.reach((a.each("low_bits", row) for row in r), m.gamma2 - m.beta), "an attempt fails"
            ):
                break
        return {
            "sig": a.joined(c_tilde, self._packed("z", z), self._t.variable("HintBitPack", bits, 8 * (m.omega + m.k)))
        }

    def verify(self, given: _Bytes) -> _Bytes | None:
        return self.verify_mu({**given, "mu": self._mu(self._h(64, given["pk"]), given)})

    def verify_mu(self, given: _Bytes) -> _Bytes | None:
        a, m, (rho, t1) = self._a, self._m, self._a.cut(given["pk"], 32)
        c_tilde, packed_z, hints = a.cut(given["sig"], m.strength // 4, m.l * m.row_bytes("z"))
        z = self._unpacked("z", packed_z)
        if self._holds(a.reach(z, m.gamma1 - m.beta) | {("malformed hints", hints)}, "z and the hints are well formed"):
            return None
        scaled, w1 = [a.combined((1 << m.d, row)) for row in self._unpacked("t1", t1)], []
        for row, pair in enumerate(
            zip(self._times(self._matrix(rho), z), self._times_challenge(c_tilde, scaled), strict=True)
        ):
            w = a.transformed(a.combined((1, pair[0]), (-1, pair[1])), True)
            w1.append(a.each("use_hint", hints_in(a, hints, row, m.n), w))
        again = self._h(m.strength // 4, given["mu"], self._packed("w1", w1))
        return None if self._holds(a.differ(again, c_tilde), "the commitment is the same") else {}

    def _holds(self, reasons: frozenset[Hashable], test: str) -> bool:
        return self._world.path.holds(reasons, test)

    def _h(self, size: int, *parts: Term | bytes) -> Term:
        return self._a.hashed(self._a.joined(*parts), _SHAKE256_RATE, _SHAKE, size)

    def _mu(self, tr: Term, given: _Bytes) -> Term:
        return self._h(64, tr, bytes([0, given["ctx"].width // 8]), given["ctx"], given["m"])

    def _parts_of(self, sk: Term) -> list[Term]:
        return self._a.cut(sk, 32, 32, 64, (self._m.l + self._m.k) * self._m.row_bytes("s"))

    def _secrets(self, packed: Term) -> _Vector | None:
        s = self._unpacked("s", packed)
        return None if self._holds(self._a.reach(s, self._m.eta + 1), "the secrets are small") else s

    def _public(self, rho: Term, s: _Vector) -> tuple[Term, _Vector]:
        a, products = self._a, self._times(self._matrix(rho), s[: self._m.l])
        t = [
            a.combined((1, a.transformed(row, True)), (1, s2)) for row, s2 in zip(products, s[self._m.l :], strict=True)
        ]
        return a.joined(rho, self._packed("t1", [a.each("t1", row) for row in t])), [a.each("t0", row) for row in t]

    def _packed(self, name: str, rows: _Vector) -> Term:
        return self._a.joined(*(self._a.packed(row, *self._m.fields[name]) for row in rows))

    def _unpacked(self, name: str, data: Term) -> _Vector:
        return [
            self._a.unpacked(row, *self._m.fields[name]) for row in self._t.lanes(data, 8 * self._m.row_bytes(name))
        ]

    def _sampled(self, seed: Term, rate: int, bits: int, kept_bits: int, bound: int) -> Poly:
        states = self._a.sponge(seed, rate, _SHAKE)
        candidates = (self._t.extract(state, at, kept_bits) for state in states for at in range(0, 8 * rate, bits))
        return tuple(map(self._a.field, islice(self._world.path.accepted(candidates, bound), self._m.n)))

    def _matrix(self, rho: Term) -> _Vector:
        """Each row's entries, one after another."""
        m, bits = self._m, (self._m.q - 1).bit_length()

        def entry(i: int, j: int) -> Poly:
            return self._sampled(self._a.joined(rho, bytes([j, i])), _SHAKE128_RATE, bits + -bits % 8, bits, m.q)

        return [sum((entry(i, j) for j in range(m.l)), ()) for i in range(m.k)]

    def _times(self, matrix: _Vector, vector: _Vector) -> _Vector:
        transformed = sum(map(self._a.transformed, vector), ())
        return [self._a.mapped(self._dot, a=row, b=transformed) for row in matrix]

    def _times_challenge(self, c_tilde: Term, vector: _Vector) -> _Vector:
        a = self._a
        plus, minus = ball_bits(a, next(iter(a.sponge(c_tilde, _SHAKE256_RATE, _SHAKE))), self._m.n)
        c = a.transformed(a.combined((1, plus), (-1, minus)))
        return [a.mapped(self._product, a=c, b=a.transformed(row)) for row in vector]


def _nonce(number: int) -> bytes:
    return number.to_bytes(2, "little")
