"""The packets of a job, beat by beat."""

from typing import NamedTuple

from kernwright.families.accelerator.model.methods import Method


class Beat(NamedTuple):
    data: int
    keep: int
    last: int
    user: int = 0


def beats_of(data: bytes, bus_bytes: int, ends_partly: bool = False) -> list[Beat]:
    """With `ends_partly`, or no data, the last beat is not full, and so may be empty."""
    starts = range(0, len(data) + 1 if ends_partly else max(len(data), 1), bus_bytes)
    pieces = [(data[start : start + bus_bytes], start == starts[-1]) for start in starts]
    return [Beat(int.from_bytes(piece, "little"), (1 << len(piece)) - 1, int(is_last)) for piece, is_last in pieces]


def packet_of(values: list[int], value_bytes: int, is_whole: bool, bus_bytes: int) -> list[Beat]:
    data = b"".join((value % 256**value_bytes).to_bytes(value_bytes, "little") for value in values)
    *beats, last = beats_of(data, bus_bytes, ends_partly=not is_whole)
    return [*beats, last._replace(user=int(not is_whole))]


def answer_to(method: Method | None, data: bytes, bus_bytes: int) -> list[Beat]:
    """The method is None for an unknown mode."""
    values, is_whole = method.outputs(data) if method else ([], False)
    return packet_of(values, method.value_bytes if method else 0, is_whole, bus_bytes)
