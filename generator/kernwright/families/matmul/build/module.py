"""A matrix product's public functions, and its code for every target."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.contracts import Contract, Parameter, buffer, internal, templated
from kernwright.families.matmul.spec import MatmulSpec
from kernwright.library.matrices.dots import BLOCK_ROWS, dot_vector_bits, emit_dots
from kernwright.library.matrices.product import ProductKernels
from kernwright.library.matrices.sums import Product
from kernwright.library.matrices.tiling import FORMS, Dimensions, Tiling, cheapest_tiling
from kernwright.library.published import borrowed_name_notices
from kernwright.library.translation_unit import GlueStack, TranslationUnit
from kernwright.targets.target import Target

_MOST_ENTRIES = 1 << 24


@dataclass(frozen=True)
class GluePlan:
    tiling: Tiling
    covered: int  # entries of a row that the dot kernels take
    heights: dict[int, int]  # by a dot kernel's rows, how often it is called
    stack: GlueStack


def link_matmul(spec: MatmulSpec, code: dict[str, TargetCode]) -> Module:
    shape, work_bytes = _dimensions(spec), max(each.choices["work_bytes"] for each in code.values())
    contracts = _contracts(shape, work_bytes)
    macros = [
        Macro("M", shape.m, "rows of a and c"),
        Macro("K", shape.k, "columns of a, and rows of b"),
        Macro("N", shape.n, "columns of b and c"),
        Macro("BITS", shape.bits, "the modulus is 2 to this power"),
        Macro("WORK_BYTES", work_bytes, "of matmul's work area"),
    ]
    title = f"Products of {shape.m} by {shape.k} and {shape.k} by {shape.n} matrices modulo 2^{shape.bits}"
    notices = borrowed_name_notices(spec, lambda each: each.model_dump(include={"m", "k", "n", "bits"}))
    return Module(spec, title, contracts, macros, code, glue=shape, notices=notices)


def plan_matmul(spec: MatmulSpec) -> MatmulSpec:
    for first, second in ("mk", "kn", "mn"):
        rows, columns = getattr(spec, first), getattr(spec, second)
        if rows * columns > _MOST_ENTRIES:
            remedy = f"With {first} = {rows}, the most is {second} = {_MOST_ENTRIES // rows}."
            raise spec.error(second, f"a matrix of {rows} by {columns} has more than 2^24 entries", remedy)
    return spec


def _dimensions(spec: MatmulSpec) -> Dimensions:
    return Dimensions(spec.m, spec.k, spec.n, spec.bits)


def _strassen(spec: MatmulSpec, target: Target) -> int | None:
    key, level = spec.tuning(target.name, "strassen")
    if level and min(spec.m, spec.k, spec.n) < 2:
        raise spec.error(key, "Strassen's method halves m, k and n, and one of them is 1", "Write strassen = 0.")
    return None if level is None else int(level)


def matmul_sweep(spec: MatmulSpec, target: Target) -> list[dict[str, Any]]:
    return [{"strassen": level} for level in ([0, 1] if min(spec.m, spec.k, spec.n) > 1 else [0])]


def _contracts(shape: Dimensions, work_bytes: int) -> list[Contract]:
    m, k, n, bits = shape

    def entries(name: str, rows: int, columns: int, access: str = "in") -> Parameter:
        size = f"{rows} by {columns} entries, row by row" if columns > 1 else f"{rows} entries"
        meaning = f"{size}; {access}put in [0, 2^{bits})"
        item_bytes = shape.item_bytes
        return buffer(name, rows * columns * item_bytes, access, "coeffs", item_bytes=item_bytes, meaning=meaning)

    work = buffer("work", work_bytes, "out", "work")
    matmul = entries("c", m, n, "out"), entries("a", m, k), entries("b", k, n), work
    matvec = entries("y", m, 1, "out"), entries("a", m, k), entries("x", k, 1)
    return [
        templated("matmul", f"c = a * b modulo 2^{bits}.", *matmul),
        templated("matvec", f"y = a * x modulo 2^{bits}.", *matvec),
    ]


def build_matmul(spec: MatmulSpec, target: Target) -> TargetCode:
    unit, shape = TranslationUnit(spec.prefix, target), _dimensions(spec)
    tiling = cheapest_tiling(shape, _strassen(spec, target), unit.shape)
    ProductKernels("product", tiling).add_to(unit)
    unit.add_wipe()
    row_bytes, kind = shape.k * shape.item_bytes, Product.LOW_PAIRS if shape.bits <= 16 else Product.WORDS
    bits = dot_vector_bits(target, row_bytes)
    covered = shape.k - row_bytes % target.shape(bits).words.bytes // shape.item_bytes
    heights = {BLOCK_ROWS: shape.m // BLOCK_ROWS, 1: shape.m % BLOCK_ROWS}
    heights = {height: calls for height, calls in heights.items() if calls}
    for height in heights if covered else ():
        sizes = {"rows": height * row_bytes, "x": row_bytes}
        factors = (buffer(name, size, kind="unsigned", item_bytes=shape.item_bytes) for name, size in sizes.items())
        sums = buffer("sums", 4 * height, "out", "unsigned", item_bytes=4)
        summary = f"The first {covered} entries of {height} row(s) times those of x, a sum for each row."
        contract = internal(f"dot{height}", summary, sums, *factors)
        unit.add(contract, partial(emit_dots, kind=kind, height=height, row_bytes=row_bytes), bits)
    stack = unit.glue_stack(512)
    stacks = dict.fromkeys(("matmul", "matvec"), stack.stated_bytes)
    return unit.code(describe(tiling), stacks, glue=GluePlan(tiling, covered, heights, stack))


def describe(tiling: Tiling) -> dict[str, Any]:
    return {
        "strassen": tiling.strassen,
        "form": tiling.form,
        "tile": [tiling.tile_rows, tiling.panel_columns],
        "block_columns": tiling.block_columns,
        "work_bytes": tiling.work_offsets["end"],
    }


def explanation(choices: Mapping[str, Any]) -> list[str]:
    rows, columns = choices["tile"]
    strassen = "One level of Strassen's method, with odd sizes peeled off."
    return [
        strassen if choices["strassen"] else "The ordinary product.",
        f"Tiles of {rows} by {columns} stay in registers, with {FORMS[choices['form']]}.",
        f"The right factor is packed {choices['block_columns']} columns at a time.",
    ]
