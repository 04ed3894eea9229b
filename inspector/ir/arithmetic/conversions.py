"""Conversions to and from floating point, on lanes."""

from functools import partial

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES, SIGNED_DTYPES, Bits, LaneFunction, on_arrays
from inspector.ir.arithmetic.rounding import FORMATS, TO_INTEGRAL, decode, encode, two_sum
from inspector.ir.expr import Conversion, Rounding
from inspector.ir.types import Type


def conversion_function(source: Type, conversion: Conversion) -> LaneFunction:
    target = conversion.target
    convert = _from_integer if not source.is_float else _between_floats if target.is_float else _to_integer
    return on_arrays(partial(convert, source, target, conversion.rounding))


def _from_integer(source: Type, target: Type, rounding: Rounding, bits: Bits) -> Bits:
    number = bits.view(SIGNED_DTYPES[source.bits]) if source.is_signed else bits
    if source.bits < 64:
        return encode(number.astype(np.float64), target, rounding)
    low = number & 0xFFFFFFFF
    nearest, error = two_sum((number - low).astype(np.float64), low.astype(np.float64))
    return encode(nearest, target, rounding, error)


def _between_floats(source: Type, target: Type, rounding: Rounding, bits: Bits) -> Bits:
    number = decode(bits, source)
    converted = encode(number, target, rounding)
    if Type.F64 not in (source, target) or not (is_nan := np.isnan(number)).any():
        return converted
    # To or from a double, a NaN keeps its sign and the top of its payload.
    source_fraction, fraction = FORMATS[source].fraction_bits, FORMATS[target].fraction_bits
    wide = bits.astype(np.uint64)
    payload = (wide << (64 - source_fraction)) >> (64 - fraction)
    quiet_nan = (1 << (target.bits - 1)) - (1 << (fraction - 1))
    nans = ((wide >> (source.bits - 1)) << (target.bits - 1)) | quiet_nan | payload
    return np.where(is_nan, nans.astype(converted.dtype), converted)


def _to_integer(source: Type, target: Type, rounding: Rounding, bits: Bits) -> Bits:
    """Saturates. A NaN gives 0, or only the top bit if either type has 64 bits."""
    number = TO_INTEGRAL[rounding](decode(bits, source))
    dtype = (SIGNED_DTYPES if target.is_signed else DTYPES)[target.bits]
    limits = np.iinfo(dtype)
    converted = np.maximum(number, limits.min).astype(dtype)
    converted[number >= float(limits.max)] = limits.max
    converted = converted.view(DTYPES[target.bits])
    converted[np.isnan(number)] = 1 << (target.bits - 1) if 64 in (source.bits, target.bits) else 0
    return converted
