"""Where the shipped data and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent


def data_folder(name: str) -> Path:
    """`templates` or `specs`: inside the package in a wheel, at the top of a checkout."""
    packaged = _PACKAGE / "data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name


def cache_folder() -> Path:
    """Everything below this folder can be deleted at any time."""
    chosen = os.environ.get("KERNWRIGHT_CACHE")
    return Path(chosen).absolute() if chosen else user_cache_path("kernwright")
