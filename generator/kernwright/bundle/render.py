"""The text of every file in a bundle."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jinja2

from kernwright.bundle.known_answers import CONSTANTS
from kernwright.bundle.manifest import MANIFEST, FunctionRecord, Manifest, TargetRecord, file_digest
from kernwright.bundle.module import PERMUTATIONS, Module, TargetCode, glue_name
from kernwright.bundle.prose import contract_lines, largest_object, stack_bytes
from kernwright.bundle.rust import Crate
from kernwright.cache import recall, remember
from kernwright.contracts import Call, Contract, Parameter
from kernwright.family import family_named, meaning
from kernwright.machine.listing import code_digest
from kernwright.paths import data_folder
from kernwright.spec.models import Spec
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.c.declarations import declaration, pointer_type
from kernwright.targets.c.target import VECTOR_FACTOR, stack_wipes
from kernwright.targets.target import CALL_BYTES, WIPE_SHIFT, Compiled, block_comment
from kernwright.targets.x86.features import CpuidTest
from kernwright.version import VERSION

_LONGEST_SETTING = 100  # in a file's banner
BUILD_FILES = ("CMakeLists.txt", "Makefile", "rust/Cargo.toml", "rust/build.rs")


class _CompiledTemplates(jinja2.BytecodeCache):
    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        bucket.bytecode_from_string(recall(("template", bucket.key)) or b"")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        remember(("template", bucket.key), bucket.bytecode_to_string())


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates")),
        bytecode_cache=_CompiledTemplates(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests["ends_with"] = str.endswith
    return environment


class Membership(NamedTuple):
    """What changes for a module that is a member of a library."""

    library: str  # its prefix
    shared_c: Mapping[str, str]  # C functions that another member defines, and their symbols there
    cpuid: dict[str, CpuidTest]


def with_banner(name: str, licence: str, origin: Sequence[str], text: str) -> str:
    if name.endswith((".c", ".h", ".S", ".rs")):
        return "\n".join([f"/* SPDX-License-Identifier: {licence} */", *block_comment(list(origin)), text])
    return "".join(f"# {line}".rstrip() + "\n" for line in [f"SPDX-License-Identifier: {licence}", *origin]) + text


def commented_kernels(module: Module, target: str) -> list[tuple[Compiled, Sequence[str]]]:
    code = module.code[target]
    return [
        (kernel, [*contract_lines(module, kernel.contract, target), *code.notes.get(function, [])])
        for function, kernel in code.kernels.items()
    ]


def has_keccak(module: Module) -> bool:
    return any(name in code.kernels for code in module.code.values() for name in PERMUTATIONS)


def render_bundle(module: Module, written: Spec, membership: Membership | None = None) -> dict[str, bytes]:
    """By path within the bundle. Its record and its self-test say what was `written`, whatever the builders read."""
    spec, prefix = module.spec, module.spec.prefix
    recorded = spec.model_copy(update=meaning(written))
    origin, membership = _origin(module), membership or Membership("", {}, cpuid_tests([module]))
    assembly = {name: code.target for name, code in module.code.items() if isinstance(code.target, AssemblyTarget)}
    sources = [f"{prefix}.c", *(_source_name(prefix, code) for code in module.code.values())]

    def guard(target: str) -> str:
        return (
            f"#ifdef {prefix.upper()}_HAS_{target.upper()}"
            if target in assembly
            else f"#ifndef {prefix.upper()}_WITHOUT_C"
        )

    def fill(template: str, **more: Any) -> str:
        return templates().get_template(template).render(
            module=module, spec=spec, p=prefix, P=prefix.upper(), version=VERSION, assembly=assembly, sources=sources,
            public=[contract for contract in module.contracts if contract.public], call_bytes=CALL_BYTES,
            declare=partial(declaration, prefix), describe=partial(contract_lines, module),
            stack=partial(stack_bytes, module), arguments=partial(_arguments, prefix),
            stack_wipes=partial(stack_wipes, prefix), cpuid=membership.cpuid, wipe_shift=WIPE_SHIFT,
            guard=guard, has_keccak=has_keccak(module),
            permutations=PERMUTATIONS, glue_name=glue_name, library=membership.library, shared_c=membership.shared_c,
            headers=[f"{prefix}.h"],
            internal_headers=[f"{prefix}_internal.h"], selftests=[f"selftest/{prefix}_selftest.c"], aliases=[],
            **more,
        )  # fmt: skip

    library = {
        f"{prefix}.h": fill("bundle/header.h.j2", largest_object=largest_object(module)),
        f"{prefix}_internal.h": fill("bundle/internal.h.j2", vector_factor=VECTOR_FACTOR),
        f"{prefix}.c": fill("bundle/dispatch.c.j2"),
    }
    for name, code in module.code.items():
        commented = [each for each in commented_kernels(module, name) if each[0].symbol not in membership.shared_c]
        text = code.target.render(prefix, commented, code.tables)
        library[_source_name(prefix, code)] = text if name in assembly else fill("bundle/portable.c.j2", kernels=text)
    answers, crate = family_named(spec.family).answers(recorded), Crate(module, library[f"{prefix}.h"])
    others = {f"selftest/{prefix}_selftest.c": f"{spec.family}/selftest.c.j2", **module.more_files}
    others |= {name: f"bundle/{name}.j2" for name in (*BUILD_FILES, "rust/lib.rs")}
    filled = {name: fill(path, answers=answers, constants=CONSTANTS, crate=crate) for name, path in others.items()}
    texts = {name: with_banner(name, spec.license, origin, text) for name, text in (library | filled).items()}
    texts |= {
        "README.md": fill("bundle/README.md.j2", proved=family_named(spec.family).proved),
        "spec.toml": fill("bundle/spec.toml.j2", recorded=recorded),
    }
    return with_manifest(
        texts,
        recorded,
        contracts=module.contracts,
        targets={name: _target_record(module, name) for name in module.code},
        code={name: code_digest(name, texts[name]) for name in library},
    )


def with_manifest(texts: Mapping[str, str], recorded: Spec, **facts: Any) -> dict[str, bytes]:
    files = {name: text.encode() for name, text in texts.items()}
    manifest = Manifest(
        generator=f"Kernwright {VERSION}",
        license=f"SPDX-License-Identifier: {recorded.license}",
        prefix=recorded.prefix,
        spec=recorded.as_data(),
        files={name: file_digest(content) for name, content in files.items()},
        **facts,
    )
    return files | {MANIFEST: manifest.to_json().encode()}


def _origin(module: Module) -> list[str]:
    data = module.spec.as_data()
    data |= {f"{name}.{key}": x for name, table in data.items() if isinstance(table, dict) for key, x in table.items()}
    settings = [f"{key} = {json.dumps(value)}" for key, value in data.items() if not isinstance(value, dict)]
    settings = [text if len(text) < _LONGEST_SETTING else f"{text.partition(' ')[0]} = ..." for text in settings]
    unbreakable = "; ".join(setting.replace(" ", "\0") for setting in settings)
    lines = textwrap.wrap(unbreakable, 110, break_long_words=False, break_on_hyphens=False)
    title = f"{module.title}. Generated by Kernwright {VERSION} from spec.toml; do not edit."
    return [title, *(line.replace("\0", " ") for line in lines)]


def cpuid_tests(modules: Sequence[Module]) -> dict[str, CpuidTest]:
    """Returns, for each target that is chosen at run time, what the CPU must have for the instructions of them all."""
    tests = {
        name: code.target.cpuid_test(
            feature for each in modules for kernel in each.code[name].kernels.values() for feature in kernel.features
        )
        for name, code in modules[0].code.items()
        if isinstance(code.target, AssemblyTarget)
    }
    return {name: test for name, test in tests.items() if test}


def _source_name(prefix: str, code: TargetCode) -> str:
    return f"{prefix}_{code.target.name}{code.target.suffix}"


def _arguments(prefix: str, caller: Contract, call: Call, code: TargetCode) -> str:
    """Glue passes its opaque buffers on as what the kernel takes."""

    def passed(argument: str, wanted: Parameter) -> str:
        name, _, offset = argument.partition("+")
        if (parameter := caller.parameter(name)).kind not in ("work", "transformed"):
            return name
        cast = f"({pointer_type(prefix, wanted)})({'const void' if parameter.access == 'in' else 'void'} *){name}"
        return f"{cast} + {int(offset) // wanted.item_bytes}" if offset else cast

    return ", ".join(map(passed, call.arguments, code.kernels[call.function].contract.parameters))


def _target_record(module: Module, name: str) -> TargetRecord:
    code = module.code[name]
    counted = code.kernels if isinstance(code.target, AssemblyTarget) else {}
    own = [kernel.contract for kernel in code.kernels.values() if kernel.contract not in module.contracts]
    functions = {
        contract.name: FunctionRecord(
            stack_bytes=stack_bytes(module, name, contract),
            instructions=counted[contract.name].executed if contract.name in counted else None,
        )
        for contract in [*module.contracts, *own]
    }
    return TargetRecord(
        source=_source_name(module.spec.prefix, code),
        ranges={key: (low, high) for key, (low, high) in code.ranges.items()},
        order=code.order,
        product_factor=code.product_factor,
        auxiliaries=code.auxiliaries,
        kernels=own,
        functions=functions,
    )
