"""The functions of a cipher bundle, and the kernels behind them."""

from collections.abc import Iterator

from kernwright.contracts import Contract, Parameter, buffer, count, entry_point, internal
from kernwright.families.cipher.build.counters import MASK_BYTES
from kernwright.families.cipher.build.plan import Plan
from kernwright.families.cipher.spec import CipherSpec


def public_contracts(spec: CipherSpec, key_bytes: int) -> Iterator[Contract]:
    size = spec.block // 8

    def mode(name: str, summary: str, length: str, *more: Parameter) -> Contract:
        data = (buffer(way, size if length == "blocks" else 1, way, repeated=True) for way in ("out", "in"))
        return entry_point(name, summary, key, *data, count(length), *more, may_alias=(("out", "in"),))

    key, new_key = (buffer("k", key_bytes, access, "key") for access in ("in", "out"))
    if spec.key:
        summary = f"Expands a key by the {spec.key_schedule} schedule."
        yield entry_point("set_key", summary, new_key, buffer("key", spec.key // 8))
    round_keys = buffer("round_keys", (spec.rounds + 1) * size)
    yield entry_point("set_round_keys", f"Takes {spec.rounds + 1} round keys, in order.", new_key, round_keys)
    yield mode("ecb_encrypt", "Encrypts each block.", "blocks")
    yield mode("ecb_decrypt", "Decrypts each block.", "blocks")
    iv = buffer("iv", size, "inout")
    yield mode("cbc_encrypt", "CBC, at the cost of a whole batch for each block. iv is updated.", "blocks", iv)
    yield mode("cbc_decrypt", "Undoes cbc_encrypt. iv is updated.", "blocks", iv)
    summary = "CTR. The whole block is a big-endian counter, advanced by each block begun."
    yield mode("ctr_xor", summary, "bytes", buffer("counter", size, "inout"))
    streams = (key, buffer("streams", 0, kind="streams", repeated=True), count("count"))
    summary = "cbc_encrypt on many streams at once. Returns 1, and does nothing, unless each is whole blocks."
    yield entry_point("cbc_encrypt_streams", summary, *streams, returns="int")
    yield entry_point(
        "ofb_xor_streams", "OFB on many streams at once. Each iv is advanced by each block begun.", *streams
    )


def kernel_contracts(spec: CipherSpec, plan: Plan, work_units: int) -> Iterator[Contract]:
    unit, units = plan.unit.bytes, count("units", plan.chunk_units)

    def kernel(name: str, summary: str, *parameters: Parameter, same: tuple[str, ...] = ()) -> Contract:
        pairs = tuple((same[0], other) for other in same[1:])
        return internal(name, summary, *parameters, may_alias=pairs)

    def rows(access: str, size: int = unit, repeated: bool = True) -> Parameter:
        return buffer("rows", size, access, "rows", repeated=repeated)

    data, other = (buffer(name, unit, repeated=True) for name in ("in", "other"))
    out = buffer("out", unit, "out", repeated=True)
    yield kernel("slice", "From blocks to rows.", rows("out"), data, units, same=("rows", "in"))
    yield kernel("unslice", "From rows to blocks. It spoils the rows.", out, rows("inout"), units, same=("out", "rows"))
    summary = "Like unslice, XORed with other blocks."
    yield kernel("unslice_xor", summary, out, rows("inout"), other, units, same=("out", "other"))
    keys = buffer("keys", (spec.rounds + 1) * plan.round_key_bytes, kind="rows")
    batches = count("batches", plan.chunk_units // plan.interleave)
    for name in ("encrypt", "decrypt"):
        yield kernel(name, f"{name.title()}s sliced batches.", keys, rows("inout", unit * plan.interleave), batches)
    seeds = buffer("seeds", 2 * unit + MASK_BYTES * plan.chunk.blocks.bit_length(), kind="rows")
    yield kernel("counters", "Makes consecutive counter blocks as rows.", rows("out"), seeds, units)
    one_unit = buffer("out", unit, "out"), buffer("block", spec.block // 8)
    yield kernel("spread", "Fills a unit with copies of one block.", *one_unit)
    key = buffer("key", plan.round_key_bytes, "out", "rows")
    yield kernel("keep_first_key", "Stores sliced round key 0.", key, rows("in", repeated=False))
    yield kernel("keep_key", "Stores a later round key, as the rounds take it.", key, rows("in", repeated=False))
    summary = "Puts each round key's columns in the order that its round has."
    yield kernel("drift_keys", summary, keys.model_copy(update={"access": "inout"}))
    yield kernel("copy", "Copies blocks.", out, data, units)
    yield kernel("wipe", "Zeroes a work area.", rows("out"), count("units", work_units))
