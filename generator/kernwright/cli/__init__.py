"""The command line: one thin module per command. Each imports the rest of the package only when it runs."""

import gc
import io
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from kernwright import progress
from kernwright.cli import bench, check, explain, explore, generate, primes, prove, sbox, specs
from kernwright.cli.output import report_error, say
from kernwright.errors import InputError, KernwrightError
from kernwright.version import VERSION

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("generate")(generate.generate)
app.command("check")(check.check)
app.command("prove")(prove.prove)
app.command("explain")(explain.explain)
app.command("bench")(bench.bench)
app.command("explore")(explore.explore)
app.command("sbox")(sbox.sbox)
app.command("primes")(primes.primes)
app.command("list")(specs.list_specs)
app.command("new")(specs.new)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kernwright {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Generates checked AVX2, AVX-512, NEON and Cortex-M4 assembly for cryptographic kernels from a short spec."""
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")


def main() -> None:
    # Kernwright does no linear algebra, and idle BLAS threads only cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # instructions are many, long-lived and free of cycles
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch files are cleaned up
    for name in (name for name in ("stdout", "stderr") if getattr(sys, name) is None):  # the caller closed it
        setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    progress.show()
    try:
        app(prog_name="kernwright")
    except KernwrightError as error:
        report_error(error)
    except OSError as error:
        report_error(InputError(f"{error}\n  Check the path, its permissions and the free space, and run again."))
    finally:
        gc.freeze()  # spares the interpreter a search of every object as it exits
