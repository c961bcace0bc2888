"""What users stored with a release still opens. `released/` holds a bundle as d3fb7ae wrote it."""

import pytest

import kernwright
from support import ROOT, files_in

# Its parameters fail to decrypt, so a new bundle of them needs `max_failure`.
BUNDLE = ROOT / "tests" / "released" / "lossy-kem"


def test_a_released_bundle_is_checked_and_proved():
    assert kernwright.check(BUNDLE, targets="c").targets[0].status == "passed"
    assert kernwright.prove(BUNDLE).passed


def test_its_spec_regenerates_it_in_place_after_the_upgrade_step(copy_of):
    bundle = copy_of(BUNDLE)
    with pytest.raises(kernwright.SpecError, match='max_failure = "2\\^0"'):
        kernwright.generate(bundle / "spec.toml", bundle.parent, targets="c")
    assert files_in(bundle) == files_in(BUNDLE)
    kernwright.generate(kernwright.load_spec(bundle / "spec.toml", {"max_failure": "2^0"}), bundle.parent, targets="c")
    assert kernwright.check(bundle).passed
