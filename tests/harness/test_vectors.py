"""`--vectors` runs every case that is for the spec, and says what became of the rest."""

import json
import random
import re

import pytest
from vector_forms import FORMS, SPECS, as_json

import kernwright
from kernwright.harness.check import check_bundle
from kernwright.harness.subject import Subject
from support import kernwright_cli, swept


@pytest.fixture
def bundle_for(generated):
    return lambda family: generated(SPECS[family][0], targets="c", **SPECS[family][1])


def saved(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


def with_one_wrong_byte(form, rng):
    values = rf"""(?m)(?:^|")(?:{form.expected})(?:": | = )("\w+"|\w+$|\[[^\]]+\])"""
    name, found = rng.choice([(name, x) for name, text in form.files.items() for x in re.finditer(values, text)])
    at = rng.choice([at for at in range(*found.span(1)) if found.string[at].isalnum()])
    digit = rng.choice([digit for digit in "123456789" if digit != found.string[at]])
    return form.files | {name: found.string[:at] + digit + found.string[at + 1 :]}


@pytest.mark.parametrize(("name", "changes"), [(name, 2) for name in FORMS] + [swept(name, 24) for name in FORMS])
def test_a_file_passes_and_no_wrong_byte_does(name, changes, bundle_for, tmp_path):
    form, rng, folder = FORMS[name], random.Random(name), tmp_path / "vectors"
    subject = Subject(bundle_for(form.family), tmp_path)  # built once for all the checks

    def report_on(path):
        subject.suite.add_vectors([path])
        return check_bundle(subject, ["c"], "quick")

    report = report_on(saved(folder, form.files))
    assert report.passed and report.vector_cases == form.cases
    saved(folder / "sound", form.files)
    for change in range(changes):
        path = saved(folder, with_one_wrong_byte(form, rng))
        try:
            assert not report_on(folder if change % 2 else path).passed
        except kernwright.InputError as error:
            assert "damaged" in str(error)


def first_case(name):
    document = json.loads(next(iter(FORMS[name].files.values())))
    return (document.get("cases") or document["keys"])[0]


CIPHER, KEM, HUFU = map(first_case, ("cipher json", "kem json", "hufu"))


@pytest.mark.parametrize(
    ("family", "text", "words"),
    [
        ("cipher", '{"cases": [{"key": "00"}], "Cases": [{"key": "01"}]}', "'Cases' twice"),
        ("cipher", as_json([CIPHER | {"iv": "00" * 8}]), "'iv' is not a field"),
        ("cipher", as_json([CIPHER, {"key": CIPHER["key"], "plaintext": "00" * 8}]), "`ciphertext` is missing"),
        ("cipher", as_json([CIPHER, CIPHER | {"key": "00"}]), "its key has 1 bytes"),
        ("cipher", as_json([CIPHER, "00"]), "not a case"),
        ("cipher", as_json([CIPHER | {"ciphertext": "00" * 8, "more": [CIPHER]}]), "not inside each other"),
        ("cipher", as_json([CIPHER | {"ciphertext": "0g"}]), "is not hex bytes"),
        ("cipher", FORMS["cipher rsp"].files["a.txt"] + "0123\n", "is not `name = value`"),
        ("kem", as_json([{k: v for k, v in KEM.items() if k != "sk"} | {"secret_key": KEM["sk"]}]), "'secret_key'"),
        ("kem", as_json([{"keygen_coins": KEM["keygen_coins"]}]), "nothing to check"),
        ("kem", as_json([{"pk": KEM["pk"], "ct": KEM["ct"], "ss": KEM["ss"]}]), "cannot be checked"),
        ("hufu", as_json([{"seed": HUFU["key_seed"], "pk_sha256": HUFU["pk_sha256"]}]), "`key_seed` is missing"),
        ("hufu", as_json([HUFU | {"xof": "shake"}]), "neither SHAKE256 nor AES256"),
        ("keccak", "Len = 8\nMsg = 00\nOutput = 00\n", "nothing says which hash"),
        ("keccak", f"Len = 16\nMsg = 00\nMD = {'00' * 32}\n", "has 8 bits, and not 16"),
    ],
    ids=lambda value: value[:24],
)
def test_a_case_of_ours_that_is_not_understood_is_an_error_even_in_a_folder(family, text, words, bundle_for, tmp_path):
    sound = next(form for form in FORMS.values() if form.family == family)
    saved(tmp_path, sound.files | {"other.dat": text})
    with pytest.raises(kernwright.InputError, match=re.escape(words)):
        kernwright.check(bundle_for(family), vectors=[tmp_path])


def test_the_report_accounts_for_every_file(bundle_for, tmp_path):
    files = {
        "ours.json": as_json([CIPHER | {"comment": "the first"}]),
        "titled.json": as_json({"scheme": "GIFT-64", "cases": [CIPHER, CIPHER]}),
        "wider.json": as_json([CIPHER | {"key": "00" * 16}]),
        "README.md": '# Notes\n```json\n{"cases": []}\n```\nThat is the form.',
    }
    saved(tmp_path, files)
    (report,) = json.loads(kernwright_cli("check", bundle_for("cipher"), "--vectors", tmp_path, "--json").stdout)[
        "bundles"
    ]
    readme, ours, titled, wider = report["vector_files"]
    assert [(each["cases_run"], each["cases_left_out"]) for each in (ours, titled, wider)] == [(1, 0), (0, 2), (0, 1)]
    assert [*readme["left_out"], *titled["left_out"]] == ["it holds no test vectors", "for GIFT-64"]
    assert "16 bytes" in str(wider["left_out"]) and list(ours["fields_not_checked"]) == ["comment"]


def test_a_renamed_copy_of_a_shipped_spec_takes_its_files(generated, tmp_path):
    case = {"input": "00" * 128, "output": [1] * 256}
    saved(tmp_path, {"a.json": as_json({"sampler": "mlkem-cbd-eta2", "cases": [case]})})
    assert not kernwright.check(generated("mlkem-cbd-eta2", targets="c", name="mine"), vectors=[tmp_path]).passed


def test_json_as_it_is_pasted(bundle_for, tmp_path):
    text = (
        as_json({"source": "https://a/b #1, }", "cases": [CIPHER]})
        .replace("\n }", ",\n } // one")
        .replace('"key"', '/* k */ "key"')
    )
    (tmp_path / "a.txt").write_text(f"```json\n// mine\n{text}\n```\n", "utf-16", newline="\r\n")
    assert kernwright.check(bundle_for("cipher"), vectors=[tmp_path]).vector_cases == 1
