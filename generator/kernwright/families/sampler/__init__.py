"""The lattice samplers, from four primitives: slicing, Hamming weight, comparison, and shift-and-add."""

from kernwright.families.sampler.spec import SamplerSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=SamplerSpec,
    headline="sample",
    plan=_own("build.module:plan_sampler"),
    build=_own("build.module:build_sampler"),
    link=_own("build.module:link_sampler"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:sampler_answers"),
    suite=_own("check.suite:SamplerSuite"),
    summary=_own("build.distribution:summary"),
    normal_keys=_own("model.reading:sampler_keys"),
    claims=_own("check.claims:SamplerClaims"),
    proved="It covers the assembly kernel for all inputs. Any C that feeds that kernel is only tested.",
    builders_keys=frozenset({"coeff_bits"}),
    has_distribution=True,
)
