"""The cache makes work shorter, and changes nothing else."""

import os
import sys

import pytest

import kernwright
from kernwright import cache
from kernwright.bundle import generation
from support import files_in, findings, replace_in, run

SMALL = "mlkem-cbd-eta2"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def made(out, **keys):
    return files_in(kernwright.generate(kernwright.load_spec(SMALL, keys), out, targets="neon").path)


def test_a_known_bundle_is_not_built_again_and_another_is(folder, tmp_path, monkeypatch):
    first = made(tmp_path / "first")
    monkeypatch.setattr(generation, "module_for", None)
    assert made(tmp_path / "second") == first
    with pytest.raises(TypeError):
        made(tmp_path / "third", license="MIT")


def test_no_cache_neither_reads_nor_fills_it(folder, tmp_path):
    run(sys.executable, "-m", "kernwright", "check", SMALL, "--target", "m4", "--no-cache")
    assert not folder.exists()
    made(tmp_path / "first")
    ages = {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}
    run(sys.executable, "-m", "kernwright", "generate", SMALL, "--target", "neon", "--out", tmp_path, "--no-cache")
    assert ages and ages == {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}  # a read renews an entry


def test_damaged_and_swapped_entries_are_ignored(folder, tmp_path):
    first, _ = made(tmp_path / "first"), made(tmp_path / "other", n=32)
    entries = {path: path.read_bytes() for path in folder.glob("*/*")}
    others = dict(zip(entries, [*list(entries.values())[1:], b""], strict=True))
    for number, damage in enumerate([lambda x: entries[x][:-1], lambda x: entries[x] + b"0", others.get]):
        for path in entries:
            path.write_bytes(damage(path))
        assert made(tmp_path / str(number)) == first


def test_it_is_bounded_and_keeps_what_was_used(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 64_000)
    cache.remember("kept", b"x")
    for number in range(300):
        cache.remember(number, bytes(1000))
        os.utime(cache._path(number), (number, number))
        assert cache.recall("kept") == b"x"
    assert 30_000 < sum(path.stat().st_size for path in folder.glob("*/*")) <= 64_000


def test_an_edited_header_is_compiled_again_wherever_it_lies(folder, generated, copy_of):
    bundle = copy_of(generated(SMALL, targets="c"))
    assert findings(bundle, "c") == []
    replace_in(bundle / "mlkem_cbd_eta2_internal.h", r"\Z", '#include "../outside.h"\n')
    for text, checks in (("", set()), ("#error no\n", {"build"})):
        (bundle.parent / "outside.h").write_text(text)
        assert {failure.check for failure in findings(bundle, "c")} == checks


def test_a_warm_run_loads_no_builder(folder, tmp_path):
    code = "import sys, kernwright; kernwright.generate(*sys.argv[1:]); print({'numpy', 'jinja2'} & sys.modules.keys())"
    assert [run(sys.executable, "-c", code, SMALL, tmp_path) == "set()\n" for _ in range(2)] == [False, True]
