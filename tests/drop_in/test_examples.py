"""The projects in examples/ build and give the right answers."""

import re
import shutil

import pytest

from support import ROOT, attempt, need, run


@pytest.fixture
def example(tmp_path):
    return lambda name: shutil.copytree(ROOT / "examples" / name, tmp_path / name)


def test_cmake_library_is_hardened(example, generated):
    project = example("cmake")
    for name in ("ring-mlkem", "ring-newhope"):
        shutil.copytree(generated(name), project / "bundles" / name)
    run("cmake", "-S", project, "-B", project / "build")
    run("cmake", "--build", project / "build")
    assert run(project / "build" / "demo").endswith(": 3328 12288\n")
    library = run("readelf", "-lWd", "--dyn-syms", project / "build" / "liblattices.so")
    assert re.search(r"GNU_STACK.* RW ", library) and "BIND_NOW" in library
    assert "TEXTREL" not in library and "ring_mlkem" not in library


def test_rust_crate_needs_and_uses_the_assembly(example, generated):
    project = example("rust")
    bundle = shutil.copytree(generated("ring-mlkem"), project / "ring-mlkem")
    assert run("cargo", "run", "--quiet", cwd=project).endswith(": 3328\n")
    for source in bundle.glob("*.S"):
        source.unlink()
    assert "undefined" in attempt("cargo", "build", "--quiet", cwd=project).stderr


def test_firmware(example):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    bundle = ROOT / "generated" / "ring-mlkem"
    assert run("make", "-s", "-C", example("firmware"), "run", f"BUNDLE={bundle}") == "m4: passed\n"
