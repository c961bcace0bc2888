"""Tests that the compiled C makes exactly the calls of kernels that the prover's reading of it makes.

Each kernel is wrapped in a function that logs its arguments and its results. The interpreter then runs on the same
inputs, and takes each kernel's results from the log.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import Any

from jinja2 import Environment, FileSystemLoader

from kernwright.contracts import Contract, buffer, count
from kernwright.harness.calling import Arguments, Caller, Outcome, buffer_size
from kernwright.harness.machine import TAKE_LOG
from kernwright.harness.subject import Subject
from kernwright.harness.suite import Fault
from kernwright.harness.toolchain import harness_source
from kernwright.machine.terms import Terms
from kernwright.proofs.c.interpreter import Interpreter, World
from kernwright.proofs.c.memory import Memory, Object, Pointer
from kernwright.proofs.c.source import Source
from kernwright.proofs.code import Code
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.schemes.symbolic import word_helper

_LOG_BYTES = 1 << 24
_COINS_HEADER = 5  # bytes of the harness's random source, ahead of its coins
_TAKE = Contract(
    name="take", summary="", parameters=(buffer("out", 1, "out", repeated=True), count("room")), returns="size_t"
)


class _Replay(World):
    def __init__(self, code: Code, kernels: Sequence[Contract], log: bytes) -> None:
        super().__init__()
        self.memory, self.log, self._places = Memory(Terms()), BytesIO(log), dict[Object, int]()
        self._kernels = {code.symbol(each.name): partial(self._replay, at, each) for at, each in enumerate(kernels)}

    def function(self, name: str) -> Callable[..., Any] | None:
        return self._kernels.get(name) or word_helper(name, self.memory)

    def _word(self) -> int:
        return int.from_bytes(self.log.read(4) or b"\xff", "little")

    def _replay(self, number: int, kernel: Contract, *arguments: Any) -> int:
        if self._word() != number:
            raise ClaimError(f"it does not call {kernel.name} where its source does", None)
        given, times = list(zip(kernel.parameters, arguments, strict=True)), 1
        for each, x in given:
            logged, times = self._word(), x if each.kind == "count" else times
            if (logged - (self._places.setdefault(x.object, logged - x.at) + x.at if each.is_buffer else x)) % (
                1 << 32
            ):
                raise ClaimError(f"it calls {kernel.name} with another `{each.name}` than its source does", None)
        for each, x in ((each, x) for each, x in given if each.access != "in"):
            x.object.cells[x.span(each.bytes_for(times))] = self.log.read(each.bytes_for(times))
        return self._word()

    def draw(self, context: Pointer, out: Pointer, size: int) -> int:
        self.memory.store(out, size, self.memory.load(context.moved(_COINS_HEADER), size))
        return 0


def trace_faults(subject: Subject, target: str) -> Iterator[tuple[str, Fault | None]]:
    """For each function, on the inputs that `bench` times. With no fault, the function could not be traced."""
    assembly = subject.assembly[target]
    code, cpu = Code(subject.folder, subject.manifest, assembly), subject.cpus[assembly.cpu]
    kernels = {code.symbol(each.name): each for each in code.record.kernels}
    wrappers = subject.scratch / f"trace_{subject.manifest.prefix}_{target}.c"
    wrappers.write_text(
        Environment(loader=FileSystemLoader(harness_source("")), trim_blocks=True)
        .get_template("trace.c.j2")
        .render(kernels=kernels, room=_LOG_BYTES)
    )
    interpreter = Interpreter(Source(subject.folder / f"{subject.manifest.prefix}.c", cpu))
    with subject.caller(subject.wrapped_image(cpu, wrappers, list(kernels))) as caller:
        for contract in subject.manifest.contracts:
            if not any(each.kind in ("length", "state") for each in contract.parameters):
                arguments = subject.suite.workload(target, contract)
                outcome = caller.call(code.symbol(contract.name), contract, arguments)
                log = b"".join(_log_of(caller, subject.suite.buffer_bytes))
                try:
                    if len(log) >= _LOG_BYTES:
                        raise UndecidedError("its calls overflow the log")
                    interpreter.world = _Replay(code, list(kernels.values()), log)
                    _replay(interpreter, code.symbol(contract.name), contract, arguments, outcome)
                except ClaimError as error:
                    yield contract.name, ("calls", str(error))
                except UndecidedError:
                    yield contract.name, None


def _log_of(caller: Caller, room: int) -> Iterator[bytes]:
    while (outcome := caller.call(TAKE_LOG, _TAKE, {"room": room})).returned:
        yield outcome.outputs["out"][: outcome.returned]


def _replay(interpreter: Interpreter, symbol: str, contract: Contract, arguments: Arguments, outcome: Outcome) -> None:
    world, given = interpreter.world, dict[str, Any]()
    assert isinstance(world, _Replay)
    for each in contract.parameters:
        given[each.name] = arguments.get(each.name, world.draw)
        if each.is_buffer:
            given[each.name] = pointer = Pointer.to_new(each.name, buffer_size(contract, each.name, arguments))
            pointer.object.cells[:] = (
                data if isinstance(data := arguments.get(each.name), bytes) else pointer.object.cells
            )
    if interpreter.call(symbol, *given.values()) != outcome.returned or world.log.read(1):
        raise ClaimError("it makes more calls than its source does, or returns something else", None)
    for each in (each for each in contract.parameters if each.access == "out" and each.kind == "bytes"):
        if given[each.name].object.cells != list(outcome.outputs[each.name]):
            raise ClaimError(f"its `{each.name}` is not that of its source", None)
