"""The bytes of HuFu's keys and signed messages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernwright.families.hufu.model.parameters import LENGTH_BYTES, SALT_BYTES, SEED_BYTES, SYMBOL_STEP, Parameters
from kernwright.families.rans.model import rans

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

_SIGN_BIT = 0x80
_MARKER = b"\x80"
_TRAPDOOR_SHIFTS = [6, 4, 2, 0]


class SecretKey(NamedTuple):
    """The trapdoor is E above S. The factors are blocks of one triangle, (l22, 0) above (l32, l33)."""

    public_key: bytes
    trapdoor: Integers
    l22: Reals
    l32: Reals
    l33: Reals


class Signed(NamedTuple):
    x1: Integers
    x2: Integers
    salt: bytes
    message: bytes


def pack_matrix(matrix: Integers, bits: int) -> bytes:
    """Residues as 16-bit words, then, with 17 bits, all top bits, the first in the highest place of its byte."""
    words = matrix.astype("<u2").tobytes()
    return words if bits == 16 else words + np.packbits(matrix >> 16 & 1).tobytes()


def unpack_matrix(data: bytes, rows: int, columns: int, bits: int) -> Integers:
    entries = np.frombuffer(data, "<u2", rows * columns).astype(np.int64)
    if bits == 17:
        entries += np.unpackbits(np.frombuffer(data[2 * rows * columns :], np.uint8)).astype(np.int64) << 16
    return entries.reshape(rows, columns)


def split_public_key(parameters: Parameters, public_key: bytes) -> tuple[bytes, Integers]:
    """The seed of the matrix A, and the matrix B."""
    _expect("the public key", public_key, parameters.public_key_bytes)
    return public_key[:SEED_BYTES], unpack_matrix(public_key[SEED_BYTES:], parameters.m, parameters.m, parameters.bits)


def join_secret_key(key: SecretKey) -> bytes:
    trapdoor = ((key.trapdoor.reshape(-1, 4) & 3) << _TRAPDOOR_SHIFTS).sum(axis=1).astype(np.uint8)
    factors = np.concatenate([key.l22[_triangle(len(key.l22))], key.l32.ravel(), key.l33[_triangle(len(key.l33))]])
    return b"".join([key.public_key, trapdoor.tobytes(), factors.astype("<f8").tobytes()])


def split_secret_key(parameters: Parameters, secret_key: bytes) -> SecretKey:
    _expect("the secret key", secret_key, parameters.secret_key_bytes)
    m, n, start = parameters.m, parameters.n, parameters.public_key_bytes
    packed = np.frombuffer(secret_key, np.uint8, (m + n) * m // 4, start)
    fields = packed[:, None] >> np.array(_TRAPDOOR_SHIFTS, np.uint8) & 3
    if (fields == 2).any():
        raise ValueError("the secret key has a trapdoor entry that is not -1, 0 or 1")
    trapdoor = np.array([0, 1, 0, -1], np.int64)[fields].reshape(m + n, m)
    factors = np.frombuffer(secret_key, "<f8", offset=start + len(packed))
    first, second, third = np.split(factors, [n * (n + 1) // 2, n * (n + 1) // 2 + m * n])
    l22, l33 = np.zeros((n, n)), np.zeros((m, m))
    l22[_triangle(n)], l33[_triangle(m)] = first, third
    return SecretKey(secret_key[:start], trapdoor, l22, second.reshape(m, n), l33)


def encode_body(parameters: Parameters, x1: Integers, x2: Integers) -> bytes | None:
    """The rANS string of the high parts, then a byte of sign and low part for each entry. None if one is too large."""
    if (len(x1), len(x2)) != (parameters.n, parameters.m):
        raise ValueError(f"x1 and x2 must have {parameters.n} and {parameters.m} entries, not {len(x1)} and {len(x2)}")
    entries = [int(x) for x in (*x1, *x2)]
    symbols = [abs(x) // SYMBOL_STEP for x in entries]
    if max(symbols) >= parameters.symbols:
        return None
    raw = bytes(abs(x) % SYMBOL_STEP | (_SIGN_BIT if x < 0 else 0) for x in entries)
    return rans.encode(parameters.frequencies, symbols) + raw


def decode_body(parameters: Parameters, body: bytes) -> tuple[Integers, Integers] | None:
    """x1 and x2, or None unless the body is exactly their encoding."""
    count = parameters.m + parameters.n
    symbols = rans.decode(parameters.frequencies, body[:-count], count)
    if symbols is None:
        return None
    parts = list(zip(symbols, body[-count:], strict=True))
    if (0, _SIGN_BIT) in parts:  # negative zero
        return None
    entries = [(symbol * SYMBOL_STEP + raw % SYMBOL_STEP) * (-1 if raw & _SIGN_BIT else 1) for symbol, raw in parts]
    return np.array(entries[: parameters.n], np.int64), np.array(entries[parameters.n :], np.int64)


def encode_signed(parameters: Parameters, x1: Integers, x2: Integers, salt: bytes, message: bytes) -> bytes | None:
    """The signed message, or None if an entry is too large or the body too long. The norm is not tested."""
    _expect("the salt", salt, SALT_BYTES)
    body = encode_body(parameters, x1, x2)
    if body is None:
        return None
    if parameters.encoding == "padded":
        padded = (_MARKER + body).rjust(parameters.body_bytes, b"\0")
        return padded + salt + message if len(padded) == parameters.body_bytes else None
    if len(body) > parameters.body_bytes:
        return None
    return len(body).to_bytes(LENGTH_BYTES, "big") + body + message + salt


def decode_signed(parameters: Parameters, signed: bytes) -> Signed | None:
    """The inverse of `encode_signed`, and None for bytes that it never gives."""
    parts = _unframe_padded(parameters, signed) if parameters.encoding == "padded" else _unframe_v1(parameters, signed)
    if parts is None:
        return None
    body, salt, message = parts
    vectors = decode_body(parameters, body)
    return None if vectors is None else Signed(*vectors, salt, message)


def _unframe_v1(parameters: Parameters, signed: bytes) -> tuple[bytes, bytes, bytes] | None:
    length = int.from_bytes(signed[:LENGTH_BYTES], "big")
    end = LENGTH_BYTES + length
    if length > parameters.body_bytes or end + SALT_BYTES > len(signed):
        return None
    return signed[LENGTH_BYTES:end], signed[-SALT_BYTES:], signed[end:-SALT_BYTES]


def _unframe_padded(parameters: Parameters, signed: bytes) -> tuple[bytes, bytes, bytes] | None:
    end = parameters.body_bytes
    marked = signed[:end].lstrip(b"\0")
    if end + SALT_BYTES > len(signed) or not marked.startswith(_MARKER):
        return None
    return marked.removeprefix(_MARKER), signed[end : end + SALT_BYTES], signed[end + SALT_BYTES :]


def _triangle(size: int) -> NDArray[np.bool_]:
    return np.tri(size, dtype=np.bool_)


def _expect(name: str, data: bytes, length: int) -> None:
    if len(data) != length:
        raise ValueError(f"{name} must have {length} bytes, not {len(data)}")
