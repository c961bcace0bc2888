"""rANS with any table on every target."""

import pytest

import kernwright
from support import assert_passes, findings, replace_in, swept


@pytest.mark.parametrize(
    ("frequencies", "streams"),
    [
        (None, 1),
        swept(None, 32),
        ([1], 8),
        ([65535, 0, 1], 1),
        ([256] * 256, 16),
        ([1] * 255 + [32768 - 255], 8),
    ],
    ids=["shipped", "32 streams", "one symbol", "a rare symbol", "every byte", "many rare symbols"],
)
def test_tables(frequencies, streams):
    keys = {"streams": streams} | ({"frequencies": frequencies} if frequencies else {})
    assert_passes(kernwright.load_spec("rans-hufu", keys))


def test_a_decoder_that_allows_spare_bytes_is_found(generated, copy_of):
    bundle = copy_of(generated("rans-hufu", targets="m4"))
    replace_in(bundle / "rans_hufu.c", r" \|\| len != 0", "", count=0)
    assert [(failure.function, failure.check) for failure in findings(bundle, "m4")] == [("decode", "result")]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"frequencies": [5, 2]}, "Raising the largest to 6"),
        ({"frequencies": [9, -1]}, "symbol 1"),
        ({"frequencies": [1] * 512}, "at most 256"),
        ({"streams": 12}, "nearest is 8"),
    ],
)
def test_refused(keys, words):
    with pytest.raises(kernwright.SpecError, match=words):
        kernwright.explain(kernwright.load_spec("rans-hufu", keys), targets="c")
