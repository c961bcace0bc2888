"""The manual is run as a reader would run it: each page in a folder of its own, block after block.

A block whose first line is a comment with only a file's name is that file. It is written before the page's commands
run; but an `asm` block is an excerpt of what they wrote, in which `...` stands for any lines.
"""

import json
import os
import re
import shlex
import sys
from functools import cache
from typing import NamedTuple

import pytest
import typer

import kernwright
from kernwright.bundle.generation import module_for
from kernwright.cli import app
from kernwright.harness.peer import Peer
from kernwright.spec.models import Spec
from kernwright.targets import TARGETS
from support import ROOT, need, run, saved

PAGES = {
    path.name: path for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
NOT_RUN = {"pip install .", 'pip install ".[hardware]"'}  # they need a registry; test_install.py installs without one
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# A spec of each page's kind that has every function.
KIND_PAGES = {
    "rings.md": (
        "ring-mlkem",
        {"n": 64, "compress": 4, "power2round": 4, "gamma2": 64, "pack_bits": 4, "pack_signed": (4, 4)},
    ),
    "samplers.md": ("mlkem-cbd-eta2", {}),
    "keccak.md": ("keccak", {}),
    "ciphers.md": ("gift-64", {"rounds": 2}),
    "kems.md": ("ml-kem-512", {}),
    "lizarmong.md": ("lizarmong-comfort", {}),
    "hufu.md": ("hufu-1", {"m": 16, "n": 32}),
    "ml-dsa.md": ("ml-dsa-44", {"k": 1, "l": 1}),
    "matmul.md": ("matmul-hufu", {"m": 4, "k": 4, "n": 4}),
    "rans.md": ("rans-hufu", {}),
    "accelerators.md": ("sampler-mlkem-core", {}),
}


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file(self):
        named = re.match(r"(?:#|/\*) ([\w/-]+\.\w+)(?: \*/)?\n", self.text)
        return named and named[1]


def blocks_of(page):
    text = PAGES[page].read_text()
    assert "```" not in FENCE.sub("", text), "a block that this test cannot see"
    return [Block(*found) for found in FENCE.findall(text)]


def prose_of(page):
    return FENCE.sub("", PAGES[page].read_text())


def spans_of(page):
    return re.findall(r"`([^`]+)`", prose_of(page))


@cache
def contracts_of(name, **overrides):
    spec = kernwright.load_spec(name, overrides)
    module = module_for(spec, ["c"])
    return {contract.name: contract for contract in module.contracts if contract.public}


def assert_excerpt(excerpt, text):
    position = 0
    for piece in excerpt.split("...\n"):
        found = text.find(piece, position)
        assert found >= 0, f"this is not in the real output:\n{piece}which goes on:\n{text[position:][:3000]}"
        position = found + len(piece)


class Reader:
    """One method for each language that a block may have."""

    def __init__(self, folder, blocks, generated):
        self.folder, self.generated = folder, generated
        self.commands = "".join(block.text for block in blocks if block.language in ("sh", "cmake"))
        for block in (block for block in blocks if block.file and block.language != "asm"):
            (folder / block.file).write_text(block.text)
        program = folder / "bin" / "kernwright"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m kernwright "$@"\n')
        program.chmod(0o755)

    def _shell(self, line):
        if (program := line.split()[0]) in ("cc", "cmake") or program.startswith("arm-none-eabi-"):
            need(program)
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return run("bash", "-euo", "pipefail", "-c", line, cwd=self.folder, env={"PATH": path})

    def sh(self, block):
        for line in block.text.splitlines():
            if (command := line.partition("#")[0].strip()) and command not in NOT_RUN:
                self._shell(command)

    def console(self, block):
        command, _, output = block.text.removeprefix("$ ").partition("\n")
        assert_excerpt(output, re.sub(r" +$", "", self._shell(command), flags=re.MULTILINE))

    def python(self, block):
        run(sys.executable, "-c", block.text, cwd=self.folder)

    def json(self, block):
        json.loads(block.text)

    def asm(self, block):
        assert_excerpt(block.text.partition("\n")[2], (self.folder / block.file).read_text())

    def toml(self, block):
        path = self.folder / (block.file or "example.toml")
        path.write_text(block.text)
        if block.file == "peer.toml":
            stubs = "".join(f"void {name}(void) {{}}\n" for name in re.findall(r'"(peer_\w+)"', block.text))
            run("cc", "-shared", "-fPIC", "-xc", "-", "-o", "libpeer.so", input=stubs, cwd=self.folder)
            Peer(path).validate(contracts_of("ring-mlkem"))
        else:
            kernwright.generate(path, self.folder / "loaded", targets=None if "accelerator" in block.text else "c")

    def cmake(self, block):
        assert block.file == "CMakeLists.txt" and "cmake --build" in self.commands

    def c(self, block):
        """A file must be built by the page. Anything else declares a KEM's names, and must agree with its header."""
        if block.file:
            assert block.file in self.commands
            return
        uses = "".join(f"__typeof__({name}) *use_{name};\n" for name in re.findall(r"\bP_\w+", block.text))
        source = f'#include "ml_kem_512.h"\n{uses}{block.text}'.replace("P_", "ml_kem_512_")
        run("cc", "-std=gnu11", "-fsyntax-only", "-I", self.generated("ml-kem-512", "c"), "-xc", "-", input=source)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)])
