"""Everything that `kernwright check` does to one bundle."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from kernwright.bundle.manifest import MANIFEST, source_text
from kernwright.contracts import Contract
from kernwright.family import family_named
from kernwright.harness import host
from kernwright.harness.calling import Caller
from kernwright.harness.compare import Comparison
from kernwright.harness.machine import CrashError
from kernwright.harness.report import CheckReport, Failure, TargetReport
from kernwright.harness.subject import Subject
from kernwright.harness.suite import HEAVY, HUGE, VAST, Depth, Fault
from kernwright.harness.timing import PATTERNS, claims_constant_time, trace_differences, variable_time_code
from kernwright.harness.toolchain import BuildError, Image
from kernwright.machine.ir import Abi
from kernwright.machine.listing import has_digest
from kernwright.progress import activity
from kernwright.targets import PORTABLE, TARGETS
from kernwright.targets.cpus import WITHOUT_ASSEMBLY
from kernwright.targets.target import CALL_BYTES
from kernwright.verify.walk import walk

Level = Literal["quick", "full"]


@dataclass(frozen=True)
class _Run:
    cpu: str
    options: tuple[str, ...] = ("-O2",)
    abi: Abi | None = None  # one other than the CPU's usual
    is_main: bool = False  # gets the most inputs


def check_bundle(subject: Subject, targets: Sequence[str], level: Level) -> CheckReport:
    runs = {name: list(_runs(subject, name, level, targets)) for name in targets}
    with activity(f"building {subject.spec.name}"), ThreadPoolExecutor() as pool:
        builds = {(run.cpu, run.options, run.abi and run.abi.name): run for run in chain(*runs.values())}
        for run in builds.values():
            pool.submit(subject.image, run.cpu, run.options, run.abi)
    with activity(f"checking {subject.spec.name}"):
        reports = [_TargetCheck(subject, name, level).perform(runs[name]) for name in targets]
    leaky = [
        contract.name for contract in subject.manifest.contracts if "not-constant-time" in contract.timing_exceptions
    ]
    files = subject.suite.vector_files
    return CheckReport(subject.spec.name, level, reports, sum(file.cases_run for file in files), leaky, files)


def damaged_manifest(name: str, level: Level) -> CheckReport:
    """Its contracts say how to call each function, so nothing is run on their word."""
    failure = Failure("c", "", "manifest", f"{MANIFEST} is not what was generated; restore it, or generate it again")
    return CheckReport(name, level, [TargetReport("c", failures=[failure])])


def _runs(subject: Subject, target: str, level: Level, chosen: Sequence[str]) -> Iterator[_Run]:
    """Beside some other targets, the C runs on the first CPU and on theirs. Alone, it runs on every target's."""
    if assembly := subject.assembly.get(target):
        yield _Run(assembly.cpu, is_main=True)
        for abi in assembly.abis[1:] if any(not contract.is_glue for contract in subject.manifest.contracts) else ():
            yield _Run(assembly.cpu, abi=abi)
        return
    first, *others = dict.fromkeys(each.cpu for each in subject.assembly.values())
    asked = {subject.assembly[name].cpu for name in chosen if name in subject.assembly}
    for cpu in (first, *(cpu for cpu in others if cpu in asked or not asked or level == "full")):
        for flag in ("-O2", "-O0", "-Os") if level == "full" else ("-O2",):
            yield _Run(cpu, (flag,), is_main=(cpu, flag) == (first, "-O2"))
    yield from map(_Run, WITHOUT_ASSEMBLY if level == "full" else ())


