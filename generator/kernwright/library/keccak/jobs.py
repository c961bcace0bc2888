"""Hashes that are to be run, and the other work that they wait for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kernwright.lang.polynomials import Bytes
from kernwright.lang.procedures import Action
from kernwright.library.keccak.hashes import HASHES

Piece = tuple[str, int]  # a C expression, and the bytes there: whole words


@dataclass(eq=False)
class Chore:
    """Work that is no hash. It is done as soon as it can be."""

    after: "list[Task]" = field(default_factory=list)


@dataclass(eq=False)
class Job:
    function: str
    pieces: tuple[Piece, ...]
    out: Piece
    suffix: bytes = b""
    name: str = ""
    after: "list[Task]" = field(default_factory=list)
    gates: Mapping[int, Chore] = field(default_factory=dict)  # by block of its input, the last chore that writes there
    state: str = ""  # if given, the job only permutes the state there, which other code prepares and reads
    counter: str = ""  # a C expression that is added to the suffix

    @property
    def rate(self) -> int:
        return HASHES[self.function].rate

    @property
    def blocks_in(self) -> int:
        return sum(size for _, size in self.pieces) // self.rate + 1

    @property
    def permutations(self) -> int:
        return 1 if self.state else self.blocks_in - 1 + -(-self.out[1] // self.rate)

    @property
    def ending(self) -> str:
        """The suffix and the start of the padding, as a little-endian number in C."""
        number = int.from_bytes(self.suffix + bytes([HASHES[self.function].padding]), "little")
        return f"{number:#x} + (uint32_t)({self.counter})" if self.counter else f"{number:#x}"


Task = Job | Chore


def job_of(action: Action) -> Job:
    assert action.hash
    pieces, size = tuple((str(x), x.size) for x in action.reads), sum(x.size for x in action.writes)
    return Job(action.hash.function, pieces, (str(action.writes[0]), size), action.hash.suffix, name=action.hash.name)


def blocks_with(action: Action, job: Job, written: Sequence[Bytes]) -> Iterator[int]:
    """Yields the blocks of a hash's input that hold some of these bytes."""
    passed = 0
    for piece in action.reads:
        for x in filter(piece.overlaps, written):
            first, end = max(x.start - piece.start, 0), min(x.start + x.size - piece.start, piece.size)
            yield from range((passed + first) // job.rate, (passed + end - 1) // job.rate + 1)
        passed += piece.size


def conflict(a: Action, b: Action) -> bool:
    return any(
        x.overlaps(y) for one, other in ((a, b), (b, a)) for x in one.writes for y in (*other.reads, *other.writes)
    )
