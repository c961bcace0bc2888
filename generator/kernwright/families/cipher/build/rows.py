"""Turns a graph of bits into a tape of rows: it gathers each group's operands where its lanes work, and applies it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from kernwright.families.cipher.build.graph import LINEAR_KINDS, Graph, Group, Lane
from kernwright.families.cipher.build.layout import Layout
from kernwright.families.cipher.build.moves import Mover, Term
from kernwright.families.cipher.build.packing import Packer, Place
from kernwright.families.cipher.build.sboxes import Circuits, adder, looked_up
from kernwright.families.cipher.build.sharing import shared_pairs
from kernwright.families.cipher.build.tape import KEY, LINEAR, SBOX, Tape

_CELL_BITS = 4

Wanted = Mapping[int, Iterable[tuple[int, int]]]  # for each position, the roles and the bits whose XOR belongs there
KeyRow = Callable[[Tape, Mapping[int, int], int], list[Term]]  # from the key term at each position, and the round


class Places:
    """Where encryption works. Decryption works in the same places, so both take the same keys."""

    def __init__(self) -> None:
        self.of_wire: dict[int, Place] = {}
        self.companions: dict[Hashable, dict[int, int]] = {}  # wires that a row carries past an update of its others


class Rows:
    def __init__(self, layout: Layout, circuits: Circuits, key_row: KeyRow, places: Places) -> None:
        self.layout, self.tape, self.places = layout, Tape(layout.shape, layout.span), places
        self.mover, self._circuits, self._key_row = Mover(self.tape, layout.repeat), circuits, key_row
        self.where: dict[int, tuple[int, int]] = {}  # the value and the position of each wire
        self._contents: dict[int, dict[int, int]] = defaultdict(dict)
        self._round = self._now = 0
        self._last_uses: Mapping[int, int] = {}

    def begin_round(self, number: int) -> None:
        self._round = number
        self.tape.begin_round(number)

    def put(self, value: int, wires: Mapping[int, int]) -> None:
        """Records the wire at each position of a value."""
        self._contents[value].update(wires)
        for position, wire in wires.items():
            self.where[wire] = value, position
            self.places.of_wire.setdefault(wire, (value, position))

    def run(self, graph: Graph, packer: Packer | None, after: Callable[[int], None] = lambda _: None) -> None:
        """Without a packer, it undoes what was packed before. `after` is told each group's number."""
        for number, group in enumerate(graph.groups):
            self.begin_round(group.round)
            self.tape.stage = LINEAR
            self._last_uses, self._now = graph.last_uses, number
            if self._adds_natively(group):
                places: Sequence[Place] = [(lane.twin, 0) for lane in group.lanes]
            elif packer:
                places = packer.pack(group, self.where, self._leaves_a_gap)
            else:
                places = [self.places.of_wire[lane.twin] for lane in group.lanes]
            rows: dict[Hashable, dict[int, Lane]] = defaultdict(dict)
            for lane, (label, position) in zip(group.lanes, places, strict=True):
                while position in rows[label]:
                    label = (label,)
                rows[label][position] = lane
            if group.kind in LINEAR_KINDS:
                self._sums(group, rows, bool(packer))
            else:
                for lanes in rows.values():
                    self._boxes(group, lanes)
            after(number)

    def _terms(self, wanted: Wanted) -> list[Term]:
        by_role: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        key_terms: dict[int, int] = {}
        for to, bits in wanted.items():
            for role, bit in bits:
                if bit < 0:
                    key_terms[to] = ~(~key_terms.get(to, ~0) ^ ~bit)
                    continue
                value, position = self.where[bit]
                while to in by_role[value, role]:
                    role += 1 << 16
                by_role[value, role][to] = position
        layers: dict[int, list[dict[int, int]]] = defaultdict(list)
        for (value, _), moves in by_role.items():
            if layer := next((layer for layer in layers[value] if layer.keys().isdisjoint(moves)), None):
                layer.update(moves)
            else:
                layers[value].append(moves)
        terms = [(value, tuple(sorted(moves.items()))) for value, each in layers.items() for moves in each]
        return terms + self._key_terms(key_terms) if key_terms else terms

    def _key_terms(self, terms: Mapping[int, int]) -> list[Term]:
        """Reading and adding them is the key's work. Any moves that go with it are the linear layer's."""
        stage, self.tape.stage = self.tape.stage, KEY
        rows = self._key_row(self.tape, terms, self._round)
        self.tape.stage = stage
        self.tape.key_rows.update(value for value, _ in rows)
        return rows

    def gather(self, bits: Mapping[int, int], also_zero: int = 0) -> int:
        """Returns a value with these bits at these positions."""
        return self.gather_sums({to: ((0, bit),) for to, bit in bits.items()}, also_zero)

    def gather_sums(self, wanted: Wanted, also_zero: int = 0) -> int:
        return self.mover.mix(self._terms(wanted), _mask(wanted) | also_zero)

    def _lives(self, wire: int) -> bool:
        return self._last_uses.get(wire, 0) > self._now

    def _leaves_a_gap(self, wire: int) -> bool:
        return not self._lives(wire) and any(map(self._lives, self._contents[self.where[wire][0]].values()))

    def _sums(self, group: Group, rows: Mapping[Hashable, dict[int, Lane]], packs: bool) -> None:
        results, sums = [], []
        for label, lanes in rows.items():
            wanted: dict[int, Iterable[tuple[int, int]]] = {
                to: zip(lane.roles, lane.inputs, strict=True) for to, lane in lanes.items()
            }
            others = {}
            if len(lanes) < self.layout.r and group.kind != "copy":
                others = self._beside(lanes) if packs else self.places.companions.get(label, {})
                others = {to: x for to, x in others.items() if x in self.where and self._lives(x) and to not in lanes}
            role = next(iter(lanes.values())).roles[0]
            sums.append(self._terms(wanted | {to: ((role, wire),) for to, wire in others.items()}))
            results.append(({to: lane.outputs[0] for to, lane in lanes.items()}, others))
        for terms, (outputs, others) in zip(self._with_shared_pairs(sums), results, strict=True):
            value = self.mover.mix(terms, _mask(outputs | others))
            if packs:  # a copy may be its source's very register, and needs a name of its own
                self.places.of_wire.update((wire, ((value, id(group)), to)) for to, wire in outputs.items())
                self.places.companions[value, id(group)] = others
            self.put(value, outputs | others)

    def _beside(self, lanes: Mapping[int, Lane]) -> dict[int, int]:
        """Where the lanes update a part of a row in place, returns the wires in the rest of it."""
        value = self.where[next(iter(lanes.values())).inputs[0]][0]
        if any(self.where[lane.inputs[0]] != (value, to) or self._lives(lane.inputs[0]) for to, lane in lanes.items()):
            return {}
        return {to: wire for to, wire in self._contents[value].items() if self.where[wire] == (value, to)}

    def _with_shared_pairs(self, sums: list[list[Term]]) -> list[list[Term]]:
        if max(map(len, sums)) < 3:
            return sums
        columns = [to for to, _ in max((moves for terms in sums for _, moves in terms), key=len)]

        def permutes(term: Term) -> bool:
            return [to for to, _ in term[1]] == columns == sorted(source for _, source in term[1])

        values = list(dict.fromkeys(term[0] for terms in sums for term in terms if permutes(term)))
        numbers = {value: at for at, value in enumerate(values)}
        whole = tuple(_odd((numbers[x], moves) for x, moves in filter(permutes, terms)) for terms in sums)
        pairs, shorter = shared_pairs(whole, len(values))
        for first, second, moves in pairs:
            still = tuple((to, to) for to in columns)
            values.append(self.mover.mix([(values[first], still), (values[second], moves)], _mask(columns)))
        return [
            [*((values[at], moves) for at, moves in new), *(term for term in old if not permutes(term))] or old
            for new, old in zip(shorter, sums, strict=True)
        ]

    def _adds_natively(self, group: Group) -> bool:
        is_alone = self.layout.repeat == 1 and not self.layout.shape.has_vectors
        return group.kind in ("add", "subtract") and is_alone and group.width <= self.layout.span

    def _boxes(self, group: Group, lanes: Mapping[int, Lane]) -> None:
        tape, first = self.tape, next(iter(lanes.values()))
        pins = range(len(first.inputs))
        if self._adds_natively(group):
            operands = [self.gather(dict(enumerate(first.inputs[at : at + group.width]))) for at in (0, group.width)]
            self.put(tape.step(group.kind, operands), dict(enumerate(first.outputs)))
        elif self._looks_up(group, lanes):
            inputs = {to & ~7 | pin: lane.inputs[pin] for to, lane in lanes.items() for pin in pins}
            index = self.gather(inputs, sum(0xFF << (to & ~7) for to in lanes))
            tape.stage = SBOX
            outputs = {to & ~7 | pin: wire for to, lane in lanes.items() for pin, wire in enumerate(lane.outputs)}
            self.put(tape.look_up(index, looked_up(group)), outputs)
        else:
            operands = [self.gather({to: lane.inputs[pin] for to, lane in lanes.items()}) for pin in pins]
            tape.stage = SBOX
            circuit = self._circuits.of(group) if group.table else adder(group.width, group.kind == "subtract")
            for pin, value in enumerate(tape.box(circuit, operands)):
                self.put(value, {to: lane.outputs[pin] for to, lane in lanes.items()})
        tape.stage = LINEAR

    def _looks_up(self, group: Group, lanes: Mapping[int, Lane]) -> bool:
        fits = group.table is not None and max(group.table.input_bits, group.table.output_bits) <= _CELL_BITS
        return self.layout.has_cells and fits and len({to >> 3 for to in lanes}) == len(lanes)


def _mask(positions: Iterable[int]) -> int:
    return sum(1 << position for position in positions)


def _odd(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Equal terms cancel."""
    left: dict[Term, None] = {}
    for term in terms:
        if left.pop(term, True):
            left[term] = None
    return tuple(left)
