"""NEON kernels beside those of mlkem-native and mldsa-native, in llvm-mca's cycles over the executed instructions.

`arm.py CARGO.toml` takes the peers from the crate `aws-lc-sys`, which that manifest names.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from llvm_mca import modelled_cycles

import kernwright
from kernwright.contracts import Contract, buffer, count
from kernwright.harness.calling import Caller
from kernwright.harness.disassembly import disassemble
from kernwright.harness.emulated import EmulatedMachine
from kernwright.harness.toolchain import Image, build_image
from kernwright.targets.cpus import cpus_for

CORES = ("cortex-a55", "neoverse-n1", "neoverse-v1")
# Our spec and function; the peer's file; and where they are not three buffers and a count, each side's arguments.
# A number is passed as it is, and a letter is a buffer.
CONTESTS = (
    ("keccak", "permute", "sha3/sha3_keccak_f1600"),
    ("keccak", "permute_wide", "sha3/sha3_keccak4_f1600_alt"),
    ("ring-mlkem", "ntt", "mlkem/mlkem_ntt"),
    ("ring-mlkem", "invntt_product", "mlkem/mlkem_intt"),
    ("ml-dsa-65", "ntt", "mldsa/mldsa_ntt"),
    ("ml-dsa-65", "invntt", "mldsa/mldsa_intt"),
    ("ml-dsa-65", "multiply", "mldsa/mldsa_pointwise"),
    ("ml-dsa-65", "dot", "mldsa/mldsa_pointwise_acc_l5"),
    ("ml-dsa-65", "check_bound", "mldsa/mldsa_chknorm", ("a", 1000), ("a", 1000)),
    ("ml-dsa-65", "unpack_20_from_524288", "mldsa/mldsa_polyz_unpack_19"),
    ("ml-dsa-44", "unpack_18_from_131072", "mldsa/mldsa_polyz_unpack_17"),
    ("ml-dsa-65", "reject_uniform", "mldsa/mldsa_rej_uniform_VARIABLE_TIME", ("a", "b", 33), ("a", "b", 840, "c")),
    ("ml-dsa-65", "reject_bounded", "mldsa/mldsa_rej_uniform_eta4_VARIABLE_TIME", ("a", "b", 17), ("a", "b", 272, "c")),
    ("ring-mldsa", "decompose", "mldsa/mldsa_decompose_32"),
    ("ring-mldsa", "use_hint", "mldsa/mldsa_poly_use_hint_32"),
)
BUFFER_BYTES, USUAL_ARGUMENTS = 8192, ("a", "b", "c", 5)
BY_ELEMENT = r"^((?:mul|ml[as]|sqr?dmulh) v\d+\.(\w+),.*)\.[hs]\[\d\]$"


def executed(image: Image, symbol: str, given: Sequence[str | int]) -> Iterator[str]:
    """Only a rejection sampler's time depends on its data, and none depends on a table. Random bytes serve them all."""
    numbers = {f"number{at}": x for at, x in enumerate(given) if isinstance(x, int)}
    parameters = [
        buffer(x, BUFFER_BYTES, "inout", "rows") if isinstance(x, str) else count(f"number{at}")
        for at, x in enumerate(given)
    ]
    buffers = {x: random.Random(x).randbytes(BUFFER_BYTES) for x in given if isinstance(x, str)}
    with closing(EmulatedMachine(image, BUFFER_BYTES, BUFFER_BYTES, "blocks")) as machine:
        contract = Contract(name="kernel", summary="", parameters=tuple(parameters))
        Caller(machine, image.cpu.abi).call(symbol, contract, buffers | numbers)
    yield "anywhere:"
    for block in machine.trace.blocks:
        for mnemonic, operands in disassemble(image, *block):
            if mnemonic == "ret":  # which llvm-mca warns of
                continue
            has_address = re.match(r"b$|b\.|[ct]bn?z|adr", mnemonic)
            line = f"{mnemonic} {re.sub(r'#0x[0-9a-f]+$', 'anywhere', operands) if has_address else operands}"
            # LLVM's N1 charges a product with one element as an addition, so each is given as one of whole vectors.
            yield re.sub(BY_ELEMENT, r"\1.\2", line)


def main(manifest: str) -> None:
    command = ["cargo", "metadata", "--quiet", "--format-version=1", f"--manifest-path={manifest}"]
    packages = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["packages"]
    crate = next(Path(each["manifest_path"]).parent for each in packages if each["name"] == "aws-lc-sys")
    peers = crate / "aws-lc" / "third_party" / "s2n-bignum" / "s2n-bignum-imported"
    includes = [f"-I{folder}" for folder in (peers / "include", crate / "aws-lc" / "include")]
    print(f"\n{'Modelled cycles: ours, the peer, and their ratio':40}", *(f"{core:>19}" for core in CORES))
    with tempfile.TemporaryDirectory() as scratch:
        for name, function, theirs, *arguments in CONTESTS:
            spec = kernwright.load_spec(name, {"gamma2": 261888} if name == "ring-mldsa" else {})
            folder = kernwright.generate(spec, scratch, targets="neon").path
            peer = peers / "arm" / f"{theirs}.S"
            symbols = f"{spec.prefix}_{function}_neon", re.findall(r"S2N_BN_SYMBOL\((\w+)\):", peer.read_text())[0]
            sources = {folder / f"{spec.prefix}_neon.S": [], peer: includes}
            image = build_image(sources, cpus_for(spec)["aarch64"], Path(scratch), symbols[0])
            traces = [
                list(executed(image, *call)) for call in zip(symbols, arguments or [USUAL_ARGUMENTS] * 2, strict=True)
            ]
            figures = ([modelled_cycles(trace, core, "-mtriple=aarch64") for trace in traces] for core in CORES)
            print(f"{name + ' ' + function:48}", *(f"{ours:6} {peer:6} {ours / peer:5.2f}" for ours, peer in figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
