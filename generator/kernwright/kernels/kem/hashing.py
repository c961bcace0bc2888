"""Each operation's hashes, and a timetable that keeps the lanes of a multi-way Keccak full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp, fsum, lgamma, log

from kernwright.kernels.keccak.design import HASHES
from kernwright.kernels.kem.definition import SEED_BYTES, Kem

AIGIS_FIRST_BYTES = {"shake": 504, "sm3": 480}  # of a matrix entry's stream, before its refill rule begins
SHORTFALL_CHANCE = 0.01  # with which an entry may need more than is squeezed in advance

Piece = tuple[str, int]  # a C expression, and the bytes there: whole words


@dataclass(frozen=True, eq=False)
class Job:
    function: str
    pieces: tuple[Piece, ...]
    out: Piece
    suffix: bytes = b""
    after: "Job | None" = None

    @property
    def rate(self) -> int:
        return HASHES[self.function].rate

    @property
    def blocks_in(self) -> int:
        return sum(size for _, size in self.pieces) // self.rate + 1

    @property
    def permutations(self) -> int:
        return self.blocks_in - 1 + -(-self.out[1] // self.rate)

    @property
    def ending(self) -> int:
        """The suffix and the start of the padding, as a little-endian number."""
        return int.from_bytes(self.suffix + bytes([HASHES[self.function].padding]), "little")


def shortfall_chance(kem: Kem, stream_bytes: int) -> float:
    """That so many bytes do not hold a matrix entry."""
    bits, spec = kem.ring.field_bits, kem.spec
    tries, kept = 8 * stream_bytes // bits, spec.q / (1 << bits)

    def log_chance(hits: int) -> float:
        return (
            lgamma(tries + 1)
            - lgamma(hits + 1)
            - lgamma(tries - hits + 1)
            + hits * log(kept)
            + (tries - hits) * log(1 - kept)
        )

    return fsum(exp(log_chance(hits)) for hits in range(min(spec.n, tries + 1)))


def entry_bytes(kem: Kem) -> int:
    """What is squeezed in advance for a matrix entry."""
    if kem.is_aigis:
        return AIGIS_FIRST_BYTES[kem.spec.hash]
    rate = HASHES["shake128"].rate
    size = kem.poly_bytes() // rate * rate
    while shortfall_chance(kem, size) > SHORTFALL_CHANCE:
        size += rate
    return size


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

    pk, ct, message, key_hash = (
        ("pk", kem.public_key_bytes),
        ("ct", kem.ciphertext_bytes),
        seed("w->message"),
        seed("w->hash"),
    )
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


def timetable(jobs: Sequence[Job], ways: int) -> list[list[tuple[int, Job, int]]]:
    """For each permutation: the busy lanes, with each one's job and how far that has come. Long jobs go first."""
    waiting = sorted(jobs, key=lambda job: (not any(other.after is job for other in jobs), -job.permutations))
    running: dict[int, tuple[Job, int]] = {}
    table = []
    while waiting or running:
        unfinished = [*waiting, *(job for job, _ in running.values())]
        ready = [job for job in waiting if job.after not in unfinished]
        for lane, job in zip([lane for lane in range(ways) if lane not in running], ready, strict=False):
            running[lane] = job, 0
            waiting.remove(job)
        table.append([(lane, job, done) for lane, (job, done) in sorted(running.items())])
        running = {lane: (job, done + 1) for lane, (job, done) in running.items() if done + 1 < job.permutations}
    return table


def statements(jobs: Sequence[Job], ways: int) -> Iterator[tuple[str, str]]:
    """The glue's calls for one stage, as a function's name and its arguments. One job alone takes the single state."""
    ways = ways if len(jobs) > 1 else 1
    form, state = ("wide", "w->lanes") if ways > 1 else ("one", "w->sponge + BEFORE")
    for busy in timetable(jobs, ways):
        for lane, job, done in busy:
            yield from ((f"{call}_{form}", f"{state} + {lane}{rest}") for call, rest in _before(job, done))
        yield "permute_wide" if ways > 1 else "permute", state
        for lane, job, done in busy:
            if (start := (done + 1 - job.blocks_in) * job.rate) >= 0:
                yield (
                    f"take_{form}",
                    f"{state} + {lane}, {job.out[0]} + {start}, {min(job.out[1] - start, job.rate) // 8}",
                )


def _before(job: Job, done: int) -> Iterator[tuple[str, str]]:
    if done == 0:
        yield "clear", ""
    low, start = done * job.rate, 0
    for place, size in job.pieces:
        first, end = max(start, low), min(start + size, low + job.rate)
        if first < end:
            yield "give", f", {(first - low) // 8}, {place} + {first - start}, {(end - first) // 8}"
        start += size
    if done == job.blocks_in - 1:
        yield "pad", f", {(start - low) // 8}, {job.ending:#x}, {job.rate // 8}"
