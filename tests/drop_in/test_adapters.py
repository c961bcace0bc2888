"""What PQClean, pqm4 and liboqs demand of a KEM, with small stand-ins for their trees."""

import re

import pytest

from drop_in.project import M4
from support import attempt, need, run

NAMESPACE = "PQCLEAN_MLKEM768_KERNWRIGHT"
RANDOMBYTES = "#include <stddef.h>\n#include <stdint.h>\nint randombytes(uint8_t *out, size_t len);\n"
EXCHANGE = """#include <string.h>
static uint8_t pk[1184], sk[2400], ct[1088], sent[32], received[32], again[2400], coins[64];
static void fill(uint8_t *out, size_t len) { memset(out, 7, len); }
int main(void) {
    fill(coins, 64);
    return NAME(keypair)(pk, sk) || NAME(enc)(ct, sent, pk) || NAME(dec)(received, ct, sk) || memcmp(sent, received, 32)
        || MORE;
}
"""


@pytest.fixture
def tree(tmp_path):
    for folder in ("crypto_kem", "common", "oqs"):
        (tmp_path / "a tree" / folder).mkdir(parents=True)
    (tmp_path / "a tree" / "common" / "randombytes.h").write_text(RANDOMBYTES)
    return tmp_path / "a tree"


def test_pqclean(generated, tree):
    need("cc")
    install = "make", "-C", generated("ml-kem-768"), "pqclean", f"TREE={tree}"
    assert "LEVEL=1 to 5" in attempt(*install).stderr and not any((tree / "crypto_kem").iterdir())
    run(*install, "LEVEL=3")
    scheme = tree / "crypto_kem" / "ml-kem-768"
    meta = dict(re.findall(r'(?m)^([\w-]+): "?(.*?)"?$', (scheme / "META.yml").read_text()))
    assert (meta["name"], meta["claimed-nist-level"], meta["length-ciphertext"]) == ("ML-KEM-768", "3", "1088")
    assert meta["nistkat-sha256"].startswith("5352539586b6c3df") and (scheme / "kernwright" / "LICENSE").exists()
    run("make", "-C", scheme / "kernwright")
    library = scheme / "kernwright" / "libml-kem-768_kernwright.a"
    defined = re.findall(r" [A-Z] (\S+)", run("nm", "-g", "--defined-only", library))
    assert len(defined) > 50 and [name for name in defined if not name.startswith(NAMESPACE)] == []
    source = "int randombytes(uint8_t *out, size_t len) { fill(out, len); return 0; }"
    (tree / "main.c").write_text(f'#include "api.h"\n{EXCHANGE}{source}')
    names = f"-DNAME(name)={NAMESPACE}_crypto_kem_##name", "-DMORE=0"
    run("gcc", *names, "-I", scheme / "kernwright", tree / "main.c", library, "-o", tree / "program")
    run(tree / "program")


def test_pqclean_keeps_a_scheme_that_it_has(generated, tree):
    need("awk")
    (meta := tree / "crypto_kem" / "ml-kem-768" / "META.yml").parent.mkdir()
    meta.write_text("implementations:\n  - name: clean\ntype: kem\n")
    for _ in range(2):
        run("make", "-C", generated("ml-kem-768"), "pqclean", f"TREE={tree}")
    assert re.fullmatch(
        "implementations:\n  - name: kernwright\n    version: .*\n  - name: clean\ntype: kem\n", meta.read_text()
    )


def test_pqm4_compiles_every_file_of_the_folder(generated, tree):
    need(M4[0])
    assert "TREE must name" in attempt("make", "-C", generated("ml-kem-768"), "pqm4").stderr
    run("make", "-C", generated("ml-kem-768"), "pqm4", f"TREE={tree}")
    folder = tree / "crypto_kem" / "ml-kem-768" / "kernwright"
    flags = "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-I", tree / "common"
    run(*M4, *flags, "-r", "-nostdlib", *folder.glob("*.[cS]"), "-o", tree / "scheme.o")
    assert {"crypto_kem_dec", "ml_kem_768_decaps_m4"} <= set(run("arm-none-eabi-nm", tree / "scheme.o").split())


def test_liboqs(generated, tree):
    bundle = generated("ml-kem-768")
    (tree / "oqs" / "rand.h").write_text(RANDOMBYTES.replace("int randombytes", "void OQS_randombytes"))
    more = (
        "NAME(keypair_derand)(pk, again, coins) || memcmp(sk, again, 2400) || NAME(enc_derand)(ct, received, pk, coins)"
    )
    more += " || memcmp(sent, received, 32) || (memset(pk, 255, 9), NAME(enc)(ct, sent, pk)) != -1"
    source = "void OQS_randombytes(uint8_t *out, size_t len) { fill(out, len); }"
    (tree / "main.c").write_text(f'#include "adapters/liboqs.c"\n{EXCHANGE}{source}')
    names = "-DML_KEM_768_OQS_PREFIX=MINE", "-DNAME(name)=MINE_##name", f"-DMORE={more}"
    run("gcc", *names, "-I", tree, "-I", bundle, tree / "main.c", *bundle.glob("*.[cS]"), "-o", tree / "program")
    run(tree / "program")
