"""Puts a bundle on disk: all at once or not at all, and never over a user's work."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from kernwright.bundle.manifest import MANIFEST, file_digest, read_manifest
from kernwright.errors import InputError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

Files = Mapping[str, bytes]


def store_bundles(out: Path, bundles: Mapping[str, Files], force: bool) -> None:
    """Writes `out/NAME` for each bundle, or none of them if any would overwrite something of the user's."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with _locked(out):
            for name in bundles:
                _recover(out / name)
            replaced = {name: _replaceable(out / name, files, force) for name, files in bundles.items()}
            for name, files in bundles.items():
                if not _is_current(out / name, files, replaced[name]):
                    _replace(out / name, files, replaced[name])
    except OSError as error:
        raise InputError(
            f"cannot write to {out}: {error.strerror or error}\n"
            "  No bundle was left half-written. Free some space or choose another --out, and run again."
        ) from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Locks the folder itself, which leaves no file behind."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _sibling(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.kernwright-{role}")


def _discard(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _recover(folder: Path) -> None:
    """Undoes what a killed run left."""
    old = _sibling(folder, "old")
    if os.path.lexists(old) and not os.path.lexists(folder):
        old.rename(folder)
    _discard(old)
    _discard(_sibling(folder, "new"))


def _entries(folder: Path) -> Iterator[str]:
    """Everything but folders, without following links."""
    for root, folders, names in os.walk(folder):
        links = [name for name in folders if Path(root, name).is_symlink()]
        yield from (Path(root, name).relative_to(folder).as_posix() for name in (*names, *links))


def _digest(path: Path) -> str | None:
    return file_digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _replaceable(folder: Path, files: Files, force: bool) -> set[str]:
    """What may go from the folder. The rest is the user's, and stays."""
    if folder.is_symlink() or folder.is_file():
        if force:
            return {"."}
        raise InputError(
            f"{folder} is a link or a file, not a bundle\n  Move it, choose another --out, or add --force."
        )
    written: dict[str, str | None] = {}
    with suppress(InputError):
        manifest, intact = read_manifest(folder)
        written = {**manifest.files, MANIFEST: _digest(folder / MANIFEST) if intact else None}
    present = set(_entries(folder))
    parents = {parent.as_posix() for name in files for parent in Path(name).parents}
    in_the_way = present & (files.keys() | written.keys() | parents) | {n for n in files if (folder / n).is_dir()}

    def is_ours(name: str) -> bool:
        digest = _digest(folder / name)
        return digest is not None and digest in (written.get(name), file_digest(files.get(name, b"\0")))

    theirs = sorted(name for name in in_the_way if not is_ours(name))
    if theirs and not force:
        raise InputError(
            f"{folder} has files that Kernwright did not write, or that were edited since: {', '.join(theirs)}\n"
            "  Nothing was changed. Move them, choose another --out, or add --force to replace them."
        )
    return in_the_way


def _is_current(folder: Path, files: Files, replaced: set[str]) -> bool:
    """An unchanged bundle keeps its timestamps, so that builds do not run again."""
    return replaced == files.keys() and all(_digest(folder / name) == file_digest(files[name]) for name in files)


def _keep(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def _replace(folder: Path, files: Files, replaced: set[str]) -> None:
    staging = _sibling(folder, "new")
    try:
        if folder.is_dir() and "." not in replaced:
            shutil.copytree(folder, staging, symlinks=True, copy_function=_keep)
            for name in replaced:
                _discard(staging / name)
        for name, content in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with (staging / name).open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if not os.path.lexists(folder):
            staging.rename(folder)
        elif not _exchange(staging, folder):
            folder.rename(_sibling(folder, "old"))
            staging.rename(folder)
    finally:
        _recover(folder)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two names in one step, where the system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(rename and rename(_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE) == 0)
