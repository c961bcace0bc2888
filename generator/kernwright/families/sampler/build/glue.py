"""The figures of `templates/sampler/glue.c.j2`, on one target."""

from kernwright.families.sampler.build.distribution import field_bits, position_bits, sign_bytes
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.library.sampling.scans import STEP_WORDS


class GluePlan:
    def __init__(self, spec: SamplerSpec, sizes: dict[str, int], pads: bool, wiped_bytes: int, repeat: int) -> None:
        self.sizes = sizes  # of the kernel's buffers in bytes, and the largest value of its count
        self.pads = pads  # it passes the kernel longer arrays of its own
        self.wiped_bytes = wiped_bytes
        self.repeat = repeat  # the word that puts 1 in every lane
        self.words = {name: size // 8 for name, size in sizes.items()}
        self.outputs = 8 * sizes["out"] // (spec.coeff_bits or 0)  # of the kernel, or of one group of candidates
        if spec.method == "rejection":
            self.log2_outputs = self.outputs.bit_length() - 1
            self.fields_per_byte = -(-(8 << 16) // field_bits(spec))  # times 2^16, so that the glue need not divide
        elif spec.method == "ball":
            assert spec.weight
            self.sign_bytes, self.candidate_bytes = sign_bytes(spec), field_bits(spec) // 8
            self.position_mask = (1 << position_bits(spec)) - 1
            self.first_position = spec.n - spec.weight
            self.last_step, self.step_words = spec.weight - 1, STEP_WORDS
