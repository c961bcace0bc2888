"""Simulation finds each kind of damage to a core, quite apart from the digest that says that it was edited."""

import pytest
from cores import SMALL_MODES, core

import kernwright
from support import replace_in

REJECTION, _, BINOMIAL, CORRELATED, SORTED, TABLE = SMALL_MODES
DROPPED_REGISTER = r"  core_stage #\(.*\n(.*\n){5}.*in_data\((.*)\),\n(.*\n){3}.*out_data\((.*)\),\n.*\n  \);"
WIRES = r"  assign {out_valid, out_last, in_cancel} = {in_valid, in_last, out_cancel};\n  assign \4 = \2;"


@pytest.mark.parametrize(
    ("mode", "module", "pattern", "replacement", "check"),
    [
        (REJECTION, "comparator", "<= limit", "< limit", "result"),
        (REJECTION, "comparator", "'d3328", "'d3329", "result"),
        (TABLE, "cdt", "draw > rows", "draw >= rows", "result"),
        (SORTED, "sorter", r"\[32\*comparator\+:32\] <", "[32*comparator+:32] >", "result"),
        (CORRELATED, "correlator", r"is_negated = sum\[SUM_BITS-1\]", "is_negated = 1'b0", "result"),
        (REJECTION, "slicer", DROPPED_REGISTER, WIRES, "clocks"),
        (BINOMIAL, "stage", r"else if \(advance && in_valid\)", "else if (in_valid)", "result"),
        (BINOMIAL, "stage", r"if \(clear\) begin", "if (1'b0) begin", "zeroize"),
        (SORTED, "sorter", r"loads \|\| wipes", "loads", "zeroize"),
        (CORRELATED, "wiper", "is_sweeping <= 1'b1", "is_sweeping <= rst_n", "zeroize"),
        (BINOMIAL, "gearbox", r"if \(clear \|\| job_done\) round", "if (job_done) round", "unknown value"),
        (BINOMIAL, "gearbox", r"s_enough \|\| \(wants_beat", "s_enough || (s_axis_tvalid && wants_beat", "protocol"),
        (CORRELATED, "correlator", "ADD: state", "ADD: if (!row_sum[0]) state", "constant time"),
        (BINOMIAL, "slicer", r"    fields = .*\n", "    if (in_valid) fields = 0;\n", "build"),
    ],
)
def test_damage_is_found(mode, module, pattern, replacement, check, tmp_path):
    bundle = kernwright.generate(core([mode]), tmp_path).path
    replace_in(bundle / "rtl" / f"core_{module}.v", pattern, replacement)
    assert {check, "edited"} <= {failure.check for failure in kernwright.check(bundle).failures}


def test_a_stall_on_an_accepted_value_is_found(tmp_path):
    """The results stay right, and only the two look-alikes can tell."""
    bundle = kernwright.generate(core([REJECTION]), tmp_path).path
    pause = "reg pauses;\n  always @(posedge clk) pauses <= !clear && m_axis_tvalid && m_axis_tdata[0];"
    replace_in(bundle / "rtl" / "core.v", "wire advance;", f"wire advance;\n  {pause}")
    replace_in(bundle / "rtl" / "core.v", r"\.wiping\(wiping\)", ".wiping(wiping || pauses)")
    assert "constant time" in {failure.check for failure in kernwright.check(bundle).failures}


def test_a_new_comment_is_no_damage(tmp_path):
    bundle = kernwright.generate(core([BINOMIAL]), tmp_path).path
    replace_in(bundle / "rtl" / "core_placer.v", "// the job has all", "// the job's got all")
    assert kernwright.check(bundle).passed
