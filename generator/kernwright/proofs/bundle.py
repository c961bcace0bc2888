"""Everything that `kernwright prove` does to one bundle."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.models.ring import reference_ring
from kernwright.progress import activity
from kernwright.proofs.chains import prove_calls
from kernwright.proofs.ciphers import CipherClaims
from kernwright.proofs.code import Code
from kernwright.proofs.kems import CHAIN, KemClaims
from kernwright.proofs.report import ClaimError, Proof, UndecidedError
from kernwright.proofs.rings import RingClaims
from kernwright.proofs.samplers import prove_sampler
from kernwright.spec.models import CipherSpec, KemSpec, RingSpec, SamplerSpec, Spec
from kernwright.targets import TARGETS
from kernwright.targets.assembly import AssemblyTarget

Prover = Callable[[Contract], str]


def prove_target(folder: Path, manifest: Manifest, spec: Spec, name: str, only: Sequence[str] = ()) -> list[Proof]:
    with activity(f"proving {spec.name}"):
        return _proofs(folder, manifest, spec, name, only)


def _proofs(folder: Path, manifest: Manifest, spec: Spec, name: str, only: Sequence[str]) -> list[Proof]:
    """Kernels come before the glue that calls them."""
    if not isinstance(target := TARGETS[name](spec), AssemblyTarget):
        return [Proof(name, each.name, "tested only", "it is C") for each in manifest.contracts if each.public]
    code, proofs = Code(folder, manifest, target), list[Proof]()
    prover = _prover(code, spec)
    for contract in sorted(code.contracts.values(), key=lambda each: each.is_glue):
        if only and contract.name not in only:
            continue
        if contract.is_glue:
            proved = {proof.function for proof in proofs if proof.outcome == "proved"}
            attempt = partial(_glue, code, contract, proved)
        else:
            attempt = partial(_kernel, code, contract, prover)
        with activity(f"{contract.name} on {name}"):
            proofs.append(_outcome(name, contract.name, attempt))
    if isinstance(spec, KemSpec) and (not only or CHAIN in only):
        proofs.append(_outcome(name, CHAIN, KemClaims(code, spec).prove_chain))
    return proofs


def _outcome(target: str, function: str, attempt: Callable[[], str]) -> Proof:
    collects = gc.isenabled()
    gc.disable()  # terms have no cycles, and searching them for some would double the time
    try:
        return Proof(target, function, "proved", attempt())
    except UndecidedError as reason:
        return Proof(target, function, "tested only", str(reason))
    except ClaimError as error:
        return Proof(target, function, "failed", str(error), *(error.at or ()))
    finally:
        if collects:
            gc.enable()


def _prover(code: Code, spec: Spec) -> Prover:
    if isinstance(spec, RingSpec):
        return RingClaims(code, spec.q, spec.n, reference_ring(spec)[1]).prove
    if isinstance(spec, SamplerSpec):
        return partial(prove_sampler, code, spec=spec)
    if isinstance(spec, CipherSpec):
        return CipherClaims(code, spec).prove
    return KemClaims(code, spec).prove if isinstance(spec, KemSpec) else _no_proof


def _no_proof(contract: Contract) -> str:
    raise UndecidedError("no proof covers this family")


def _kernel(code: Code, contract: Contract, prover: Prover) -> str:
    code.walk(contract)
    return prover(contract)


def _glue(code: Code, contract: Contract, proved: set[str]) -> str:
    if contract.templated:
        raise UndecidedError("it is C around the kernels")
    code.glue()
    for call in contract.calls:
        if call.function not in proved:
            raise UndecidedError(f"it calls {call.function}, which is not proved")
    return prove_calls(code, contract)
