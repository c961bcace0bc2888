"""Kernwright works where no checkout is in sight."""

import re
import shutil
import sys

import pytest

from support import ROOT, run


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed(tmp_path, source):
    copy, site = tmp_path / "checkout", tmp_path / "site"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "target", "__pycache__"))
    shutil.rmtree(copy / "build", ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        run(*pip, "wheel", *offline, copy, "--wheel-dir", tmp_path)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]):
            run("git", *command, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(*pip, "install", *offline, "--target", site, requirement)
    shutil.rmtree(copy)
    there = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import kernwright; print(kernwright.__file__)", **there).startswith(str(site))
    spec, commands = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    (tmp_path / "my-ring.toml").write_text(spec)
    lines = [line.partition("#")[0].split() for line in commands.splitlines() if line.startswith("kernwright")]
    outputs = [run(site / "bin" / program, *arguments, **there) for program, *arguments in lines]
    assert outputs[-1].count("passed") == 5
