"""Where `--report` may write."""

from pathlib import Path

from kernwright.cli.output import say
from kernwright.errors import InputError


def check_report_path(path: Path) -> None:
    """Before the work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--report {path}: it is a folder, or its folder does not exist\n  Name a file.")
    if path.is_file() and path.stat().st_size and b'content="Kernwright' not in path.read_bytes()[:400]:
        raise InputError(f"--report {path}: that file is not a Kernwright report\n  Remove it, or name another.")
    if not path.exists():
        path.touch()
        path.unlink()


def write_report(path: Path, page: str) -> None:
    path.write_text(page, encoding="utf-8")
    say(f"wrote {path}")
