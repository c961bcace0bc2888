"""Results on disk, under the digest of everything that they depend on, Kernwright's own files among it.

An entry that is damaged, or a folder that cannot be written, is as good as none.
"""

import hashlib
import os
import sys
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from kernwright.paths import cache_folder, data_folder

MOST_BYTES = 256 << 20
_DIGEST_BYTES = 32
_DISABLED = "KERNWRIGHT_NO_CACHE"
_SHELVES = 16  # each holds its share of the bytes, so that making room reads only a part of the cache


@cache
def _own_digest() -> bytes:
    """Covers the package, its templates and specs, and the releases of Python and of what is installed beside it."""
    releases = sorted(path.name for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    digest = hashlib.sha256(repr((sys.version, releases)).encode())
    for root in (Path(__file__).parent, data_folder("templates"), data_folder("specs")):
        for path in sorted(path for path in root.rglob("*.*") if path.suffix != ".pyc" and path.is_file()):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


def _path(question: object) -> Path:
    """A question is made of numbers, text and bytes, whose `repr` is exact."""
    key = hashlib.sha256(_own_digest() + repr(question).encode()).hexdigest()
    return cache_folder() / f"kernwright-{int(key, 16) % _SHELVES:x}" / key


def _seal(path: Path, answer: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + answer).digest()


def disable() -> None:
    """For this process and its workers."""
    os.environ[_DISABLED] = "1"


def recall(question: object) -> bytes | None:
    if _DISABLED in os.environ:
        return None
    with suppress(OSError), (path := _path(question)).open("rb") as file:
        seal, answer = file.read(_DIGEST_BYTES), file.read(MOST_BYTES)
        if seal == _seal(path, answer):
            os.utime(path)
            return answer
    return None


def remember(question: object, answer: bytes) -> None:
    """The entries that were used longest ago make room."""
    if _DISABLED in os.environ:
        return
    with suppress(OSError):
        (path := _path(question)).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(_seal(path, answer) + answer)
        Path(file.name).replace(path)
        room = MOST_BYTES // _SHELVES
        for entry in sorted(os.scandir(path.parent), key=lambda entry: -entry.stat().st_mtime_ns):
            if (room := room - entry.stat().st_size) < 0:
                Path(entry).unlink()


def cached(question: object, make: Callable[[], bytes]) -> bytes:
    """What compilers make shrinks to a third, so that the cache holds all the shipped specs' builds."""
    if (packed := recall(question)) is not None:
        return zlib.decompress(packed)
    remember(question, zlib.compress(answer := make(), 1))
    return answer
