"""Everything that `kernwright prove` does to one bundle."""

import gc
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.errors import KernwrightError
from kernwright.family import family_named
from kernwright.progress import activity
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.report import ClaimError, Proof, UndecidedError
from kernwright.spec.models import Spec
from kernwright.targets import targets_for
from kernwright.targets.assembly import AssemblyTarget


def prove_target(folder: Path, manifest: Manifest, spec: Spec, name: str, only: Sequence[str] = ()) -> list[Proof]:
    """Kernels come before the glue that calls them. Those that `only` leaves out are taken on trust."""
    if not isinstance(target := targets_for(spec)[name], AssemblyTarget):
        return [Proof(name, each.name, "tested only", "it is C") for each in manifest.contracts if each.public]
    with activity(f"proving {spec.name}"):
        code, proofs = Code(folder, manifest, target), list[Proof]()
        claims_of = family_named(spec.family).claims
        claims = claims_of(code, spec) if claims_of else Claims()
        contracts = [each for each in code.contracts.values() if not only or each.name in only]
        for contract in (each for each in contracts if not each.is_glue):
            with _without_collection():
                proofs.append(_outcome(name, contract.name, partial(_kernel, code, contract, claims)))
        with _without_collection():  # the procedures share their terms
            for contract in (each for each in contracts if each.is_glue):
                unproved = {proof.function for proof in proofs if proof.outcome != "proved"}
                proofs.append(_outcome(name, contract.name, partial(_glue, code, contract, claims, unproved)))
            whole = claims.about_the_whole().items()
            return proofs + [_outcome(name, title, attempt) for title, attempt in whole if not only or title in only]


@contextmanager
def _without_collection() -> Iterator[None]:
    """Terms have no cycles, and searching them for some would double the time."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


def _outcome(target: str, function: str, attempt: Callable[[], str]) -> Proof:
    try:
        with activity(f"{function} on {target}"):
            return Proof(target, function, "proved", attempt())
    except UndecidedError as reason:
        return Proof(target, function, "tested only", str(reason))
    except ClaimError as error:
        return Proof(target, function, "failed", str(error), *(error.at or ()))
    except KernwrightError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Proof(target, function, "prover error", f"{error!r} in {Path(place.filename).name}:{place.lineno}")


def _kernel(code: Code, contract: Contract, claims: Claims) -> str:
    code.walk(contract)
    return claims.prove(contract)


def _glue(code: Code, contract: Contract, claims: Claims, unproved: set[str]) -> str:
    if contract.templated:
        shown, callees = claims.prove_procedure(contract)
    else:
        shown, callees = claims.prove_calls(contract), {call.function for call in contract.calls}
    code.glue()
    if doubtful := sorted(callees & unproved):
        raise UndecidedError(f"it calls {doubtful[0]}, which is not proved")
    return shown
