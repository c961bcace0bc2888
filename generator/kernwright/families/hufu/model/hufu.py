"""HuFu, a hash-and-sign signature on unstructured lattices.

Without `defects` this is the sound scheme. Each number turns on one fault of the round-1 code (v1.0), in the parameter
sets that have it, and all of them together reproduce that code's output:

3. At NIST1 the AES counter has 16 bits, so the matrix A repeats itself. Keys and verification depend on this too.
4. Row 6 of the gadget table lacks its first entry.
5. NIST5 signs with the width b of NIST3.
6. The message counts against the cap on a v1.0 signature, and a restart draws nothing anew but the salt.
"""

import hashlib
from collections.abc import Iterator
from itertools import islice

import numpy as np

from kernwright.families.hufu.model.aes_batch import encrypt_blocks
from kernwright.families.hufu.model.encoding import (
    Integers,
    Reals,
    SecretKey,
    Signed,
    decode_signed,
    encode_signed,
    join_secret_key,
    pack_matrix,
    split_public_key,
    split_secret_key,
    unpack_matrix,
)
from kernwright.families.hufu.model.parameters import (
    GADGET_WIDTH,
    NIST1,
    NIST3,
    NIST5,
    ROUNDING_WIDTH,
    SALT_BYTES,
    SEED_BYTES,
    Parameters,
)
from kernwright.families.hufu.model.sampling import gadget_sample, round_gaussian, standard_normals
from kernwright.families.hufu.model.stream import Stream
from kernwright.families.hufu.model.tables import gadget_rcdt

__all__ = ["NIST1", "NIST3", "NIST5", "Parameters", "Signed", "Stream", "encode_signed", "pack_matrix"]

_SHORT_COUNTER, _SHIFTED_GADGET_ROW, _BORROWED_WIDTH, _V1_RESTART = 3, 4, 5, 6
V1_DEFECTS = frozenset({_SHORT_COUNTER, _SHIFTED_GADGET_ROW, _BORROWED_WIDTH, _V1_RESTART})

_SHIPPED_GADGET_RCDT = (*gadget_rcdt[:6], (*gadget_rcdt[6][1:], 0), *gadget_rcdt[7:])
# Out of reach for the sound signer with a real key. A damaged key, or a long message with defect 6, would loop forever.
_MOST_ATTEMPTS = 1000


def keypair(parameters: Parameters, seed: bytes, defects: frozenset[int] = frozenset()) -> tuple[bytes, bytes]:
    """The public key and the secret key."""
    matrix_seed, trapdoor_seed = _derive_seeds(seed, 2)
    seed_a, m = _hash_seed(matrix_seed), parameters.m
    a = expand_matrix(parameters, seed_a, defects)
    while True:
        trapdoor = _draw_trapdoor(parameters, trapdoor_seed)
        if factors := _factor_covariance(parameters, trapdoor):
            break
        trapdoor_seed = _hash_seed(trapdoor_seed)
    # Doubles multiply faster than integers, and are exact here: no sum reaches 2^33.
    product = (a.astype(np.float64) @ trapdoor[m:].astype(np.float64)).astype(np.int64)
    b = (parameters.p * np.eye(m, dtype=np.int64) - product - trapdoor[:m]) % parameters.modulus
    public_key = seed_a + pack_matrix(b, parameters.bits)
    return public_key, join_secret_key(SecretKey(public_key, trapdoor, *factors))


def sign(
    parameters: Parameters, secret_key: bytes, message: bytes, seed: bytes, defects: frozenset[int] = frozenset()
) -> bytes:
    """The signed message. A failed attempt starts over, with bytes 96 to 127 of its seed's stream as the next seed."""
    key = split_secret_key(parameters, secret_key)
    public = _public_matrix(parameters, key.public_key, defects)
    table = _SHIPPED_GADGET_RCDT if _SHIFTED_GADGET_ROW in defects else gadget_rcdt
    capped = _V1_RESTART in defects and parameters.encoding == "v1.0"
    m, n, p = parameters.m, parameters.n, parameters.p
    for salt, perturbation, gadget_seed in islice(_attempts(parameters, key, seed, defects), _MOST_ATTEMPTS):
        target = hash_to_point(parameters, message, salt) - perturbation[:m] - public @ perturbation[m:]
        error = _centred(target, p)
        residues, stream = (target - error) % parameters.modulus // p, Stream(gadget_seed)
        z = np.array([gadget_sample(stream, residue, table) for residue in residues.tolist()], np.int64)
        x = perturbation + np.append(key.trapdoor @ z, z)
        x[:m] += error
        signed = encode_signed(parameters, x[m : m + n], x[m + n :], salt, message)
        if signed and _is_short(parameters, x) and not (capped and len(signed) > parameters.signature_bytes):
            return signed
    raise ValueError(f"no signature in {_MOST_ATTEMPTS} attempts")


def perturbation(parameters: Parameters, secret_key: bytes, seed: bytes) -> tuple[Integers, Integers]:
    """That of the first attempt, and its image under the public matrix."""
    key, m = split_secret_key(parameters, secret_key), parameters.m
    _, entries, _ = next(_attempts(parameters, key, seed, frozenset()))
    public = _public_matrix(parameters, key.public_key, frozenset())
    return entries, (entries[:m] + public @ entries[m:]) % parameters.modulus


def open_signed(
    parameters: Parameters, public_key: bytes, signed: bytes, defects: frozenset[int] = frozenset()
) -> bytes | None:
    """The message, or None if the signature is not valid."""
    public = _public_matrix(parameters, public_key, defects)
    parts = decode_signed(parameters, signed)
    if parts is None:
        return None
    x = np.concatenate([_solve_x0(parameters, public, parts), parts.x1, parts.x2])
    return parts.message if _is_short(parameters, x) else None


