"""A signature scheme's kernels on one target. Each is built for the ranges that the procedures turn out to give it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kernwright.arithmetic.factor_tree import FactorTree, smallest_root, splittings
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.primes import primes_with_root
from kernwright.contracts import Contract, Parameter, buffer, coefficients, internal
from kernwright.lang.rows import Fields
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.library import pointwise
from kernwright.library.packing.encoding import ANY_SHORT_Q, emit_decode, emit_encode
from kernwright.library.rounding import emit_lanewise, rounding_builders, rounding_ranges
from kernwright.library.transforms.description import domain_notes
from kernwright.library.transforms.domain import Domain, ProductsAndInverse
from kernwright.library.transforms.transform import emit_reordering, emit_transform, in_place
from kernwright.library.translation_unit import ModularBuilder, ModularKernel, TranslationUnit
from kernwright.library.zq import Zq
from kernwright.targets.target import Target

_LANE, _SUMS = Interval.of_signed(32), ("add", "subtract")
IN_PLACE = ("invntt", "multiply_add", "small_ntt", "small_invntt", "small_center")  # on their first operand
_SUMMARIES = {
    "ntt": "The forward transform, into the target's order.",
    "invntt": "The inverse transform of a product, which cancels its factor.",
    "multiply": "r = a * b on transformed values, times the product factor.",
    "multiply_add": "r += a * b on transformed values, with that factor.",
    "dot": "The sum of a whole row's products, with that factor.",
    "import": "Transformed values from the standard order to the target's.",
    "export": "Transformed values from the target's order to the standard one.",
    "add": "r = a + b, with no reduction.",
    "subtract": "r = a - b, with no reduction.",
    "reduce": "The residues in [0, q).",
    "center": "Residues that are near enough to 0 for a product of a challenge to be exact.",
    "narrow": "The same values in 16 bits.",
    "power2round": "Power2Round of FIPS 204.",
    "high_bits": "HighBits of FIPS 204.",
    "low_bits": "LowBits of FIPS 204.",
    "make_hint": "1 where adding a to b changes its high bits.",
    "use_hint": "UseHint of FIPS 204, with the hints a.",
}


class Sizes(NamedTuple):
    tree: FactorTree
    columns: int  # of the matrix
    d: int
    gamma2: int
    secret: int  # the largest magnitude of a secret
    short_product: int  # and of its product with a challenge


class Operand(NamedTuple):
    range: Interval
    is_short: bool = False  # it has 16 bits


class _Transforms:
    def __init__(self, tree: FactorTree, target: Target, lane_bits: int, magnitude: int, rank: int) -> None:
        self.domain = Domain(tree, target, lane_bits, tree.splitting.most_lanes, None)
        self.forward = self.domain.forward(magnitude)
        self.factors = self.forward.output.hull(Interval.symmetric(magnitude))
        self.back = ProductsAndInverse(self.domain, self.factors, rank, adds=lane_bits == 32)


class Arithmetic:
    def __init__(self, sizes: Sizes, target: Target, has_small_transform: bool, entry_room: int) -> None:
        """`entry_room` are the coefficients between one entry of the matrix and the next."""
        self.entry_stride = sizes.tree.n + entry_room
        self._sizes, self.n, self.q = sizes, sizes.tree.n, sizes.tree.q
        self._full = full = _Transforms(sizes.tree, target, 32, self.q - 1, sizes.columns)
        self._small = _Transforms(_small_tree(sizes), target, 16, sizes.secret, 1) if has_small_transform else None
        self.order = full.domain.layout.order.tolist()
        self.is_reordered = self.order != sorted(self.order)
        self.reduced, self.centred = Interval(0, self.q - 1), Interval.symmetric((self.q - 1) // 2)
        self.whole = Fields((self.q - 1).bit_length())
        rounded = rounding_ranges(self.q, sizes.d, sizes.gamma2)
        self._gives = {
            "ntt": [full.factors],
            "invntt": [full.back.inverse.output],
            **{name: [full.back.limit] for name in ("multiply", "multiply_add", "dot")},
            "reduce": [self.reduced],
            "center": [self.centred],
            "power2round": [rounded["rounded"], rounded["remainder"]],
            **{name: [rounded["high"]] for name in ("high_bits", "use_hint")},
            "low_bits": [rounded["low"]],
            "make_hint": [rounded["hint"]],
        }
        self._fixed = {  # the ranges that a kernel was planned for
            "ntt": [Interval.symmetric(self.q - 1)],
            "invntt": [full.back.limit],
            **{name: [full.factors] * 2 for name in ("multiply", "dot")},
            "multiply_add": [full.back.limit, full.factors, full.factors],
        }
        if small := self._small:
            self._gives |= {"small_ntt": [small.factors], "small_multiply": [small.back.limit]}
            self._gives["small_invntt"] = [small.back.inverse.output]
            self._gives["small_center"] = [Interval.symmetric(small.domain.tree.q - 1 - sizes.short_product)]
            secrets = Interval.symmetric(sizes.secret)
            self._fixed |= {"narrow": [secrets], "small_ntt": [secrets], "small_multiply": [small.factors] * 2}
            self._fixed["small_invntt"], self._gives["narrow"] = [small.back.limit], [secrets]
        self._taken: dict[str, list[Operand]] = {}
        self._packings: dict[str, Fields] = {}
        self.ranges = {"any": _LANE}

    def kernel(self, operation: str, operands: Sequence[Operand]) -> tuple[str, list[Operand]]:
        """Notes a use, and returns the kernel's name and its results."""
        name = f"{operation}_short" if operation in _SUMS and operands[1].is_short else operation
        ranges = self._fixed.get(name) or [x.range for x in operands]
        before = [x.range for x in self._taken[name]] if name in self._taken else ranges
        self._taken[name] = [Operand(a.hull(b), x.is_short) for a, b, x in zip(ranges, before, operands, strict=True)]
        return name, self._results(name, operands)

    def _results(self, name: str, operands: Sequence[Operand]) -> list[Operand]:
        if name in ("import", "export"):
            return [operands[0]]
        if name not in self._gives:
            return [Operand(_combined(name, operands[0].range, operands[1].range))]
        return [Operand(each, name == "narrow" or name.startswith("small")) for each in self._gives[name]]

    def would_overflow(self, operation: str, operands: Sequence[Operand]) -> bool:
        return operation in _SUMS and not self._results(operation, operands)[0].range.within(_LANE)

    def packing(self, way: str, fields: Fields, is_short: bool = False) -> str:
        self._packings[name := f"{way}_{'short_' * is_short}{fields.name}"] = fields
        return name

    def add_to(self, unit: TranslationUnit) -> dict[str, object]:
        """Returns its choices."""
        full, builders = self._full, self._builders()
        for name, operands in self._taken.items():
            domain = self._small.domain if self._small and name.startswith("small") else full.domain
            unit.add_modular(domain.modular, domain.most_bits, [(self._contract(name, operands), builders[name])])
        for contract, builder in self._encodings():
            bits = 8 * next(each.item_bytes for each in contract.parameters if each.name == "a")
            modular = full.domain.modular if bits == 32 else unit.shape.by_lane_bits[16].modular(ANY_SHORT_Q)
            unit.add_modular(modular, SHORT_VECTORS, [(contract, builder)])
        choices = full.back.describe({"ntt": full.forward})
        notes = domain_notes(full.domain.modular, choices)
        unit.notes |= {"ntt": notes["ntt"], "invntt": notes["invntt_product"]}
        return choices | ({"small_prime": self._small.domain.tree.q} if self._small else {})

    def conventions(self) -> dict[str, object]:
        """For the target's record."""
        conventions = {"order": self.order, "product_factor": self._full.domain.modular.product_factor}
        if self._small:
            conventions["auxiliaries"] = [self._small.domain.record()]
        return conventions | {"ranges": self.ranges}

    def _builders(self) -> dict[str, ModularBuilder]:
        full, n, sizes = self._full, self.n, self._sizes
        back, layout = full.back, full.domain.layout

        def lanewise(operations: int, function: object) -> ModularBuilder:
            assert callable(function)
            return lambda z: emit_lanewise(z, n, self.ranges, operations, lambda *values: [function(z, *values)])

        builders: dict[str, ModularBuilder] = {
            "ntt": lambda z: emit_transform(z, full.forward, z.k.pointers["a"], z.k.pointers["r"]),
            "invntt": partial(in_place, plan=back.inverse),
            "multiply": lambda z: back.products(z, back.single).emit_single(),
            "multiply_add": lambda z: back.products(z, back.single).emit_single(added=back.limit),
            "dot": lambda z: back.products(z, back.summed).emit_fixed_sum(
                (4 * self.entry_stride, 4 * n), sizes.columns
            ),
            "import": partial(emit_reordering, tree=sizes.tree, n=n, layout=layout.from_standard, reduces=False),
            "export": partial(emit_reordering, tree=sizes.tree, n=n, layout=layout.to_standard, reduces=False),
            **dict.fromkeys(("add", "add_short"), lanewise(4, lambda z, a, b: a + b)),
            **dict.fromkeys(("subtract", "subtract_short"), lanewise(4, lambda z, a, b: a - b)),
            "reduce": lanewise(7, Zq.canonical),
            "center": lanewise(10, lambda z, x: z.centred(z.canonical(x))),
            "narrow": partial(pointwise.emit_copy, n=n),
            **rounding_builders(n, self.ranges, sizes.d, sizes.gamma2),
        }
        if small := self._small:
            builders["small_ntt"] = partial(in_place, plan=small.forward)
            builders["small_multiply"] = lambda z: small.back.products(z, small.back.single).emit_single()
            builders["small_invntt"] = partial(in_place, plan=small.back.inverse)
            builders["small_center"] = lanewise(6, lambda z, x: z.exact(x, sizes.short_product))
        return builders

    def _parameter(
        self, kernel: str, name: str, takes: Operand | None, gives: Operand | None, length: int = 0
    ) -> Parameter:
        names = []
        for way, x in (("takes", takes), ("gives", gives)):
            names.append(f"{kernel} {way} {name}" if x else "")
            self.ranges |= {names[-1]: x.range} if x else {}
        is_short = any(x and x.is_short for x in (takes, gives))
        parameter = coefficients(name, length or self.n, 2 if is_short else 4, *names)
        return parameter.model_copy(update={"kind": "residues"}) if is_short else parameter

    def _contract(self, name: str, operands: Sequence[Operand]) -> Contract:
        results, parameter = self._results(name, operands), partial(self._parameter, name)
        results = [x if x.range.within(_LANE) else Operand(_LANE) for x in results]  # no one use of a sum overflows
        if name in IN_PLACE:
            outputs, operands = [parameter("r" if operands[1:] else "a", operands[0], results[0])], operands[1:]
        else:
            outputs = [parameter(letter, None, x) for letter, x in zip("rs", results, strict=False)]
        columns = self._sizes.columns
        lengths = ((columns - 1) * self.entry_stride + self.n, columns * self.n) if name == "dot" else (0, 0)
        inputs = [
            parameter(letter, x, None, length) for letter, x, length in zip("ab", operands, lengths, strict=False)
        ]
        aliases = tuple(("r", each.name) for each in inputs if each.size == outputs[0].size and name != "dot")
        summary = _SUMMARIES[name.removeprefix("small_").removesuffix("_short")]
        summary += f" The polynomials of a begin {self.entry_stride} values apart." if name == "dot" else ""
        if self._small and name.startswith("small"):
            summary += f" Here q is {self._small.domain.tree.q}."
        return internal(name, summary, *outputs, *inputs, may_alias=aliases)

    def _encodings(self) -> Iterator[ModularKernel]:
        for name, fields in self._packings.items():
            way, size = name.partition("_")[0], self.n * fields.width // 8
            values = Operand(fields.range, is_short="short" in name)
            held = "x" if fields.top is None else f"{fields.top} - x"
            summary = f"{way.title()}s {held} in fields of {fields.width} bits, lowest bit first."
            if way == "pack":
                parameters = buffer("out", size, "out"), self._parameter(name, "a", values, None)
            else:
                parameters = self._parameter(name, "a", None, values), buffer("in", size)
            emit = emit_encode if way == "pack" else emit_decode
            yield internal(name, summary, *parameters), partial(emit, n=self.n, width=fields.width, top=fields.top)
        parameters = coefficients("a", self.n, 4, "any"), Parameter(name="bound", kind="int32", secret=False)
        contract = internal("check_bound", "Returns 1 if a magnitude reaches the bound.", *parameters, returns="int")
        yield contract, partial(pointwise.emit_check_bound, n=self.n)


def _combined(name: str, a: Interval, b: Interval) -> Interval:
    return a.plus(b) if name.startswith("add") else a.minus(b)


def _small_tree(sizes: Sizes) -> FactorTree:
    """Of the smallest prime that tells all products apart, and leaves residues of degree 2."""
    splitting = next(each for each in splittings("negacyclic", sizes.tree.n) if each.base_degree == 2)
    prime = next(primes_with_root(splitting.order, 2 * sizes.short_product + 1, 1 << 15))
    return FactorTree(prime, splitting, smallest_root(prime, splitting.order))
