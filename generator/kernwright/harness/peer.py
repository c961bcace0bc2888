"""A peer file: a prebuilt library, and which of its symbols do the work of which of our functions."""

import ctypes
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kernwright.contracts import Contract
from kernwright.errors import SpecError
from kernwright.harness.timer import MOST_ARGUMENTS
from kernwright.spec.models import Source
from kernwright.spec.text import parse_toml, read_text
from kernwright.spec.values import show, suggestion

_SHAPE = 'A peer file has name = "...", library = "libpeer.so", and under [functions] lines like ntt = "peer_ntt".'


class PeerFunction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    symbol: str
    arguments: list[str] | None = Field(
        default=None, max_length=MOST_ARGUMENTS
    )  # our parameters' names, in the peer's order
    polynomials: int = Field(default=1, ge=1, le=8)  # how many one call handles
    compare: bool = True  # false where it gives other outputs on purpose


class _PeerFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = "peer"
    library: str
    functions: dict[str, PeerFunction | str]


class Peer:
    def __init__(self, path: Path) -> None:
        tables, lines = parse_toml(read_text(path), str(path))
        self._source = Source(str(path), lines)
        try:
            file = _PeerFile.model_validate({key.lower(): value for key, value in tables.items()})
        except ValidationError as error:
            detail = error.errors()[0]
            key = ".".join(map(str, detail["loc"][:2]))
            field = f", {detail['loc'][-1]}" if len(detail["loc"]) > 3 else ""
            raise self._source.error(key, f"{show(key)}{field}: {detail['msg']}", _SHAPE) from None
        self.name = file.name
        self.functions = {
            name.lower(): PeerFunction(symbol=entry) if isinstance(entry, str) else entry
            for name, entry in file.functions.items()
        }
        self.library_path = (path.parent / file.library).absolute()
        try:
            self._library = ctypes.CDLL(str(self.library_path))
        except (OSError, ValueError) as error:
            remedy = "Name a shared library for this CPU, relative to the peer file."
            raise self._source.error("library", f"cannot load the library: {error}", remedy) from None

    def validate(self, contracts: dict[str, Contract]) -> None:
        for name, function in self.functions.items():
            if name not in contracts:
                raise self.error(name, f"the bundle has no function {show(name)}", suggestion(name, contracts))
            if not function.symbol.isidentifier() or not hasattr(self._library, function.symbol):
                raise self.error(name, f"the library exports no {show(function.symbol)}", "`nm -D` lists its symbols.")
            ours = [parameter.name for parameter in contracts[name].parameters]
            for argument in (argument for argument in function.arguments or () if argument not in ours):
                raise self.error(name, f"{name} has no parameter {show(argument)}", suggestion(argument, ours))

    def error(self, function: str, cause: str, remedy: str) -> SpecError:
        return self._source.error(f"functions.{function}", cause, remedy)
