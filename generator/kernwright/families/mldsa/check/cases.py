"""Keys, signatures and forgeries from the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from math import exp

import numpy as np

from kernwright.families.mldsa.check.vectors import Keys, Signing, Vector, Verifying, plain_message
from kernwright.families.mldsa.model.mldsa import MlDsa, SecretKey, h
from kernwright.families.ring.model import rounding
from kernwright.families.ring.model.rings import Poly
from kernwright.harness.suite import Pattern

_MESSAGE_BYTES = (33, 0, 70, 69, 1000)  # with no context, 70 bytes fill the first block
_CONTEXT_BYTES = (5, 0, 0, 0, 255)
_SEEDS_SEARCHED, _SIGNATURES_SEARCHED = 20000, 40


class Cases:
    def __init__(self, model: MlDsa) -> None:
        self._model = model

    def signed(self, label: str, keys: Keys, m: bytes, ctx: bytes, rnd: bytes) -> tuple[Signing, Verifying]:
        message = plain_message(keys.sk[64:128], m, ctx)
        sig = self._model.sign_mu(keys.sk, message.mu, rnd)
        return Signing(label, keys.sk, message, rnd, sig), Verifying(label, keys.pk, message, sig or b"", True)

    def drawn(self, number: int) -> list[Vector]:
        """The first round has a signature with a context and one without, so that every function has a case."""
        rng = np.random.default_rng(number)
        seed = rng.bytes(32)
        keys = Keys("random", seed, *self._model.keypair(seed))
        found: list[Vector] = [keys]
        for at in (0, 1) if number == 0 else (number + 1,):
            m, ctx = (rng.bytes(sizes[at % len(sizes)]) for sizes in (_MESSAGE_BYTES, _CONTEXT_BYTES))
            found += self.signed(f"{len(m)} bytes", keys, m, ctx, rng.bytes(32) if at % 3 else bytes(32))
        return found

    def edges(self, keys: Keys, signing: Signing, valid: Verifying) -> Iterator[Vector]:
        model, rng = self._model, np.random.default_rng(1)
        yield from (
            Keys("a sampler that needs more", seed, *model.keypair(seed)) for seed in self._seeds_with_a_refill()
        )
        ends = 128 + (model.l + model.k) * model.row_bytes("s")
        for label, at in (("first", 128), ("last", ends - 1)):
            damaged = keys.sk[:at] + b"\xff" + keys.sk[at + 1 :]
            yield signing._replace(label=f"the {label} secret out of range", sk=damaged, sig=None)
        too_long = valid.message._replace(ctx=bytes(256))
        yield from (x._replace(label="a context of 256 bytes", message=too_long) for x in (signing, valid))
        for label, sig in self._forgeries(valid.sig, rng):
            yield valid._replace(label=label, sig=sig, is_valid=model.verify_mu(valid.pk, valid.message.mu, sig))
        yield from self._at_the_bounds(valid, rng)

    def _seeds_with_a_refill(self) -> Iterator[bytes]:
        """Where a sampler's stream is often too short for a whole number of blocks, drawn keys find that too."""
        model, bound = self._model, 16 - 16 % (2 * self._model.eta + 1)

        def accepted(seed: bytes) -> int:
            data = np.frombuffer(h(h(seed + bytes([model.k, model.l]), 96)[32:] + bytes(2), model.n), np.uint8)
            return int((data % 16 < bound).sum() + (data // 16 < bound).sum())

        yield min((number.to_bytes(32, "little") for number in range(_SEEDS_SEARCHED // 10)), key=accepted)

    def _forgeries(self, sig: bytes, rng: np.random.Generator) -> Iterator[tuple[str, bytes]]:
        omega, k = self._model.omega, self._model.k
        start, hints = sig[: -omega - k], sig[-omega - k :]
        counts = [0, *hints[omega:]]

        def changed(changes: dict[int, int]) -> bytes:
            return start + bytes(changes.get(at, byte) % 256 for at, byte in enumerate(hints))

        yield from (("one byte short", sig[:-1]), ("one byte more", sig + b"\0"), ("empty", b""))
        yield from (("random bytes", rng.bytes(len(sig))), ("all ones", b"\xff" * len(sig)), ("zeros", bytes(len(sig))))
        for at in (0, self._model.strength // 4 - 1, self._model.strength // 4, len(start) - 1):
            yield f"byte {at} changed", sig[:at] + bytes([sig[at] ^ 1]) + sig[at + 1 :]
        yield "a spare position that is not 0", changed({omega - 1: hints[omega - 1] + 1})
        yield "a count above omega", changed({omega + k - 1: omega + 1})
        yield "counts of 255", start + bytes(range(omega)) + b"\xff" * k
        yield "a count that falls", changed({omega + k - 1: counts[-2] - 1})
        for at in [counts[row] for row in range(k) if counts[row + 1] - counts[row] > 1][:1]:
            yield "two positions in the wrong order", changed({at: hints[at + 1], at + 1: hints[at]})
        if counts[-2] < counts[-1] < omega:
            yield "a position twice", changed({counts[-1]: hints[counts[-1] - 1], omega + k - 1: counts[-1] + 1})
        if counts[-2] < counts[-1] and self._model.n < 256:
            yield "a position beyond n", changed({counts[-1] - 1: hints[counts[-1] - 1] + self._model.n})

    def _at_the_bounds(self, valid: Verifying, rng: np.random.Generator) -> Iterator[Verifying]:
        """Under a key whose t1 is 0, any z and any hints have a challenge that fits."""
        model, bound = self._model, self._model.gamma1 - self._model.beta
        pk = valid.pk[:32].ljust(len(valid.pk), b"\0")
        message, hints = plain_message(h(pk, 64), b"m", b""), np.zeros((model.k, model.n), np.int64)
        hints.flat[rng.permutation(hints.size)[: model.omega]] = 1
        for largest in (bound - 1, 1 - bound, bound, -bound):
            z = rng.integers(1 - bound, bound, (model.l, model.n))
            z.flat[rng.integers(z.size)] = largest
            w1 = rounding.use_hint(model.q, model.gamma2, hints, model.times_matrix(pk[:32], z))
            sig = model.encode_signature(h(message.mu + model.pack("w1", w1), model.strength // 4), z, hints)
            yield Verifying(f"omega hints, and {largest} in z", pk, message, sig, abs(largest) < bound)

    def typical_rnd(self, sk: bytes, mu: bytes) -> bytes:
        model, key = self._model, self._model.decode_secret(sk)
        assert key
        mean = exp(model.n * model.beta * (model.l / model.gamma1 + model.k / model.gamma2))
        attempts = {}
        for rnd in (number.to_bytes(32, "little") for number in range(_SIGNATURES_SEARCHED)):
            attempts[rnd] = next(number for number in count(1) if model.attempt(key, mu, rnd, number - 1)[3])
            if attempts[rnd] == round(mean):
                break
        return min(attempts, key=lambda rnd: abs(attempts[rnd] - mean))

    # Secrets that must look alike from outside

    def secrets(self, pattern: Pattern, seed: int) -> tuple[Poly, Poly]:
        rng, eta, shape = np.random.default_rng(seed), self._model.eta, (self._model.l + self._model.k, self._model.n)
        choices = {"random": range(-eta, eta + 1), "random extremes": [-eta, eta], "highest": [eta], "lowest": [-eta]}
        s = rng.choice(np.array(choices.get(pattern, [0])), shape)
        return s[: self._model.l], s[self._model.l :]

    def alike_signers(self, patterns: Sequence[Pattern], mu: bytes) -> tuple[list[bytes], bytes]:
        """Returns keys, and an rnd with which each succeeds at once. They share t0 - s2, and so their hints."""
        model, rng = self._model, np.random.default_rng(2)
        room = max((1 << model.d - 1) - model.eta - 1, 0)
        shared = SecretKey(
            rng.bytes(32), rng.bytes(32), bytes(64), *[rng.integers(-room, room + 1, (model.k, model.n))] * 3
        )
        keys = []
        for seed, pattern in enumerate(patterns):
            s1, s2 = self.secrets(pattern, seed)
            keys.append(replace(shared, s1=s1, s2=s2 * bool(room), t0=shared.t0 + s2 * bool(room)))
        draws = (number.to_bytes(32, "little") for number in count())
        rnd = next(rnd for rnd in draws if all(model.attempt(key, mu, rnd, 0)[3] for key in keys))
        return [*map(model.encode_secret, keys)], rnd

    def alike_challenges(self, wanted: int) -> list[bytes]:
        """Returns seeds whose streams have the same pattern of rejections; equal ones, if those are too rare."""
        model, groups = self._model, dict[tuple[int, ...], list[bytes]]()
        for seed in (number.to_bytes(model.strength // 4, "little") for number in range(_SEEDS_SEARCHED)):
            (group := groups.setdefault(tuple(at for at, _ in model.ball_draws(seed)), [])).append(seed)
            if len(group) == wanted:
                break
        return (max(groups.values(), key=len) * wanted)[:wanted]
