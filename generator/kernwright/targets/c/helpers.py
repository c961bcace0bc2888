"""The small functions that C statements call, by name."""

_HIDDEN_SIGN = """\
/* All ones if the top bit is set. A compiler that saw a mask might select with a branch. */
static inline uint64_t hidden_sign(uint64_t x)
{
    uint32_t top = (uint32_t)(x >> 63);
#if defined(__GNUC__) || defined(__clang__)
    __asm__("" : "+r"(top));
#else
    const volatile uint32_t hidden = top;
    top = hidden;
#endif
    return 0 - (uint64_t)top;
}
"""


def _function(head: str, *statements: str) -> str:
    return "\n".join([f"static inline {head}", "{", *(f"    {statement}" for statement in statements), "}", ""])


def _joined(bits: int) -> str:
    parts = [f"(uint{bits}_t)at[{byte}] << {8 * byte}" for byte in range(bits // 8)]
    return " |\n           ".join(" | ".join(parts[start : start + 4]) for start in range(0, len(parts), 4))


HELPERS = {
    "hidden_sign": _HIDDEN_SIGN,
    **{
        f"read{bits}": _function(f"uint{bits}_t read{bits}(const uint8_t *at)", f"return {_joined(bits)};")
        for bits in (32, 64)
    },
    **{
        f"write{bits}": _function(
            f"void write{bits}(uint8_t *at, uint{bits}_t word)",
            *(f"at[{byte}] = (uint8_t)(word >> {8 * byte});" for byte in range(bits // 8)),
        )
        for bits in (32, 64)
    },
    "read_real": _function(
        "double read_real(const uint8_t *at)",
        "union { uint64_t bits; double real; } x;",
        f"x.bits = {_joined(64)};",
        "return x.real;",
    ),
}
