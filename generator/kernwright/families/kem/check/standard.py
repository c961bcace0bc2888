"""FIPS 203 and Aigis-enc on variables. It follows the reference model, and knows nothing of the code."""

from collections.abc import Iterator, Mapping
from itertools import count, islice

from kernwright.families.kem.model.hashes import HASHES
from kernwright.families.kem.model.kem import Kem
from kernwright.families.ring.check.maps import Domain
from kernwright.machine.terms import Term
from kernwright.proofs.schemes.algebra import Algebra, Poly
from kernwright.proofs.schemes.procedures import NO_COINS
from kernwright.proofs.schemes.symbolic import SymbolicWorld

_Bytes = Mapping[str, Term]


def sm3_block(algebra: Algebra, counter: int, message: Term) -> Term:
    return algebra.t.variable("sm3", (counter, message), 256)


class Standard:
    """Each operation takes its inputs by name, and gives its outputs or None for an error."""

    def __init__(self, kem: Kem, world: SymbolicWorld) -> None:
        self._kem, self._world, self._a, self._t = kem, world, world.algebra, world.t
        self._is_aigis, self._bits = kem.scheme == "aigis-enc", (kem.q - 1).bit_length()
        self._dot = Domain(kem.transform).products(kem.rank)

    def keypair(self, given: _Bytes) -> _Bytes | None:
        return None if self._world.path.holds(NO_COINS, "the random source fails") else self.keypair_derand(given)

    def keypair_derand(self, given: _Bytes) -> _Bytes:
        d, z = self._a.cut(given["coins"], 32)
        seeds = self._g(d if self._is_aigis else self._a.joined(d, bytes([self._kem.rank])))
        return self.keypair_from_seeds({"seeds": self._a.joined(seeds, z)})

    def keypair_from_seeds(self, given: _Bytes) -> _Bytes:
        a, kem, (rho, sigma, z) = self._a, self._kem, self._a.cut(given["seeds"], 32, 32)
        s, t = [a.transformed(self._noise(sigma, i, kem.eta_s)) for i in range(kem.rank)], []
        for i in range(kem.rank):
            product = self._product([self._entry(rho, i, j) for j in range(kem.rank)], s)
            if kem.d_t is None:
                t.append(
                    a.packed(self._sum(product, a.transformed(self._noise(sigma, kem.rank + i, kem.eta_s))), self._bits)
                )
            else:
                t.append(
                    a.compressed(
                        self._sum(a.transformed(product, True), self._noise(sigma, kem.rank + i, kem.eta_e)), kem.d_t
                    )
                )
        pk = a.joined(*t, rho)
        return {"pk": pk, "sk": a.joined(*(a.packed(each, self._bits) for each in s), pk, self._h(pk), z)}

    def check_public_key(self, given: _Bytes) -> _Bytes | None:
        if self._is_aigis:
            return {}
        t = self._unpacked(self._a.cut(given["pk"], self._kem.public_key_bytes - 32)[0])
        return None if self._world.path.holds(self._a.reach(t, self._kem.q, "field"), "the key is reduced") else {}

    def check_secret_key(self, given: _Bytes) -> _Bytes | None:
        _, pk, h, _ = self._parts_of(given["sk"])
        is_wrong = not self._is_aigis and self._world.path.holds(
            self._a.differ(self._h(pk), h), "the key's hash is right"
        )
        return None if is_wrong else {}

    def encaps(self, given: _Bytes) -> _Bytes | None:
        if self.check_public_key(given) is None or self._world.path.holds(NO_COINS, "the random source fails"):
            return None
        return self.encaps_derand(given)

    def encaps_derand(self, given: _Bytes) -> _Bytes | None:
        if self.check_public_key(given) is None:
            return None
        pk, m = given["pk"], self._h(given["coins"]) if self._is_aigis else given["coins"]
        ct, shared = self._encapsulated(pk, h := self._h(pk), m)
        return {"ct": ct, "ss": shared or self._h(self._a.joined(m, h, self._h(ct)))}

    def decaps(self, given: _Bytes) -> _Bytes | None:
        if self.check_secret_key(given) is None:
            return None
        a, ct, (secret, pk, h, z) = self._a, given["ct"], self._parts_of(given["sk"])
        again, shared = self._encapsulated(pk, h, m := self._decrypted(secret, ct))
        if shared is None:
            return {"ss": self._h(a.joined(a.chosen(a.differ(again, ct), m, z), h, self._h(ct)))}
        return {"ss": a.chosen(a.differ(again, ct), shared, self._prf(a.joined(z, ct), 32))}

    def _parts_of(self, sk: Term) -> list[Term]:
        return self._a.cut(sk, self._kem.rank * self._kem.n * self._bits // 8, self._kem.public_key_bytes, 32)

    def _encapsulated(self, pk: Term, h: Term, m: Term) -> tuple[Term, Term | None]:
        if self._is_aigis:
            return self._encrypted(pk, m, self._h(self._a.joined(m, h))), None
        shared, r = self._a.cut(self._g(self._a.joined(m, h)), 32)
        return self._encrypted(pk, m, r), shared

    def _encrypted(self, pk: Term, m: Term, seed: Term) -> Term:
        a, kem, rows = self._a, self._kem, range(self._kem.rank)
        packed, rho = a.cut(pk, kem.public_key_bytes - 32)
        t = self._unpacked(packed) if kem.d_t is None else self._decompressed(packed, kem.d_t)
        y = [a.transformed(self._noise(seed, i, kem.eta_s)) for i in rows]
        *u, v = (
            self._sum(a.transformed(self._product(factors, y), True), self._noise(seed, kem.rank + i, kem.eta_e))
            for i, factors in enumerate([*([self._entry(rho, j, i) for j in rows] for i in rows), t])
        )
        v = a.combined((1, v), (-1 if self._is_aigis else 1, a.decompressed(self._t.zext(m, kem.n), 1)))
        return a.joined(*(a.compressed(each, kem.d_u) for each in u), a.compressed(v, kem.d_v))

    def _decrypted(self, secret: Term, ct: Term) -> Term:
        a, kem = self._a, self._kem
        first, second = a.cut(ct, kem.rank * kem.n * kem.d_u // 8)
        product = a.transformed(self._product(self._unpacked(secret), self._decompressed(first, kem.d_u)), True)
        return a.cut(a.compressed(a.combined((1, a.decompressed(second, kem.d_v)), (-1, product)), 1), 32)[0]

    def _sum(self, a: Poly, b: Poly) -> Poly:
        return self._a.combined((1, a), (1, b))

    def _product(self, left: list[Poly], right: list[Poly]) -> Poly:
        return self._a.mapped(self._dot, a=sum(left, ()), b=sum(right, ()))

    def _unpacked(self, data: Term) -> list[Poly]:
        return [self._a.unpacked(part, self._bits) for part in self._t.lanes(data, self._kem.n * self._bits)]

    def _decompressed(self, data: Term, d: int) -> list[Poly]:
        return [self._a.transformed(self._a.decompressed(part, d)) for part in self._t.lanes(data, self._kem.n * d)]

    def _noise(self, seed: Term, nonce: int, eta: int) -> Poly:
        return self._a.binomial(self._prf(self._a.joined(seed, bytes([nonce])), self._kem.n * eta // 4), eta)

    def _entry(self, rho: Term, i: int, j: int) -> Poly:
        """Aigis-enc reads a last short group only when it is nearly done, and puts a new block before what is left."""
        a, n, width, kept = self._a, self._kem.n, self._bits, list[Term]()
        blocks = self._stream(a.joined(rho, bytes([i, j] if self._is_aigis else [j, i])), 168)
        buffer = a.joined(*islice(blocks, HASHES[self._kem.hash].first_blocks if self._is_aigis else 1))
        while True:
            fields = buffer.width // width
            read = fields - fields % 8 if self._is_aigis else fields
            kept += self._accepted(buffer, range(read))
            if self._is_aigis and n - len(kept) < 8:
                kept, read = kept + self._accepted(buffer, range(read, fields)), fields
            if len(kept) >= n:
                return tuple(map(a.field, kept[:n]))
            start = read * width + -(read * width) % 8 * self._is_aigis
            rest = [self._t.extract(buffer, start, buffer.width - start)] if start < buffer.width else []
            buffer = a.joined(next(blocks), *rest) if self._is_aigis else a.joined(*rest, next(blocks))

    def _accepted(self, data: Term, places: range) -> list[Term]:
        candidates = (self._t.extract(data, at * self._bits, self._bits) for at in places)
        return list(self._world.path.accepted(candidates, self._kem.q))

    def _stream(self, message: Term, rate: int, ending: int = 0x1F) -> Iterator[Term]:
        if self._kem.hash == "sm3":
            return (sm3_block(self._a, counter, message) for counter in count())
        return (self._t.extract(state, 0, 8 * rate) for state in self._a.sponge(message, rate, ending))

    def _prf(self, message: Term, size: int, rate: int = 136, ending: int = 0x1F) -> Term:
        blocks = islice(self._stream(message, rate, ending), -(-size // (32 if self._kem.hash == "sm3" else rate)))
        return self._t.extract(self._t.concat(blocks), 0, 8 * size)

    def _h(self, message: Term) -> Term:
        return self._prf(message, 32, 136, 0x06)

    def _g(self, message: Term) -> Term:
        return self._prf(message, 64, 72, 0x06)
