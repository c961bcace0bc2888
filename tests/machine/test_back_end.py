"""The assembler on a made-up instruction set: scheduling, allocation and spills keep what a program computes."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernwright.machine.allocate import RegisterFile, allocate
from kernwright.machine.cores import Core, Timing
from kernwright.machine.ir import Function, Instr, Loop, Mem, Op, Phys, Reg, instructions
from kernwright.machine.pair import Pairing, pair_stores
from kernwright.machine.schedule import Policy, schedule
from kernwright.machine.stalls import with_fewer_stalls
from kernwright.machine.tables import TablePool

ALU, SLOW = Timing(1, ("a", "b")), Timing(4, ("a",))
TIMINGS = {"alu": ALU, "slow": SLOW, "load": SLOW, "store": ALU}
SINGLE, DUAL = Core("single", 1, TIMINGS), Core("dual", 2, TIMINGS)
SERIAL = Core("serial", 1, TIMINGS, pipelines_loads=True)
LOAD, STORE = Op("load", "wl", "load", size=1), Op("store", "sr", "store", size=1)
MIX, STIR, LATCH = Op("mix", "wrr", "slow"), Op("stir", "xr", "alu"), Op("latch", "", "alu")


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
@given(st.integers(0, 1 << 32), st.integers(4, 12), st.booleans(), st.sampled_from([DUAL, SERIAL]))
def test_random_programs(seed, registers, has_long_chains, core):
    function = Function("f", [], random_items(random.Random(seed), [], 60), has_long_chains=has_long_chains)
    expected = execute(function.body)
    schedule(function, Policy(core, {"r": registers}, chain_urgency=10, chain_slack=1))
    allocation = allocate(function, register_file(registers), [])
    assert execute(allocation.body) == expected
    assert execute(with_fewer_stalls(allocation.body, DUAL)) == expected
    assert allocation.used <= {Phys("r", number) for number in range(registers)}


def test_a_reload_moves_up_to_where_its_slot_and_its_register_allow():
    a, b, c, sp = (Phys("r", number) for number in range(4))
    spill, reload = Instr(STORE, (Mem(sp, 8), a)), Instr(LOAD, (a, Mem(sp, 8)))
    last_use, others = Instr(STIR, (b, a)), [Instr(STIR, (c, c)) for _ in range(4)]
    order = with_fewer_stalls([spill, last_use, *others, reload, Instr(STIR, (c, a))], DUAL)
    assert max(order.index(spill), order.index(last_use)) < order.index(reload) < order.index(others[-1])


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
    schedule(function, Policy(DUAL, {"r": 4}))
    assert [instr.op for instr, _ in instructions(function.body)] == [LOAD, LOAD, MIX, MIX, STORE, STORE]


def chain(index, length):
    value = Reg("r")
    body = [Instr(LOAD, (value, cell(index)))]
    for _ in range(length):
        body.append(Instr(MIX, (following := Reg("r"), value, value)))
        value = following
    return [*body, Instr(STORE, (cell(index), value))]


def test_the_longest_chain_starts_first():
    short, long = chain(0, 1), chain(1, 6)
    function = Function("f", [], short + long, has_long_chains=True)
    schedule(function, Policy(SINGLE, {"r": 4}, chain_urgency=10))
    assert function.body[0] is long[0]


def test_a_heading_keeps_its_place_and_parts_long_chains():
    for has_long_chains in (False, True):
        first, second = chain(0, 3), chain(1, 3)
        second[0].heading = ("Pass 2",)
        function = Function("f", [], first + second, has_long_chains=has_long_chains)
        schedule(function, Policy(DUAL, {"r": 4}))
        assert [index for index, instr in enumerate(function.body) if instr.heading] == [len(first)]
        assert (function.body[: len(first)] == first) == has_long_chains


def test_a_constant_is_named_after_its_value():
    pool = TablePool("p")
    assert pool.add_vector(2, [3329] * 8) == pool.add_vector(2, [3329] * 8) == "p_all16_3329"
    assert pool.add_vector(2, [3329] * 16) == "p_all16_3329_1"
    assert pool.add_vector(2, [65535] * 8) == "p_all16_minus_1"
    assert pool.add_vector(2, [3329, 1] * 4) == "p_constant_0"


def test_loads_come_in_runs_and_a_store_follows_each():
    function = Function("f", [], [instr for index in range(4) for instr in chain(index, 1)])
    schedule(function, Policy(SERIAL, {"r": 3}))
    names = [instr.op.syntax for instr in function.body]
    assert names[:3] == ["load", "load", "mix"], "one register more than the builder took, though there are two"
    assert names[names.index("load", 2) + 1] == "store"


@pytest.mark.parametrize(
    ("between", "is_joined"),
    [(None, True), ("an unrelated load", True), ("a load of the first", False), ("a change of the first", False)],
)
def test_neighbouring_stores_are_joined_only_where_that_is_safe(between, is_joined):
    a, b, both = Reg("r"), Reg("r"), Op("store two", "srr", "store", size=2)
    others = {
        "an unrelated load": Instr(LOAD, (Reg("r"), cell(5))),
        "a load of the first": Instr(LOAD, (Reg("r"), cell(2))),
        "a change of the first": Instr(STIR, (a, b)),
    }
    body = [Instr(STORE, (cell(2), a)), *([others[between]] if between else []), Instr(STORE, (cell(3), b))]
    last = pair_stores(body, {STORE: Pairing(both, 8)})[-1]
    assert last.operands == ((cell(2), a, b) if is_joined else (cell(3), b))
