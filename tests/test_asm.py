"""The assembler on a made-up instruction set: scheduling, allocation and spills keep what a program computes."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from kernwright.asm.allocate import RegisterFile, allocate
from kernwright.asm.ir import Function, Instr, Loop, Mem, Op, Phys, Reg, Timing, instructions
from kernwright.asm.schedule import Core, schedule

ALU, SLOW = Timing(1, ("a", "b")), Timing(4, ("a",))
LOAD, STORE = Op("load", "wl", SLOW, size=1), Op("store", "sr", ALU, size=1)
MIX, STIR, LATCH = Op("mix", "wrr", SLOW), Op("stir", "xr", ALU), Op("latch", "", ALU)


def cell(index, space="data"):
    return Mem(None, index, space=space, position=index)


def random_items(rng, values, length, depth=0):
    items, values = [], list(values)
    for _ in range(length):
        choice, fresh = rng.random(), Reg("r")
        if choice < 0.25 or len(values) < 2:
            items.append(Instr(LOAD, (fresh, cell(rng.randrange(6)))))
            values.append(fresh)
        elif choice < 0.6:
            items.append(Instr(MIX, (fresh, rng.choice(values), rng.choice(values))))
            values.append(fresh)
        elif choice < 0.75:
            items.append(Instr(STIR, (rng.choice(values), rng.choice(values))))
        elif choice < 0.95 or depth == 2:
            items.append(Instr(STORE, (cell(rng.randrange(6)), rng.choice(values))))
        else:
            items.append(Loop(random_items(rng, values, length // 2, depth + 1), [Instr(LATCH, ())], 3, "2"))
    return items


def execute(items):
    state = {cell(index): index for index in range(6)}

    def step(items):
        for item in items:
            if isinstance(item, Loop):
                for _ in range(item.trips):
                    step(item.body)
            elif item.op in (LOAD, STORE):
                state[item.operands[0]] = state[item.operands[1]]
            elif item.op is not LATCH:
                state[item.operands[0]] = hash((state[item.operands[-2]], state[item.operands[-1]]))

    step(items)
    return [state[cell(index)] for index in range(6)]


def register_file(count):
    return RegisterFile(
        {"r": range(count)},
        {"r": 1},
        spill=lambda place, at: Instr(STORE, (cell(at, "stack"), place)),
        reload=lambda place, at: Instr(LOAD, (place, cell(at, "stack"))),
        move=lambda to, source: Instr(LOAD, (to, source)),
    )


@settings(max_examples=150)
@given(st.integers(0, 1 << 32), st.integers(4, 12))
def test_random_programs(seed, registers):
    function = Function("f", [], random_items(random.Random(seed), [], 60))
    expected = execute(function.body)
    schedule(function, Core(issue_width=2, budget={"r": registers}))
    allocation = allocate(function, register_file(registers), [])
    assert execute(allocation.body) == expected
    assert allocation.used <= {Phys("r", number) for number in range(registers)}


def test_independent_chains_are_interleaved():
    body = []
    for index in range(2):
        loaded, mixed = Reg("r"), Reg("r")
        body += [
            Instr(LOAD, (loaded, cell(index))),
            Instr(MIX, (mixed, loaded, loaded)),
            Instr(STORE, (cell(index), mixed)),
        ]
    function = Function("f", [], body)
    schedule(function, Core(issue_width=2, budget={"r": 4}))
    assert [instr.op for instr, _ in instructions(function.body)] == [LOAD, LOAD, MIX, MIX, STORE, STORE]
