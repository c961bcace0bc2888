"""Where `--report` may write."""

import tempfile
from pathlib import Path

from kernwright.cli.output import say
from kernwright.errors import InputError


def check_report_path(path: Path) -> None:
    """Before the work, not after it."""
    if (path.exists() and not path.is_file()) or not path.parent.is_dir():
        raise InputError(f"--report {path}: it is a folder or a device, or its folder does not exist\n  Name a file.")
    if path.is_file() and path.stat().st_size and b'content="Kernwright' not in path.read_bytes()[:400]:
        raise InputError(f"--report {path}: that file is not a Kernwright report\n  Remove it, or name another.")
    if not path.exists():
        path.touch()
        path.unlink()


def write_report(path: Path, page: str) -> None:
    """Beside the old report first, so that a full disk leaves that whole."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".kernwright-") as scratch:
        Path(scratch, target.name).write_text(page, encoding="utf-8")
        Path(scratch, target.name).replace(target)
    say(f"wrote {path}")
