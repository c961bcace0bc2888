"""Whether a peer's function does our function's work, as far as its outputs can tell."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kernwright.contracts import Contract, Parameter
from kernwright.harness.timer import Workspace

_OPAQUE_KINDS = ("transformed", "residues", "key", "state", "streams", "reals")
_RETURNED_BITS = {"void": 0, "int": 32, "size_t": 64, "uint64_t": 64}


class DisagreementError(Exception):
    pass


class Call(NamedTuple):
    returned: int
    before: Mapping[str, bytes]
    after: Mapping[str, bytes]


def call_once(space: Workspace, contract: Contract, address: int, names: Sequence[str] | None = None) -> Call:
    """On fresh inputs."""
    space.reset()
    arguments, before = space.arguments(names), space.contents()
    returned = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_size_t] * len(arguments))(address)(*arguments)
    return Call(returned % (1 << _RETURNED_BITS[contract.returns]), before, space.contents())


def _is_opaque(parameter: Parameter) -> bool:
    return parameter.kind in _OPAQUE_KINDS or "target" in (parameter.takes_order, parameter.gives_order)


def agreement(contract: Contract, passed: Sequence[str], modulus: int | None, ours: Call, theirs: Call) -> str:
    """Returns "equal", or why the outputs cannot be compared. Coefficients need agree only modulo `modulus`."""
    real = [each for each in contract.parameters if each.kind not in ("work", "context")]
    outputs = [each for each in real if each.name in passed and (each.access != "in" or each.kind == "streams")]
    changed = [each.name for each in outputs if ours.after[each.name] != ours.before[each.name]]
    if changed and all(theirs.after[name] == theirs.before[name] for name in changed):
        raise DisagreementError(f"it writes nothing to `{changed[0]}`")
    for each in real:
        if _is_opaque(each):
            return f"not compared, as `{each.name}` is opaque"
        if each.name not in passed and each.kind != "count" and each.access != "out":
            return f"not compared, as the peer does not take `{each.name}`"
    counts_outputs = contract.returns == "size_t"
    if (ours.returned != theirs.returned) if contract.returns != "int" else (not ours.returned and theirs.returned):
        raise DisagreementError(f"it returns {theirs.returned}, and ours {ours.returned}")
    for each in outputs:
        unit = f"<i{each.item_bytes}" if each.kind in ("coeffs", "samples") else "u1"
        mine, other = (np.frombuffer(call.after[each.name], unit).astype(np.int64) for call in (ours, theirs))
        gaps = (mine - other) % modulus if modulus and each.kind == "coeffs" else mine - other
        for at in np.flatnonzero(gaps[: ours.returned if counts_outputs else None])[:1]:
            raise DisagreementError(f"its {each.name}[{at}] is {other[at]}, and ours is {mine[at]}")
    return "equal"
