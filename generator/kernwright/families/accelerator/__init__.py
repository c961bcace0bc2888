"""A hardware sampler whose modes share one parallel datapath, after Bie et al."""

from kernwright.families.accelerator.spec import LANE_COUNTS, AcceleratorSpec
from kernwright.family import HardwareFamily, deferred

_own = deferred(__name__)

FAMILY = HardwareFamily(
    spec=AcceleratorSpec,
    plan=_own("build.core:Core"),
    examples=_own("model.examples:testbench_vectors"),
    files=_own("build.files:core_files"),
    facts=_own("build.files:core_facts"),
    check=_own("check.suite:check_core"),
    measure=_own("check.timing:measure_modes"),
    sweep={"lanes": LANE_COUNTS},
)