class _TargetCheck:
    def __init__(self, subject: Subject, target: str, level: Level) -> None:
        self._subject, self._target, self._level = subject, target, level
        self._record = subject.manifest.targets[target]
        self._contracts = [contract for contract in subject.manifest.contracts if TARGETS[target].has(contract)]
        self._skipped: dict[str, list[str]] = {}
        self._report = TargetReport(target, functions=len(self._contracts))

    def perform(self, runs: Sequence[_Run]) -> TargetReport:
        for run in runs:
            try:
                image = self._subject.image(run.cpu, run.options, run.abi)
            except BuildError as error:
                self._fail("", ("build", f"for {run.cpu}: {error}"))
                break
            self._run(run, image)
        if self._target in self._subject.assembly:
            with activity(f"walking the {self._target} code"):
                self._walk_instructions()
            if self._level == "full" and not self._report.failures:
                with activity(f"tracing the calls on {self._target}"):
                    self._trace_calls()
        self._compare_digests()
        self._report.skipped = [f"{name} [{', '.join(builds)}]" for name, builds in self._skipped.items()]
        return self._report

    def _trace_calls(self) -> None:
        trace = family_named(self._subject.spec.family).trace
        for function, fault in trace(self._subject, self._target) if trace else ():
            if fault:
                self._fail(function, fault)
            else:
                self._skipped.setdefault(function, []).append("trace of calls")

    def _fail(self, function: str, fault: Fault | None) -> None:
        """Keeps the first failure of each kind for each function."""
        if fault and not any((f.function, f.check) == (function, fault[0]) for f in self._report.failures):
            self._report.failures.append(Failure(self._target, function, *fault))

    def _run(self, run: _Run, image: Image) -> None:
        with self._subject.caller(image, run.abi) as caller:
            build = " ".join([run.cpu, run.abi.name if run.abi else run.options[0], self._how(caller)])
            self._report.ran.append(build)
            for contract in (contract for contract in self._contracts if image.cpu.has(contract)):
                if not self._affords(run, caller, contract):
                    self._skipped.setdefault(contract.name, []).append(build.rpartition(" ")[0])
                elif not (run.abi and contract.is_glue):  # compiled glue keeps the usual convention
                    with activity(f"{contract.name} on {self._target} [{build}]"):
                        fault = self._compare(caller, contract, self._level if run.is_main else "few")
                    self._fail(contract.name, fault and (fault[0], f"{fault[1]} [{build}]"))
            if run.is_main:
                self._dispatch(caller)
        if self._target == PORTABLE:
            for message in variable_time_code(self._subject, image):
                self._fail("", ("constant time", f"{message} [{build}]"))
        if image.cpu.is_traced and not self._report.failures:
            self._compare_traces(image, build)

    def _how(self, caller: Caller) -> str:
        return "emulated" if host.interprets(self._target) else caller.machine.how

    def _affords(self, run: _Run, caller: Caller, contract: Contract) -> bool:
        effort = self._subject.suite.effort(contract)
        if self._how(caller) == "native":
            return run.is_main or effort < HUGE
        return effort < HEAVY or (run.is_main and effort < (VAST if self._level == "full" else HUGE))

    def _is_light(self, caller: Caller, contract: Contract) -> bool:
        """Enough to be called again, to see what it leaves behind or which code its name reaches."""
        return self._subject.suite.effort(contract) < (HUGE if self._how(caller) == "native" else HEAVY)

    def _compare(self, caller: Caller, contract: Contract, depth: Depth) -> Fault | None:
        """At the depth "one", it calls the name that dispatches."""
        suite, dispatched = self._subject.suite, depth == "one"
        comparison = Comparison(
            caller, contract, self._subject.symbol(contract.name, None if dispatched else self._target)
        )
        stated = self._record.functions[contract.name].stack_bytes + CALL_BYTES * dispatched
        fault = comparison.first_fault(suite.trials(caller, self._target, contract, depth), stated)
        self._report.calls += comparison.calls
        if fault or not (contract.has_secrets and self._is_light(caller, contract)):
            return fault
        with suppress(CrashError):
            short = suite.short_look_alikes(self._target, contract, ["random"] * 2)
            fault = comparison.leftover_secrets(*suite.two_secrets(self._target, contract))
            return fault or (comparison.leftover_secrets(*short) if short else None)
        return "crash", "on random input"

    def _dispatch(self, caller: Caller) -> None:
        """The names without a suffix must run the best target that the bundle has for this CPU."""
        subject, image = self._subject, caller.machine.image
        native = (name for name, target in subject.assembly.items() if target.cpu == image.cpu.name)
        runnable = [name for name in native if name in subject.manifest.targets and not host.interprets(name)]
        best = runnable[-1] if runnable else PORTABLE
        is_emulators_choice = image.cpu.name != host.host_cpu() and not image.cpu.is_traced
        if best != self._target or is_emulators_choice or self._report.failures:
            return
        try:
            address = caller.call(
                subject.symbol("target", None), Contract(name="target", summary="", parameters=(), returns="int"), {}
            ).returned
            named = image.read(address, 16).partition(b"\0")[0].decode(errors="replace")
        except (CrashError, KeyError, StopIteration):
            named = "nothing"
        if named != best:
            self._fail("target", ("dispatch", f"it names {named!r} where {best} can run"))
            return
        for contract in (
            contract for contract in self._contracts if contract.public and self._is_light(caller, contract)
        ):
            fault = self._compare(caller, contract, "one")
            self._fail(contract.name, fault and ("dispatch", fault[1]))

    def _compare_traces(self, image: Image, build: str) -> None:
        compiled = (contract for contract in self._contracts if self._target == PORTABLE or contract.templated)
        traced = [
            contract
            for contract in filter(claims_constant_time, compiled)
            if image.cpu.has(contract) and self._subject.suite.effort(contract) < HEAVY
        ]
        patterns = PATTERNS if self._level == "full" else PATTERNS[:2]
        for function, message in trace_differences(self._subject, image, self._target, traced, patterns):
            self._fail(function, ("constant time", f"{message} [{build}]"))

    def _walk_instructions(self) -> None:
        subject, target = self._subject, self._subject.assembly[self._target]
        for abi in target.abis:
            listing = subject.listing(self._target, abi)
            for contract in (
                contract for contract in (*self._contracts, *self._record.kernels) if not contract.is_glue
            ):
                stated = self._record.functions[contract.name].stack_bytes
                for count in self._counts(contract):
                    walked = walk(listing, subject.symbol(contract.name, self._target), contract, target, abi, count)
                    if walked.finding:
                        self._fail(
                            contract.name, (walked.finding.check, f"{self._record.source} {walked.finding.message}")
                        )
                    if walked.stack_bytes > stated:
                        self._fail(
                            contract.name, ("stack", f"it needs {walked.stack_bytes} bytes, and {stated} are stated")
                        )

    def _counts(self, contract: Contract) -> Iterable[int]:
        """Iterations beyond the second differ only in their addresses, which the largest count covers."""
        counts = contract.counts
        return sorted({*counts[: 3 if self._level == "full" else 1], counts[-1]})

    def _compare_digests(self) -> None:
        """Tests can miss a dropped reduction, and the stated ranges were derived for the code as generated."""
        manifest = self._subject.manifest
        others = {record.source for name, record in manifest.targets.items() if name != self._target}
        for name, digest in manifest.code.items():
            shared_file = name != self._record.source
            if (
                name not in others
                and (self._target == PORTABLE or not shared_file)
                and not has_digest(name, source_text(self._subject.folder, name), digest)
            ):
                self._fail(
                    "", ("edited", f"the code in {name} is not what was generated, so its ranges are not established")
                )
