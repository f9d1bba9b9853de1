"""The values that each form is tried on: the edges of its types, and seeded random ones."""

import functools
import itertools
import random
import struct

THREADS = 2048
SLOTS = 4  # of 64 bits, for each thread's sources and for its results

# Exponent bits and fraction bits.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
FLOATS |= {"e4m3": (4, 3), "e5m2": (5, 2)}


def bits_of(kind):
    if kind == "pred":
        return 1
    if kind.endswith("x2"):
        return 2 * bits_of(kind[:-2])
    return 1 + sum(FLOATS[kind]) if kind in FLOATS else int(kind[1:])


def float_edges(kind):
    exponent_bits, fraction_bits = FLOATS[kind]
    least_normal = 1 << fraction_bits
    one = ((1 << exponent_bits - 1) - 1) * least_normal
    infinity = ((1 << exponent_bits) - 1) * least_normal
    half = least_normal // 2
    magnitudes = [0, 1, least_normal - 1, least_normal, least_normal + 1, one - least_normal]
    magnitudes += [one - 2, one - 1, one, one + 1, one + half, one + least_normal + half // 2]
    magnitudes += [infinity - least_normal - 1, infinity - 1, infinity]
    magnitudes += [infinity + 1, infinity + half + 1]  # a signalling NaN, and a quiet one
    return [sign << bits_of(kind) - 1 | value for sign in (0, 1) for value in magnitudes]


def integer_edges(bits):
    top = 1 << bits - 1
    values = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 127, 128, 255, 256, 65504, 65520]
    values += [-1, -2, -128, -129, top - 1, top, top + 1, 2**24 + 1, 2**32 - 1, 2**53 + 1]
    return [value % (1 << bits) for value in [*values, 2**62 + 2**38 + 1, -(2**62 + 2**54 + 1)]]


def edges(kind):
    if kind.endswith("x2"):
        halves = edges(kind[:-2])
        return [high << bits_of(kind) // 2 | low for low, high in zip(halves, halves[5:] + halves)]
    if kind == "pred":
        return [0, 1]
    return float_edges(kind) if kind in FLOATS else integer_edges(bits_of(kind))


def drawn(kind, source):
    """Floats have exponents at which other types end, and short fractions, which make ties."""
    if kind.endswith("x2"):
        return drawn(kind[:-2], source) << bits_of(kind) // 2 | drawn(kind[:-2], source)
    bits = source.getrandbits(bits_of(kind))
    choice = source.getrandbits(8)
    if choice % 8 == 0:
        return edges(kind)[source.getrandbits(16) % len(edges(kind))]
    if kind not in FLOATS or choice % 8 == 1:
        return bits >> (source.getrandbits(6) % bits_of(kind) if choice % 2 == 0 else 0)
    exponent_bits, fraction_bits = FLOATS[kind]
    near = [0, 0, 0, 0, 0, 7, 15, 31, 63, -8, -15, -24, -63, -126, -133, 127][choice // 16]
    bias = (1 << exponent_bits - 1) - 1
    exponent = min(max(bias + near + source.getrandbits(3) - 4, 0), 2 * bias)
    dropped = source.getrandbits(6) % fraction_bits if choice % 2 else 0
    fraction = bits % (1 << fraction_bits) >> dropped << dropped
    return (bits >> bits_of(kind) - 1 << exponent_bits | exponent) << fraction_bits | fraction


@functools.cache
def rows_for(kinds):
    """Every pair of edges of the first two sources, and then random rows."""
    source = random.Random(1)
    starts = itertools.chain(itertools.product(*map(edges, kinds[:2])), itertools.repeat(()))
    return [
        (*start, *(drawn(kind, source) for kind in kinds[len(start) :]))
        for start in itertools.islice(starts, THREADS)
    ]


@functools.cache
def input_bytes(kinds):
    padded = (value for row in rows_for(kinds) for value in (*row, *[0] * (SLOTS - len(row))))
    return struct.pack(f"<{THREADS * SLOTS}Q", *padded)
