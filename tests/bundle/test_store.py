"""A bundle is replaced whole or not at all, and never over a user's work."""

import errno
import multiprocessing
import os
import signal

import pytest

from kernwright import InputError
from kernwright.bundle import store
from kernwright.bundle.store import store_bundles
from support import files_in

SMALL = {"q": 97, "n": 64, "compress": 3, "rank": 2}


@pytest.fixture
def old(generated):
    return files_in(generated("ring-mlkem", **SMALL))


@pytest.fixture
def new(generated):
    return files_in(generated("ring-mlkem", targets="c", **SMALL | {"rank": 1}))


@pytest.fixture
def folder(tmp_path, old):
    store_bundles(tmp_path, {"b": old}, force=False)
    return tmp_path / "b"


def replace(folder, files, force=False):
    store_bundles(folder.parent, {folder.name: files}, force)


def test_replacing_drops_our_old_files_and_keeps_the_users(folder, new):
    (folder / "notes.txt").write_bytes(b"mine")
    for force in (False, True):
        replace(folder, new, force)
        assert files_in(folder) == new | {"notes.txt": b"mine"}
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["ring_mlkem.h", "ring_mlkem_m4.S", "manifest.json", "spec.toml"])
def test_an_edited_file_needs_force(folder, new, name):
    (folder / name).write_text((folder / name).read_text().replace("MIT-0", "mine"))
    before = files_in(folder)
    with pytest.raises(InputError, match=rf"(?s){name}.*--force"):
        replace(folder, new)
    assert files_in(folder) == before
    replace(folder, new, force=True)
    assert files_in(folder) == new


def test_line_endings_changed_by_git_are_no_edit(folder, old, new):
    for name, content in old.items():
        (folder / name).write_bytes(content.replace(b"\n", b"\r\n"))
    replace(folder, new)
    assert files_in(folder) == new


def test_a_strangers_folder_is_refused(tmp_path, new):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "Makefile").write_bytes(b"mine")
    with pytest.raises(InputError, match="Makefile"):
        store_bundles(tmp_path, {"a": new, "b": new}, force=False)
    assert files_in(tmp_path) == {"b/Makefile": b"mine"}


def test_links_are_not_followed_out_of_the_bundle(folder, new):
    outside = folder.parent / "outside"
    (folder / "selftest").rename(outside)
    (folder / "selftest").symlink_to(outside)
    before = files_in(outside)
    replace(folder, new, force=True)
    assert files_in(outside) == before and files_in(folder) == new


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_full_disk_or_an_interrupt_leaves_the_old_bundle(folder, old, new, monkeypatch, error, raised):
    budget = [error, None, None]

    def fsync(_):
        if failure := budget.pop():
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        replace(folder, new)
    assert files_in(folder) == old and list(folder.parent.iterdir()) == [folder]


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_a_killed_run_leaves_the_old_bundle_and_the_next_cleans_up(folder, old, new):
    def killed():
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        replace(folder, new)

    assert in_processes(killed) == [-signal.SIGKILL]
    assert files_in(folder) == old
    replace(folder, new)
    assert files_in(folder) == new and list(folder.parent.iterdir()) == [folder]


def test_without_an_atomic_exchange(folder, new, monkeypatch):
    monkeypatch.setattr(store, "_exchange", lambda *_: False)
    replace(folder, new)
    assert files_in(folder) == new and list(folder.parent.iterdir()) == [folder]


def test_two_runs_at_once(folder, old, new):
    def writer(files):
        return lambda: [replace(folder, files) for _ in range(15)]

    assert in_processes(writer(old), writer(new)) == [0, 0]
    assert files_in(folder) in (old, new)
