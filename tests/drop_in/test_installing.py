"""A bundle installs, and a stranger's project finds it: by CMake, by pkg-config and by Cargo."""

import os
import shutil

import pytest

from support import attempt, need, run

KEM = {"name": "kem", "rank": 1, "max_failure": "2^-8"}
MAIN = """#include <stdio.h>
#include <kem.h>
int main(void) {
    uint8_t pk[KEM_PUBLICKEYBYTES], sk[KEM_SECRETKEYBYTES], coins[KEM_KEYPAIR_COIN_BYTES] = {0};
#ifdef KEM_PORTABLE
    puts(kem_target());
#endif
    return kem_keypair_derand(pk, sk, coins) || kem_check_public_key(pk);
}
"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(kem REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE kem::kem)
"""
RUST = """
fn rng(out: &mut [u8]) -> bool {
    out.iter_mut().enumerate().for_each(|(at, byte)| *byte = (at * 7 + 1) as u8);
    true
}

fn main() -> Result<(), kem::Error> {
    let (mut pk, mut sk) = ([0; kem::PUBLICKEYBYTES], [0; kem::SECRETKEYBYTES]);
    let (mut ct, mut sent, mut received) = ([0; kem::CIPHERTEXTBYTES], [0; kem::BYTES], [1; kem::BYTES]);
    assert_eq!(kem::keypair(&mut pk, &mut sk, |_: &mut [u8]| false), Err(kem::Error::Random));
    kem::keypair(&mut pk, &mut sk, rng)?;
    kem::encaps_expanded(&mut ct, &mut sent, &kem::expand_public_key(&pk)?, rng)?;
    kem::decaps_expanded(&mut received, &ct, &kem::expand_secret_key(&sk)?)?;
    assert_eq!(sent, received);
    assert_eq!(kem::check_public_key(&[255; kem::PUBLICKEYBYTES]), Err(kem::Error::Key));

    let (mut pk, mut sk) = ([0; signer::PUBLICKEYBYTES], [0; signer::SECRETKEYBYTES]);
    let mut work = vec![signer::Block::ZERO; signer::KEYPAIR_WORK_BYTES / 64 + 1];
    let (mut sm, mut m, mut state) = ([0; signer::BYTES + 5], [0; signer::BYTES + 5], 1u64);
    let mut mixed = |out: &mut [u8]| out.iter_mut().all(|byte| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        *byte = (state >> 56) as u8;
        true
    });
    signer::keypair(&mut pk, &mut sk, &mut mixed, &mut work).unwrap();
    let perturbation = signer::sign_offline(&sk, &mut mixed, &mut work).unwrap();
    let length = signer::sign_online(&mut sm, b"hello", &sk, perturbation, &mut work).unwrap();
    assert_eq!(signer::open(&mut m, &sm[..length], &pk, &mut work), Ok(5));
    assert_eq!(&m[..5], b"hello");

    #[repr(align(64))]
    struct Poly([ring::raw::ring_coeff; ring::N]);
    let mut a = Poly([-1; ring::N]);
    unsafe { ring::raw::ring_reduce(a.0.as_mut_ptr()) };
    assert_eq!(a.0[7] as i64, ring::Q - 1);
    let (mut pk, mut sk) = ([0; mldsa::PUBLICKEYBYTES], [0; mldsa::SECRETKEYBYTES]);
    let (mut sig, mut mu) = ([0; mldsa::BYTES], [0; mldsa::MU_BYTES]);
    let mut work = vec![mldsa::Block::ZERO; mldsa::SIGN_WORK_BYTES / 64];
    mldsa::keypair_derand(&mut pk, &mut sk, &[7; 32], &mut work).unwrap();
    let mut state = mldsa::message_begin(b"context", &pk).unwrap();
    mldsa::message_add(&mut state, b"two ").unwrap();
    mldsa::message_add(&mut state, b"pieces").unwrap();
    mldsa::message_digest(&mut mu, &state).unwrap();
    mldsa::sign_mu(&mut sig, &mu, &[0; 32], &sk, &mut work).unwrap();
    assert_eq!(mldsa::verify(&sig, b"two pieces", b"context", &pk, &mut work), Ok(()));
    assert_eq!(mldsa::verify(&sig, b"two pieces", b"", &pk, &mut work), Err(mldsa::Error::Signature));
    println!("{}", kem::target());
    Ok(())
}
"""


@pytest.fixture
def bundle(generated, tmp_path):
    (tmp_path / "main.c").write_text(MAIN)
    return shutil.copytree(generated("ml-kem-512", targets="avx2", **KEM), tmp_path / "kem")


def through_pkg_config(folder, prefix):
    need("pkg-config")
    places = os.pathsep.join(str(path.parent) for path in prefix.rglob("*.pc"))
    flags = run("env", f"PKG_CONFIG_PATH={places}", "pkg-config", "--cflags", "--libs", "kem").split()
    run("gcc", folder / "main.c", *flags, "-o", folder / "program")
    return run(folder / "program")


@pytest.mark.parametrize(("option", "printed"), [("OFF", ""), ("ON", "c\n")])
def test_cmake_installs_for_find_package_and_pkg_config(option, printed, bundle, tmp_path):
    run("cmake", "-S", bundle, "-B", tmp_path / "build", f"-DKEM_PORTABLE={option}")
    run("cmake", "--build", tmp_path / "build", "--target", "kem")
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "staged")
    shutil.rmtree(bundle)
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    (tmp_path / "CMakeLists.txt").write_text(CMAKE)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "consumer", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "consumer")
    assert run(tmp_path / "consumer" / "consumer") == printed == through_pkg_config(tmp_path, prefix)


def test_make_installs(bundle, tmp_path):
    need("cc")
    run("make", "-C", bundle, "install", "CFLAGS=-DKEM_PORTABLE", f"DESTDIR={tmp_path}", "PREFIX=/staged")
    assert through_pkg_config(tmp_path, tmp_path / "staged") == "c\n"


def test_the_crates_build_and_run(bundle, generated, tmp_path):
    others = {
        "signer": generated("hufu-1", targets="c", name="signer", m=16, n=32),
        "mldsa": generated("ml-dsa-44", targets="c", name="mldsa", k=2, l=2),
        "ring": generated("ring-mlkem", targets="c", name="ring", n=64, compress=4),
        "cipher": generated("gift-64", targets="c", name="cipher", rounds=2),
        "hashes": generated("keccak", targets="c", name="hashes"),
    }
    for name, folder in others.items():
        shutil.copytree(folder, tmp_path / name)
    crates = "".join(f'{name} = {{ path = "{name}/rust" }}\n' for name in ("kem", *others))
    package = '[package]\nname = "consumer"\nversion = "0.0.0"\nedition = "2021"\n'
    (tmp_path / "Cargo.toml").write_text(
        f'{package}[[bin]]\nname = "consumer"\npath = "main.rs"\n[dependencies]\n{crates}'
    )
    (tmp_path / "main.rs").write_text(RUST)
    done = attempt("cargo", "run", "--quiet", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout in ("avx2\n", "c\n")
