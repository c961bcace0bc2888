"""Commands, flags, exit statuses and JSON."""

import json
import re
import resource
import signal
import sys

import pytest

import kernwright
from kernwright.cli import main
from kernwright.family import kinds
from kernwright.harness import host
from support import ROOT, attempt, files_in, kernwright_cli, run

SMALL = ("ring-mlkem", "--set", "q=97", "--set", "n=64", "--set", "compress=3")


def document(*arguments, **options):
    done = kernwright_cli(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_generate_then_check_the_folder(tmp_path):
    (bundle,) = document("generate", *SMALL, "--target", "Cortex-M4", cwd=tmp_path)["bundles"]
    assert bundle["targets"] == ["c", "m4"] and (tmp_path / "generated/ring-mlkem/ring_mlkem_m4.S").exists()
    report = document("check", "generated", cwd=tmp_path)
    assert report["passed"] and report["bundles"][0]["targets"]["m4"]["status"] == "passed"


@pytest.mark.parametrize("kind", kinds())
def test_the_starter_spec_generates(tmp_path, kind):
    (tmp_path / "mine.toml").write_text(kernwright_cli("new", kind).stdout)
    bundle = kernwright.generate(tmp_path / "mine.toml", tmp_path, targets=None if kind == "accelerator" else "c")
    assert (bundle.path / ("rtl/mine.v" if kind == "accelerator" else "mine.h")).exists()


def test_new_prints_a_shipped_spec(tmp_path):
    (tmp_path / "mine.toml").write_text(kernwright_cli("new", "ML_KEM_768").stdout)
    assert kernwright.load_spec(tmp_path / "mine.toml").rank == 3


def test_the_summary_fits_a_screen_and_keeps_to_the_named_target():
    lines = kernwright_cli("explain", *SMALL, "--target", "m4").stdout.splitlines()
    rows = [line.split()[0] for line in lines if "stack bytes" in line or "modelled cycles" in line]
    assert len(lines) <= 24 and rows == ["m4", "m4"] and any(line.startswith("Flash") for line in lines)


def test_a_brief_check_gives_totals():
    (line,) = kernwright_cli("check", *SMALL, "--target", "m4", "--brief").stdout.splitlines()
    assert line.startswith("1 of 1 bundles passed")


def test_list():
    assert "ring-hawk" in kernwright_cli("list").stdout
    assert [spec["name"] for spec in document("list")["specs"]] == list(kernwright.list_specs())


def test_the_summary_gives_the_work_area_that_the_header_asks_for(generated):
    printed = kernwright_cli("explain", "ml-dsa-44", "--set", "k=1", "--set", "l=1", "--target", "m4").stdout
    sizes = next(line for line in printed.splitlines() if "work area bytes" in line).split()[-3:]
    header = (generated("ml-dsa-44", "m4", k=1, l=1) / "ml_dsa_44.h").read_text()
    for area, size in zip(("KEYPAIR", "SIGN", "OPEN"), sizes, strict=True):
        assert int(size) == min(map(int, re.findall(rf"#define ML_DSA_44_{area}_WORK_BYTES (\d+)", header)))


def test_another_cortex_m_is_pointed_to_m4():
    assert "Take m4." in kernwright_cli("generate", "keccak", "--target", "cortex-m33").stderr


def test_a_proof_of_nothing_says_so():
    assert "Nothing of mlkem-cbd-eta2 was proved" in kernwright_cli("prove", "mlkem-cbd-eta2", "--target", "c").stderr


def test_explain():
    assert "Barrett" in kernwright_cli("explain", *SMALL, "--target", "neon", "--detail").stdout
    assert document("explain", *SMALL, "--target", "c")["base_degree"] == 4


@pytest.mark.skipif(not host.runs_natively("avx2"), reason="needs an x86-64 Linux host with AVX2")
def test_bench_beside_a_peer(tmp_path):
    (tmp_path / "peer.c").write_text("void theirs(short *a) { for (int i = 0; i < 64; i++) a[i] ^= 1; }")
    run("gcc", "-shared", "-fPIC", "peer.c", "-o", "libpeer.so", cwd=tmp_path)
    (tmp_path / "peer.toml").write_text('library = "libpeer.so"\n[functions]\nntt = "theirs"\n')
    (report,) = document("bench", *SMALL, "--target", "AVX2", "--peer", tmp_path / "peer.toml")["bundles"]
    assert report["native"]["ntt"].keys() == {"c", "avx2", "dispatched", "peer"} and list(report["ratio_to_peer"]) == [
        "ntt"
    ]
    (tmp_path / "peer.toml").write_text('library = "libpeer.so"\n[functions]\nnt = "theirs"\n')
    done = kernwright_cli("bench", *SMALL, "--target", "c", "--peer", tmp_path / "peer.toml")
    assert done.returncode == 2 and "peer.toml:3" in done.stderr and "`ntt`" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["generate", "ring-mlkme"], "Did you mean `ring-mlkem`"),
        (["generate", "ring-mlkem", "--target", "neno"], "Did you mean `neon`"),
        (["generate", "ring-mlkem", "--set", "q"], "KEY=VALUE"),
        (["generate", "ring-mlkem", "--set", "layers=8"], "--set layers"),
        (["generate", "ring-mlkem", "--set", "q=17"], "give `compress` with --set too"),
        (["generate", *SMALL, "ring-mlkem", "--target", "c"], "its own `name`"),
        (["new", "rings"], "Did you mean `ring`"),
    ],
)
def test_bad_input_exits_2(tmp_path, arguments, words):
    done = kernwright_cli(*arguments, "--json", cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr and words in json.loads(done.stdout)["error"]["message"]
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_key_is_not_to_be_given_with_set(tmp_path):
    (tmp_path / "mine.toml").write_text('kind = "ring"\nq = 3329\nn = 256\ncompres = 4\n')
    done = kernwright_cli("generate", "mine.toml", "--set", "n=128", cwd=tmp_path)
    assert "Did you mean `compress`" in done.stderr and "--set" not in done.stderr


def test_a_host_that_is_no_x86_checks_its_code_and_cannot_time_it(monkeypatch, capsys):
    monkeypatch.setattr(host, "host_cpu", lambda: None)
    monkeypatch.setattr(host, "x86_launcher", lambda: None)
    for command, status, words in (("check", 0, "x86_64 emulated"), ("bench", 3, "not run")):
        monkeypatch.setattr(sys, "argv", ["kernwright", command, *SMALL, "--target", "avx2,avx512"])
        with pytest.raises(SystemExit) as caught:
            main()
        printed = capsys.readouterr().out
        assert caught.value.code == status and words in printed and "native" not in printed


def test_help_loads_nothing_heavy():
    code = "import sys, kernwright.cli; print([m for m in ('numpy', 'pydantic', 'jinja2', 'z3') if m in sys.modules])"
    assert run(sys.executable, "-c", code) == "[]\n"


def test_every_public_name_exists():
    assert all(getattr(kernwright, name) for name in kernwright.__all__)


@pytest.mark.parametrize("name", re.search("COMMITTED = (.*)", (ROOT / "Makefile").read_text())[1].split())
def test_committed_bundle_is_current(name, generated):
    """These bytes were made on another machine, so this is also the test of reproducibility across machines."""
    assert files_in(ROOT / "generated" / name) == files_in(generated(name)), "run `make generated`"


PEERS = """
void nothing(void) {}
void add_up(short *r, const short *a, const short *b) { for (int i = 0; i < 64; i++) r[i] = (a[i] + b[i]) % 3329; }
void by_pointers(short **r) { r[0][0] = r[1][0]; }
"""


@pytest.mark.skipif(not host.host_cpu(), reason="needs a host that can time code")
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ('add = "add_up"', 0, "Outputs of add: equal"),
        ('sub = "add_up"', 2, "add_up does not do what sub does: its r[0] is"),
        ('sub = { symbol = "add_up", compare = false }', 0, "not compared, as the peer file asks"),
        ('ntt = "nothing"', 2, "it writes nothing to `a`"),
        ('ntt = "by_pointers"', 2, "by_pointers crashed"),
    ],
)
def test_a_peer_must_do_the_same_work(line, status, words, generated, tmp_path):
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "libpeer.so", input=PEERS, cwd=tmp_path)
    (tmp_path / "peer.toml").write_text(f'library = "libpeer.so"\n[functions]\n{line}\n')
    done = kernwright_cli(
        "bench", generated("ring-mlkem", targets="c", n=64, compress=4), "--peer", tmp_path / "peer.toml"
    )
    assert done.returncode == status and words in done.stdout + done.stderr


def with_files_of_at_most(size):
    """To a program, that is a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_no_room_is_no_failed_check(generated):
    done = kernwright_cli("check", generated("mlkem-cbd-eta2"), preexec_fn=with_files_of_at_most(2000))
    assert done.returncode == 2 and "TMPDIR" in done.stderr


def test_no_room_leaves_the_old_report(tmp_path):
    (report := tmp_path / "report.html").write_text("the old one")
    program = (
        f"import pathlib, kernwright.cli.report_path as r; r.write_report(pathlib.Path({str(report)!r}), 'x' * 9999)"
    )
    assert attempt(sys.executable, "-c", program, preexec_fn=with_files_of_at_most(2000)).returncode
    assert report.read_text() == "the old one" and list(tmp_path.iterdir()) == [report]


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 0), ("2>&-", 0), (">/dev/full", 2)])
def test_output_that_goes_nowhere(redirection, status):
    done = attempt("sh", "-c", f'"$0" -m kernwright list {redirection}', sys.executable)
    assert done.returncode == status and "Traceback" not in done.stderr and "Exception" not in done.stderr
