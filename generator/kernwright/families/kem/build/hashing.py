"""The hashes of each operation of a module-lattice KEM."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from math import exp, fsum, lgamma, log

from kernwright.families.kem.build.definition import SEED_BYTES, Kem
from kernwright.library.keccak.hashes import HASHES
from kernwright.library.kems.timetable import Job, Piece

AIGIS_FIRST_BYTES = {"shake": 504, "sm3": 480}  # of a matrix entry's stream, before its refill rule begins
SHORTFALL_CHANCE = 0.01  # with which an entry may need more than is squeezed in advance


def shortfall_chance(kem: Kem, stream_bytes: int) -> float:
    """That so many bytes do not hold a matrix entry."""
    bits, spec = kem.ring.field_bits, kem.spec
    tries, kept = 8 * stream_bytes // bits, spec.q / (1 << bits)

    def log_chance(hits: int) -> float:
        log_choices = lgamma(tries + 1) - lgamma(hits + 1) - lgamma(tries - hits + 1)
        return log_choices + hits * log(kept) + (tries - hits) * log(1 - kept)

    return fsum(exp(log_chance(hits)) for hits in range(min(spec.n, tries + 1)))


def entry_bytes(kem: Kem) -> int:
    """What is squeezed in advance for a matrix entry."""
    if kem.is_aigis:
        return AIGIS_FIRST_BYTES[kem.spec.hash]
    rate = HASHES["shake128"].rate
    sizes = range(kem.poly_bytes() // rate * rate, 4 * kem.poly_bytes() + 4 * rate, rate)  # over half are accepted
    return sizes[bisect_left(sizes, True, key=lambda size: shortfall_chance(kem, size) <= SHORTFALL_CHANCE)]


def _matrix(kem: Kem, rho: str, transposed: bool) -> Iterator[Job]:
    rank, size = kem.spec.rank, entry_bytes(kem)
    for row, column in (divmod(entry, rank) for entry in range(rank * rank)):
        indices = bytes([row, column] if kem.is_aigis != transposed else [column, row])
        yield Job("shake128", ((rho, SEED_BYTES),), (f"w->uniform[{row * rank + column}]", size), indices)


def _noise(kem: Kem, etas: Sequence[int], after: Job | None = None) -> list[Job]:
    seed = (("w->seeds + 32", SEED_BYTES),)
    return [
        Job("shake256", seed, (f"w->noise[{nonce}]", kem.noise_bytes(eta)), bytes([nonce]), after)
        for nonce, eta in enumerate(etas)
    ]


def stages(kem: Kem) -> dict[str, list[list[Job]]]:
    """By operation. The jobs of a stage run side by side, and the glue decides what happens between stages."""
    spec, k = kem.spec, kem.spec.rank

    def seed(place: str) -> Piece:
        return place, SEED_BYTES

    def digest(out: str, *pieces: Piece) -> Job:
        return Job("sha3_256", pieces, seed(out))

    pk, ct = ("pk", kem.public_key_bytes), ("ct", kem.ciphertext_bytes)
    message, key_hash = seed("w->message"), seed("w->hash")
    stored_hash, z = seed(f"pk + {pk[1]}"), seed(f"pk + {pk[1] + SEED_BYTES}")
    rho, seeds = f"pk + {kem.key_vector_bytes}", ("w->seeds", 2 * SEED_BYTES)
    etas = [spec.eta_s] * k + [spec.eta_e] * (k + 1)
    keypair = [
        [Job("sha3_512", (message,), seeds, b"" if kem.is_aigis else bytes([k]))],
        [*_matrix(kem, "w->seeds", False), *_noise(kem, [spec.eta_s] * k + [kem.key_error_eta] * k)],
        [digest(f"sk + {kem.secret_vector_bytes + pk[1]}", pk)],
    ]
    first = [digest("w->hash", pk), *_matrix(kem, rho, True)]
    if kem.is_aigis:
        coins = digest("w->seeds + 32", message, stored_hash)
        encaps = [
            [*first, digest("w->message", seed("w->seeds"))],
            [digest("w->seeds + 32", message, key_hash)],
            _noise(kem, etas),
            [digest("w->seeds", ct)],
            [digest("ss", message, key_hash, seed("w->seeds"))],
        ]
        hashed_ct = digest("w->seeds", ct)
        decaps = [
            [coins, hashed_ct, *first[1:], *_noise(kem, etas, coins)],
            [digest("ss", message, stored_hash, seed("w->seeds"))],
        ]
    else:
        coins = Job("sha3_512", (message, stored_hash), seeds)
        encaps = [first, [Job("sha3_512", (message, key_hash), seeds)], _noise(kem, etas)]
        decaps = [[coins, Job("shake256", (z, ct), seed("w->rejection")), *first, *_noise(kem, etas, coins)]]
    return {"keypair": keypair, "encaps": encaps, "decaps": decaps}