def test_every_block_works(page, tmp_path, generated):
    blocks = blocks_of(page)
    reader = Reader(tmp_path, blocks, generated)
    for block in sorted(blocks, key=lambda block: block.language == "asm"):
        getattr(reader, block.language)(block)


@pytest.mark.parametrize(
    "block",
    [
        Block("sh", "kernwright list --all\nkernwright list\n"),
        Block("sh", "kernwright list --all | cat\n"),
        Block("console", "$ kernwright --version\nkernwright 0.0.0\n"),
        Block("c", "int P_decaps(uint8_t *ss, const uint8_t *ct);\n"),
        Block("c", "int P_decapsulate(uint8_t *ss);\n"),
    ],
)
def test_a_wrong_block_fails(block, tmp_path, generated):
    with pytest.raises(AssertionError):
        getattr(Reader(tmp_path, [block], generated), block.language)(block)


def test_links_lead_somewhere():
    for page, path in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            headings = re.findall(r"^#+ (.*)", (path.parent / (file or page)).read_text(), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    linked = set(re.findall(r"\((?:\w+/)*([\w-]+\.md)\)", prose_of("README.md")))
    assert linked == PAGES.keys() - {"README.md"} | {"CHANGELOG.md"}


def test_commands_in_the_text_exist_and_every_option_is_described():
    commands = typer.main.get_command(app).commands
    options = {name: {o for p in each.params for o in p.opts if o.startswith("--")} for name, each in commands.items()}
    spans = [span for page in PAGES for span in spans_of(page)]
    makefiles = (ROOT / "Makefile").read_text() + (ROOT / "examples/firmware/Makefile").read_text()
    makefiles += "".join(path.read_text() for path in (ROOT / "generated").glob("*/Makefile"))
    makefiles += "".join(path.read_text() for path in (ROOT / "templates").glob("*/targets.mk.j2"))
    for span in spans:
        first, *rest = span.removeprefix("kernwright ").split()
        if span.startswith("kernwright --"):
            assert first in {"--help", *(o for p in typer.main.get_command(app).params for o in p.opts)}, span
        elif span.startswith("kernwright ") or first in commands:
            assert set(re.findall(r"--[\w-]+", span)) <= options[first], span
        elif first == "make" and rest:
            assert f"\n{rest[0]}:" in makefiles, span
    assert set().union(*options.values()) <= set(re.findall(r"--[\w-]+", " ".join(spans)))


@pytest.mark.parametrize("page", KIND_PAGES)
def test_a_kinds_page_has_its_keys_and_true_signatures(page, tmp_path):
    name, overrides = KIND_PAGES[page]
    keys = type(kernwright.load_spec(name)).model_fields.keys() - Spec.model_fields.keys() - TARGETS.keys()
    assert keys <= {span.split()[0] for span in spans_of(page)}
    if page == "accelerators.md":  # it has no functions
        return
    contracts = contracts_of(name, **overrides)
    if page == "samplers.md":
        contracts = contracts | contracts_of("mlkem-sample-ntt") | contracts_of("mldsa-sample-in-ball-tau39")
    if page == "ciphers.md":
        tweaked = {
            "kind": "cipher",
            "block": 64,
            "tweak": 64,
            "rounds": 1,
            "encrypt": "return block ^ k[0] ^ tweak ^ k[1]",
        }
        contracts |= contracts_of(saved(tmp_path, **tweaked))
    for function, parameters in re.findall(r"`(?:P_(?![A-Z]{2}))?(?!P_)(\w+)\(([\w, ]+)\)`", prose_of(page)):
        contract = contracts[re.sub(r"_[DWAB](?=_|$)", "_4", function).replace("H_", "shake128_")]
        assert parameters.split(", ") == [parameter.name for parameter in contract.parameters], function


@pytest.mark.parametrize("page", ["architecture.md", "CONTRIBUTING.md"])
def test_a_page_names_real_code(page):
    package, prose = ROOT / "generator" / "kernwright", prose_of(page)
    places = [package, ROOT, package / "families/ring"]
    for span in spans_of(page):
        if re.search(r"/|\w\.(py|j2|toml)$", span):
            assert any((place / span).exists() for place in places), span
    for file, names in re.findall(r"`([\w/]+\.py)`: ((?:`\w+`(?:, (?:or )?)?)+)", prose):
        source = next(place / file for place in places if (place / file).exists()).read_text()
        for name in re.findall(r"`(\w+)`", names):
            assert re.search(rf"^(class )?{name}\b", source, re.MULTILINE), f"{file} has no {name}"