def recover_x0(
    parameters: Parameters, public_key: bytes, parts: Signed, defects: frozenset[int] = frozenset()
) -> Integers:
    """The part of the preimage that a signature leaves out."""
    return _solve_x0(parameters, _public_matrix(parameters, public_key, defects), parts)


def expand_matrix(parameters: Parameters, seed_a: bytes, defects: frozenset[int] = frozenset()) -> Integers:
    """The m by n matrix A, with entries in [0, 2^bits)."""
    if not defects <= V1_DEFECTS:
        raise ValueError(f"defects must be among {sorted(V1_DEFECTS)}, not {sorted(defects)}")
    length = parameters.m * parameters.n * parameters.bits // 8
    if parameters.xof == "shake256":
        data = b"".join(hashlib.shake_256(bytes([quarter]) + seed_a).digest(length // 4) for quarter in range(4))
    else:
        counters = np.zeros((length // 16, 2), "<u8")
        counters[:, 0] = np.arange(length // 16)
        if _SHORT_COUNTER in defects and parameters.shape == NIST1:
            counters %= 1 << 16
        data = encrypt_blocks(seed_a, counters.tobytes())
    return unpack_matrix(data, parameters.m, parameters.n, parameters.bits)


def hash_to_point(parameters: Parameters, message: bytes, salt: bytes) -> Integers:
    word_bytes = 2 if parameters.bits == 16 else 4
    data = hashlib.shake_128(message + salt).digest(parameters.m * word_bytes)
    return np.frombuffer(data, f"<u{word_bytes}").astype(np.int64) % parameters.modulus


def _draw_trapdoor(parameters: Parameters, seed: bytes) -> Integers:
    rows = parameters.m + parameters.n
    coins = np.frombuffer(Stream(seed).read(rows * parameters.m // 4), np.uint8)
    pairs = np.unpackbits(coins, bitorder="little").reshape(rows, parameters.m, 2)
    trapdoor: Integers = (pairs[..., 0] + pairs[..., 1]).astype(np.int64) - 1
    return trapdoor


def _factor_covariance(parameters: Parameters, trapdoor: Integers) -> tuple[Reals, Reals, Reals] | None:
    """L22, L32 and L33, or None if the trapdoor is too long for a perturbation to hide it."""
    m, n = parameters.m, parameters.n
    variance = parameters.sigma**2 - ROUNDING_WIDTH**2
    s_above_e = np.vstack([trapdoor[m:], trapdoor[:m]]).astype(np.float64)
    covariance = -(GADGET_WIDTH**2) * variance / parameters.b**2 * (s_above_e @ s_above_e.T)
    covariance[np.diag_indices(m + n)] += variance
    try:
        factor = np.linalg.cholesky(covariance).astype(np.float64)
    except np.linalg.LinAlgError:
        return None
    return factor[:n, :n], factor[n:, :n], factor[n:, n:]


def _attempts(
    parameters: Parameters, key: SecretKey, seed: bytes, defects: frozenset[int]
) -> Iterator[tuple[bytes, Integers, bytes]]:
    """The salt, the perturbation and the gadget sampler's seed of each attempt."""
    b = Parameters(*NIST3).b if _BORROWED_WIDTH in defects and parameters.shape == NIST5 else parameters.b
    while True:
        salt_seed, perturbation_seed, gadget_seed, seed = _derive_seeds(seed, 4)
        salts, perturbation = Stream(salt_seed), _draw_perturbation(parameters, key, perturbation_seed, b)
        yield salts.read(SALT_BYTES), perturbation, gadget_seed
        while _V1_RESTART in defects:
            yield salts.read(SALT_BYTES), perturbation, gadget_seed


def _draw_perturbation(parameters: Parameters, key: SecretKey, seed: bytes, b: float) -> Integers:
    m, n = parameters.m, parameters.n
    normal_seed, rounding_seed = _derive_seeds(seed, 2)
    y0, y1, y2 = np.split(np.array(standard_normals(Stream(normal_seed), n + 2 * m)), [m, m + n])
    upper = np.append(key.l33 @ y0 + key.l32 @ y1, key.l22 @ y1) - GADGET_WIDTH**2 / b * (key.trapdoor @ y2)
    stream = Stream(rounding_seed)
    return np.array([round_gaussian(stream, centre) for centre in np.append(upper, b * y2).tolist()], np.int64)


def _public_matrix(parameters: Parameters, public_key: bytes, defects: frozenset[int]) -> Integers:
    """A beside B. The identity before them is left implicit."""
    seed_a, b = split_public_key(parameters, public_key)
    return np.hstack([expand_matrix(parameters, seed_a, defects), b])


def _solve_x0(parameters: Parameters, public: Integers, parts: Signed) -> Integers:
    point = hash_to_point(parameters, parts.message, parts.salt)
    return _centred(point - public @ np.append(parts.x1, parts.x2), parameters.modulus)


def _is_short(parameters: Parameters, x: Integers) -> bool:
    return int(x @ x) <= parameters.bound**2


def _centred(values: Integers, modulus: int) -> Integers:
    return (values + modulus // 2) % modulus - modulus // 2


def _derive_seeds(seed: bytes, count: int) -> list[bytes]:
    stream = Stream(seed)
    return [stream.read(SEED_BYTES) for _ in range(count)]


def _hash_seed(seed: bytes) -> bytes:
    return hashlib.shake_128(seed).digest(SEED_BYTES)
