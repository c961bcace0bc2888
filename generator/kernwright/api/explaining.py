"""What was chosen for a spec, and what it costs."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kernwright.api.sources import (
    PathLike,
    Targets,
    loaded_spec,
    named_or_all,
    note_idle_targets,
    opened_subjects,
    target_names,
)
from kernwright.bundle.generation import module_for, rendered
from kernwright.family import family_named, hardware_family, library_family
from kernwright.progress import activity
from kernwright.spec.models import Spec

if TYPE_CHECKING:  # Each command loads only what it needs.
    from kernwright.harness.subject import Subject


def explain(spec: Spec | PathLike, *, targets: Targets = None, emulates: bool = False) -> dict[str, Any]:
    """What was chosen and why, as data for JSON. It assembles the code to learn its size.

    Only if it `emulates` does it run any: the main functions, for their modelled cycles on Arm.
    """
    from kernwright.bundle.prose import stack_bytes
    from kernwright.harness.flash import linked_bytes

    spec, explained = loaded_spec(spec), {}
    if hardware := hardware_family(spec):
        note_idle_targets(spec, targets)
        return hardware.facts(hardware.plan(spec))
    if library_family(spec):
        from kernwright.families.library.check.savings import savings

        with opened_subjects(spec, target_names(targets)) as (subjects, chosen):
            return savings(spec, subjects, chosen)
    with activity(f"generating {spec.name}"):
        module = module_for(spec, named_or_all(targets))
    public = [contract.name for contract in module.contracts if contract.public]
    main = [name for name in family_named(spec.family).main_functions if name in public] or public[:3]
    with opened_subjects(rendered(module, spec), None) as ((subject,), _):
        for name, code in module.code.items():
            symbols = subject.image(subject.assembly[name].cpu).symbols if name in subject.assembly else None
            tables: Counter[str] = Counter()
            for table in code.tables:
                tables[table.purpose] += table.size
            functions: dict[str, dict[str, Any]] = {}
            kernels = [kernel.contract for kernel in code.kernels.values()]
            for contract in dict.fromkeys([*module.contracts, *kernels]):
                functions[contract.name] = {"stack_bytes": stack_bytes(module, name, contract)}
                if work := contract.work_bytes:
                    smaller = module.cortex_m_work_bytes if code.target.shape().is_small else {}
                    functions[contract.name]["work_bytes"] = smaller.get(contract.name, work)
                if symbols and (kernel := code.kernels.get(contract.name)):
                    figures = {
                        "instructions": kernel.executed,
                        "code_bytes": symbols[kernel.symbol][1],
                        "spills": kernel.spills,
                    }
                    modelled = {"cycles": code.target.cycles(kernel)} if code.target.cores else {}
                    functions[contract.name] |= figures | modelled
            if emulates and code.target.cores:
                for function, cycles in _emulated_cycles(subject, name, main).items():
                    functions[function] |= {"cycles": cycles}
            ranges = {key: list(bound) for key, bound in code.ranges.items()}
            explained[name] = code.choices | {
                "ranges": ranges,
                "order": code.order,
                "table_bytes": dict(tables),
                "functions": functions,
            }
            if name in subject.assembly and code.target.shape().is_small:
                explained[name]["linked_bytes"] = linked_bytes([subject], subject.assembly[name])
    return {
        "name": module.spec.name,
        "title": module.title,
        "notices": module.notices,
        "spec": module.spec.as_data(),
        "main_functions": main,
        "bytes_per_call": {
            name: size for name in main if (size := subject.suite.bytes_processed(subject.suite.contracts[name]))
        },
        **module.choices,
        "targets": explained,
    }


def _emulated_cycles(subject: "Subject", target: str, functions: Sequence[str]) -> dict[str, dict[str, int]]:
    """By function and core, on the inputs that `bench` times. A very long function is left out."""
    from kernwright.harness.bench import count_emulated
    from kernwright.harness.suite import HEAVY

    assembly, contracts = subject.assembly[target], [subject.suite.contracts[name] for name in functions]
    short = [each for each in contracts if assembly.has(each) and subject.suite.effort(each) < 4 * HEAVY]
    return {name: counts.cycles for name, counts in count_emulated(subject, target, assembly, short).items()}
