"""The smallest family: it adds a constant to words. A real one keeps its builder and its model in separate folders."""

import numpy as np

from kernwright.bundle.module import Module
from kernwright.contracts import Contract, buffer
from kernwright.family import Family
from kernwright.harness.suite import Suite, Trial, differences, pattern_bytes
from kernwright.library.translation_unit import TranslationUnit
from kernwright.spec.models import Number, Spec

WORDS = 64
BUFFERS = [buffer(name, 4 * WORDS, access, "unsigned", item_bytes=4) for name, access in (("r", "out"), ("a", "in"))]
BUMP = Contract(name="bump", summary="r = a + addend, word by word.", parameters=tuple(BUFFERS))


class ToySpec(Spec):
    family = "toy"

    addend: Number


def build(spec, target):
    def bump(k):
        r, a, t = k.pointers["r"], k.pointers["a"], k.shape.words
        with k.repeat(WORDS // t.lanes, {r: t.bytes, a: t.bytes}):
            k.store(k.load(a, 0, t) + spec.addend, r, 0)

    unit = TranslationUnit(spec.prefix, target)
    unit.add(BUMP, bump)
    return unit.code({})


class ToySuite(Suite):
    buffer_bytes = 4 * WORDS

    def __init__(self, manifest, spec):
        super().__init__(manifest)
        self._addend, self._rng = spec.addend, np.random.default_rng(0)

    def trials(self, caller, target, contract, depth):
        given = self.workload(target, contract)
        wanted = (np.frombuffer(given["a"], "<u4") + self._addend).tobytes()
        yield Trial("random", given, lambda outcome: differences("r", outcome.outputs["r"], wanted))

    def look_alikes(self, target, contract, patterns):
        return ({"a": pattern_bytes(self._rng, pattern, 4 * WORDS)} for pattern in patterns)

    def workload(self, target, contract):
        return next(self.look_alikes(target, contract, ["random"]))


FAMILY = Family(
    spec=ToySpec,
    headline="bump",
    plan=lambda spec: spec,
    build=build,
    link=lambda spec, code: Module(spec, f"Adds {spec.addend}", [BUMP], [], code),
    explanation=lambda choices: ["There is nothing to choose."],
    answers=lambda spec: {"last": spec.addend},
    suite=ToySuite,
)
