"""The back end that keeps one vector and one sum. The matrix, the noise and the ciphertext pass a part at a time."""

from collections.abc import Sequence

from kernwright.lang.polynomials import Bytes, Decoded, Encoded, Kept, Matrix, Noise, Poly, Product, Sum, Transformed
from kernwright.lang.procedures import VALUE_BYTES, Action
from kernwright.library.glue import plus
from kernwright.library.keccak.hashes import HASHES
from kernwright.library.keccak.jobs import job_of
from kernwright.library.keccak.timetable import timetable
from kernwright.library.kems.back_end import SEED_START, BackEnd, Sizes

_HELD_BYTES = "(uint8_t *)w->held"
_SEED = f"w->values + {SEED_START}"


class Streamed(BackEnd):
    def __init__(self, prefix: str, target: str, sizes: Sizes) -> None:
        super().__init__(prefix, target, sizes)
        self._linkage = "static inline"  # it handles only pointers, and a frame of its own would deepen the stack
        prf = HASHES["shake256"]
        with self.function("begin_noise", "Begins PRF(seed, nonce).", ["size_t nonce"]):
            self.call("begin", "w", prf.rate // 8)
            self.call("absorb", "w", _SEED, VALUE_BYTES)
            self.call("finish", "w", f"{prf.padding << 8:#x} | (uint32_t)nonce")

    @property
    def _parts(self) -> int:
        return self.sizes.n // self.sizes.part

    def carry_out(self, actions: Sequence[Action]) -> None:
        for action in actions:
            if action.hash:
                self._hash_alone(action)
            else:
                self.act(action)

    def _hash_alone(self, action: Action) -> None:
        assert action.hash
        self.events += timetable([job := job_of(action)], self.sizes.lanes)
        name, sizes = action.hash.name, [piece.size for piece in action.reads]
        pieces = {f"in{at}": size for at, size in enumerate(sizes)}
        function, ending = f"{name}_of_{'_'.join(map(str, sizes))}", ", then the rank" if job.suffix else ""
        comment = f"{name} of {' and '.join(map(str, sizes))} bytes{ending}."
        with self.function(function, comment, ["uint8_t *out", *(f"const uint8_t *{piece}" for piece in pieces)]):
            self.call("begin", "w", HASHES[job.function].rate // 8)
            for piece, size in pieces.items():
                self.call("absorb", "w", piece, size)
            self.call("finish", "w", job.ending)
            self.call("squeeze", "w", "out", job.out[1])
        self.call(function, "w", action.writes[0], *action.reads)

    def run(self, action: Action) -> None:
        self.events += timetable([job for _, job in self.streams_of(action)], self.sizes.lanes)
        root, compares = action.results[0].destination.root, action.kind == "compare"
        if action.seed:
            if self.places.get(action.seed.root) != SEED_START:
                self.line(f"{self._prefix}_copy({_SEED}, {action.seed}, {VALUE_BYTES});")
            else:
                self.line(f"(void){action.seed}; /* lies where the noise takes its seed from */")
            self.line(f"w->compares = {int(compares)};")
        if compares:
            self.line("w->difference = 0;")
        self.call_step(action, {root: f"(uint8_t *)(uintptr_t){root} /* only read */"} if compares else {})

    def hold(self, vector: Poly) -> None:
        with self.loop("i", vector.count) as i:
            self._whole(vector, f"w->secret[{i or 0}]", i)

    def keep(self, out: Bytes, value: Poly) -> None:
        with self.loop("i", value.count) as i:
            if isinstance(value, Matrix):
                self.call(
                    "read_row", "w", self.poly_at(out, (value.count, i)), value.rho, i or 0, int(value.row_byte_first)
                )
            else:
                self._whole(value, self.poly_at(out, (1, i)), i)

    def _whole(self, x: Poly, into: str, index: str) -> str:
        """Computes one polynomial, and returns its place. That of a product is not the caller's to choose."""
        match x:
            case Noise(eta, nonces):
                parameters = [f"{self._prefix}_coeff *out", "size_t nonce"]
                with self.function(f"sample_{eta}", "Noise, from PRF(seed, nonce).", parameters):
                    self.call("begin_noise", "w", "nonce")
                    with self.loop("part", self._parts) as part:
                        self.call("squeeze", "w", _HELD_BYTES, self.sizes.part * eta // 4)
                        self.call(f"noise_{eta}", plus("out", (self.sizes.part, part)), _HELD_BYTES)
                self.call(f"sample_{eta}", "w", into, plus(nonces.start, (1, index)))
            case Decoded(source, _, None):
                self.call("read_packed", into, self.at(source, None, index))
            case Decoded(source, _, width):
                with self.loop("part", self._parts) as part:
                    fields = self.at(source, width, index, part)
                    self.call(f"decompress_{width}", plus(into, (self.sizes.part, part)), fields)
            case Transformed():
                self.call(x.kernel, into := self._whole(x.operands[0], into, index))
            case Product():
                return self._product(x.operands[0], index, adds=False)
            case Sum():  # the products are added to the other term
                self._whole(x.operands[1], "w->sum", index)
                return self._product(x.operands[0].operands[0], index, adds=True)
        return into

    def _product(self, left: Poly, index: str, adds: bool) -> str:
        if isinstance(left, Matrix):
            how = ("ROW_BYTE_FIRST" if left.row_byte_first else "COLUMN_BYTE_FIRST", *(["ADDS"] if adds else []))
            self.call("row_product", "w", left.rho, index or 0, " | ".join(self.own(flag).upper() for flag in how))
            return "w->sum"
        if isinstance(left, Kept):
            with self.loop("j", self.sizes.rank) as j:
                factors = self.row_of(left, index, j), f"w->secret[{j or 0}]"
                self.call("whole_product", "w->sum", *factors, f"{j} > 0" if j else 0)
            return "w->sum"
        with self.loop("i", left.count) as i:
            secret, is_later = f"w->secret[{i or 0}]", f"{i} > 0" if i else 0
            if isinstance(left, Decoded):
                self.call("packed_product", "w", self.at(left.source, None, i), secret, is_later)
                place = "w->sum"
            else:  # the factor needs the sum's place, so the sum takes that of the first secret
                self.call("whole_product", place := "w->secret[0]", self._whole(left, "w->sum", i), secret, is_later)
        return place

    def encode(self, result: Encoded, held: Poly) -> None:
        x = result.poly
        if isinstance(x, Sum) and x.kernel == "add_error":  # this cancels the factor that products carry
            with self.loop("i", held.count) as i:
                self.call("scale", *[f"w->secret[{i or 0}]"] * 2)
        with self.loop("i", x.count) as i:
            if isinstance(x, Sum) and result.width:
                self._compress(result, x, self._whole(x.operands[0], "w->sum", i), i)
            else:
                self.call("export", "w->sum", f"w->secret[{i or 0}]" if x is held else self._whole(x, "w->sum", i))
                with self.loop("part", self._parts) as part:
                    self.call(
                        "pack", self.at(result.destination, None, i, part), plus("w->sum", (self.sizes.part, part))
                    )

    def _compress(self, result: Encoded, x: Sum, whole: str, index: str) -> None:
        """Adds the other terms to the first, which is `whole`, and compresses the sum."""
        _, term, *message = x.operands
        size, kernel = self.sizes.part, f"compress_{result.width}"
        if isinstance(term, Decoded):
            with self.loop("part", self._parts) as part:
                self.call(f"decompress_{term.width}", "w->held", self.at(term.source, term.width, index, part))
                self.call(x.kernel, "w->held", plus(whole, (size, part)), "w->held")
                self.call(kernel, self.at(result.destination, result.width, index, part), "w->held")
            return
        assert isinstance(term, Noise) and result.width
        function, part_bytes = f"{x.kernel}_to_{result.destination.root}", size * result.width // 8
        function += "" if whole == "w->sum" else "_from_secret"
        comment = "One part, with its noise at hand. It is written, or else compared with what stands there."
        with self.function(function, comment, ["uint8_t *out", "size_t part"]):
            self.line(f"{self._prefix.upper()}_ALIGNED {self._prefix}_coeff values[{size}];")
            self.call(f"noise_{term.eta}", "values", _HELD_BYTES)
            for each in (each for each in message if isinstance(each, Decoded)):
                self.call(f"decompress_{each.width}", "w->held", self.at(each.source, each.width, "", "part"))
            self.call(x.kernel, "values", plus(whole, (size, "part")), "values", *("w->held" for _ in message))
            self.line(f"out += {part_bytes} * part;")
            self.call(kernel, f"w->compares ? {_HELD_BYTES} : out", "values")
            with self.block("if (w->compares)"):
                self.line(f"w->difference |= {self._prefix}_difference({_HELD_BYTES}, out, {part_bytes});")
        self.call("begin_noise", "w", plus(term.nonces.start, (1, index)))
        with self.loop("part", self._parts) as part:
            self.call("squeeze", "w", _HELD_BYTES, size * term.eta // 4)
            self.call(function, "w", self.at(result.destination, result.width, index), part or 0)
