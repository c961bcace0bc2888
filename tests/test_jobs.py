"""With `--jobs`, a command says, writes and leaves behind what it does without."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

import kernwright
from kernwright import jobs
from kernwright.jobs import in_order
from support import attempt, files_in, kernwright_cli, replace_in

SMALL = ("mlkem-cbd-eta2", "mlkem-cbd-eta3")


def outputs(*arguments, **options):
    """Which must be the same with one job and with four."""
    serial, parallel = (kernwright_cli(*arguments, "--jobs", count, **options) for count in (1, 4))
    for done in (serial, parallel):
        done.stderr = re.sub(r".*\(\d+ s\)\n", "", done.stderr)  # progress depends on the machine
    assert (parallel.returncode, parallel.stdout, parallel.stderr) == (serial.returncode, serial.stdout, serial.stderr)
    return parallel


def warn_and_halve(number):
    time.sleep(0.2 * (number == 8))  # so that later items finish first
    warnings.warn(f"given {number}", stacklevel=1)
    if number % 2:
        raise kernwright.SpecError("mine.toml", number, "it is odd", "Make it even.")
    return number // 2


@pytest.mark.parametrize("count", [1, 3])
def test_results_warnings_and_the_first_error_come_in_turn(count):
    seen = []
    with warnings.catch_warnings(action="default"), pytest.raises(kernwright.SpecError) as caught:
        warnings.showwarning = lambda message, *_: seen.append(str(message))
        with in_order(warn_and_halve, [8, 2, 2, 5, 3, 4], count) as results:
            for result in results:
                seen.append(result)
    assert seen == ["given 8", 4, "given 2", 1, 1, "given 5"]
    assert (caught.value.line, str(caught.value)) == (5, "mine.toml:5: it is odd\n  Make it even.")


def reciprocal(x):
    return 1 // x


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((name, {}) for name in ("ml-kem-512", "lizarmong-comfort", "keccak", "rans-hufu", "mldsa-rej-ntt")),
        ("ring-saber", {"n": 32}),
        ("gift-64", {"rounds": 2}),
        ("hufu-1", {"m": 16, "n": 16}),
        ("matmul-hufu", {"m": 4, "k": 8, "n": 4}),
    ],
)
def test_targets_that_are_built_side_by_side_give_the_same_bundle(name, keys, generated, tmp_path, monkeypatch):
    serial = files_in(generated(name, targets="m4", **keys))
    monkeypatch.setenv("KERNWRIGHT_CACHE", os.devnull)
    (bundle,) = kernwright.generate_all([kernwright.load_spec(name, keys)], tmp_path, targets="m4", jobs=2)
    assert files_in(bundle.path) == serial


def test_a_bug_in_a_worker_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError) as caught, in_order(reciprocal, [1, 0], 2) as results:
        list(results)
    assert "1 // x" in str(caught.value.__cause__)


def die_on_first(name):
    tempfile.mkdtemp()
    if name == "first":
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_is_reported_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    expected = pytest.raises(kernwright.KernwrightError, match="was killed, and first is not done")
    with expected, in_order(die_on_first, ["first", "second", "third"], 2) as results:
        list(results)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_make_the_same_bundles_and_proofs(method, generated, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_START_METHOD", method)
    bundles = kernwright.generate_all(map(kernwright.load_spec, SMALL), tmp_path, jobs=2)
    assert [files_in(bundle.path) for bundle in bundles] == [files_in(generated(name)) for name in SMALL]
    assert kernwright.prove(bundles[0], targets="m4", jobs=2) == kernwright.prove(bundles[0], targets="m4")


def test_generate_writes_nothing_if_one_spec_is_at_fault(tmp_path):
    keys = 'kind = "sampler"\nmethod = "cdt"\nconvention = "falcon"\nn = 8\nbits = 8\n'
    (tmp_path / "coarse.toml").write_text(keys + "sigma = 50\n")
    (tmp_path / "wrong.toml").write_text(keys + "sigma = 400\n")
    done = outputs("generate", "coarse.toml", "wrong.toml", SMALL[0], "--target", "c", "--json", cwd=tmp_path)
    assert done.returncode == 2 and re.match(r"warning: coarse.toml.*\nerror: wrong.toml:\d", done.stderr)
    assert not (tmp_path / "generated").exists()


@pytest.mark.parametrize("command", ["check", "prove"])
def test_reports_are_the_same(command, generated, copy_of):
    damaged = copy_of(generated(SMALL[0]))
    replace_in(damaged / "mlkem_cbd_eta2_neon.S", r"^    add v", "    sub v")
    done = outputs(command, damaged, SMALL[1], "--target", "neon")
    assert done.returncode == 1 and f"FAILED {SMALL[0]}" in done.stderr and f"FAILED {SMALL[1]}" not in done.stderr


def test_no_jobs_are_refused(tmp_path):
    with pytest.raises(kernwright.InputError, match="--jobs 0 is below 1"):
        kernwright.generate_all(SMALL, tmp_path, jobs=0)


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg)]
)
def test_a_signal_stops_the_workers_and_leaves_nothing(number, send, tmp_path):
    command = [sys.executable, "-m", "kernwright", "prove", "ring-mldsa", "ring-hawk", "--jobs", "2"]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE, text=True, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:  # fmt: skip
        while child.poll() is None and len(list(tmp_path.glob("*/kernwright-*"))) < 2:
            time.sleep(0.02)
        started = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
        send(child.pid, number)
        assert child.communicate(timeout=60)[1].strip() == "proving ring-mldsa"
    assert child.returncode == 128 + number and list(tmp_path.iterdir()) == []
    assert len(started) == 2 and not any(Path("/proc", pid).exists() for pid in started)


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_no_worker_outlives_a_kill_in_explore(victim, tmp_path):
    def is_running(pid):
        with suppress(OSError):
            return ") Z " not in Path("/proc", pid, "stat").read_text()

    command = [sys.executable, "-m", "kernwright", "explore", "ring-mldsa", "--jobs", "2"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE) as child:
        while len(workers := Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()) < 2:
            time.sleep(0.05)
        time.sleep(0.5)
        os.kill(int(workers[0]) if victim == "worker" else child.pid, signal.SIGKILL)
        messages = child.communicate(timeout=60)[1].decode()  # it ends when the last worker has closed the pipe
    time.sleep(0.2)
    assert "Traceback" not in messages and not any(map(is_running, workers))
    assert victim == "parent" or (child.returncode == 2 and "was killed" in messages and not any(tmp_path.iterdir()))


def test_long_work_says_what_it_is_doing():
    program = """
import time
from kernwright import progress
progress._SECONDS_BETWEEN_LINES = 0.2
progress.show()
with progress.activity("checking mine"), progress.activity("ntt on m4"):
    time.sleep(1)
"""
    assert re.search(r"^checking mine, ntt on m4 \(\d s\)$", attempt(sys.executable, "-c", program).stderr, re.M)


def stuck_or_refused(item):
    if item == "refused":
        time.sleep(0.5)
        raise kernwright.InputError("refused")
    ctypes.CDLL(None).sleep(600)


def test_a_worker_that_is_stuck_in_native_code_is_not_awaited():
    start = time.monotonic()
    with pytest.raises(kernwright.InputError), in_order(stuck_or_refused, ["refused", "stuck"], 2) as results:
        list(results)
    assert time.monotonic() - start < 300
