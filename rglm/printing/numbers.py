"""R's rules for rounding numbers and writing them down."""

import math
import struct
import sys
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from rglm.printing.options import settings
from rglm.support.arrays import Floats

EPSILON = sys.float_info.epsilon

# R has two missing numbers and NumPy one, which stands for NA. This NaN differs from it only in its spare
# bits, so it is missing to NumPy and pandas and survives copying, but prints as R's "NaN".
_NAN_BYTES = struct.pack("<Q", 0x7FF8_0000_0000_0A4E)
NAN: float = struct.unpack("<d", _NAN_BYTES)[0]


def mark_nan(values: ArrayLike) -> Floats:
    """A copy whose missing values print as "NaN" (undefined) and not as "NA" (absent)."""
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isnan(array), NAN, array)


def is_marked_nan(value: float) -> bool:
    """Whether this is R's NaN and not its NA."""
    return value != value and struct.pack("<d", abs(value)) == _NAN_BYTES


def _not_finite(value: float, na: str) -> str:
    if value == value:
        return "Inf" if value > 0 else "-Inf"
    return "NaN" if is_marked_nan(value) else na


def _extended(value: Fraction) -> Fraction:
    """A positive number rounded to the 64 bits of an x86 long double."""
    unit = Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length() - 64)
    unit *= 2 if value >= unit * 2**64 else 1
    return round(value / unit) * unit


def _significand(size: float, digits: int) -> tuple[str, int]:
    """The leading digits after rounding, and the power of ten."""
    longer, _, exponent = f"{size:.{digits + 2}e}".partition("e")
    shift = int(exponent) - digits + 1
    # R takes powers of ten up to 27 from a table of doubles, which are exact only up to 22.
    if digits > 15 or not (longer.endswith("500") or 22 < abs(shift) <= 27):
        mantissa, _, exponent = f"{size:.{digits - 1}e}".partition("e")
        return mantissa.replace(".", ""), int(exponent)
    # Near a tie the error of R's scaling, which it does in extended precision, decides.
    if abs(shift) <= 27:
        scale = Fraction(float(10 ** abs(shift))) ** (1 if shift > 0 else -1)
    else:
        scale = _extended(Fraction(10) ** shift)
    rounded = str(round(_extended(Fraction(size) / scale)))
    return rounded, shift + len(rounded) - 1


def _measure(size: float, digits: int) -> tuple[int, int, int]:
    """Power of ten, significant digits needed and digits before the point, for a number not below 0."""
    leading, power = _significand(size, digits)
    needed = len(leading.rstrip("0")) or 1
    # 9996 is 1e+04 to three digits, but keeps its four places in fixed notation.
    carried = needed == 1 and 0 < power <= 27 and size < 10**power - 0.5 / 10 ** max(0, digits - power)
    return power, needed, max(1, power + 1 - carried)


def _notation(finite: list[float], digits: int, nsmall: int) -> tuple[str, int]:
    """The format and the width that suit all the numbers: fixed, unless scientific is narrower."""
    powers, needed, places = zip(*(_measure(abs(value), digits) for value in finite), strict=True)
    before = max(count + (value < 0) for count, value in zip(places, finite, strict=True))
    after = max(0, max(count - power - 1 for count, power in zip(needed, powers, strict=True)))
    decimals = max(needed) - 1
    exponent = 5 if max(powers) >= 100 or min(powers) <= -100 else 4
    scientific = (min(finite) < 0) + 1 + (decimals > 0) + decimals + exponent
    if before + (after > 0) + after > scientific + settings.scipen:
        return f".{decimals}e", scientific
    after = max(after, nsmall)
    return f".{after}f", before + (after > 0) + after


def format_numbers(
    values: ArrayLike, digits: int | None = None, *, nsmall: int = 0, na: str = "NA"
) -> list[str]:
    """R's `format` of a vector: one notation, common decimals and one width. A matrix is read by rows."""
    numbers: list[float] = np.asarray(values, dtype=np.float64).ravel().tolist()
    finite = list(filter(math.isfinite, numbers))
    notation, width = _notation(finite, digits or settings.digits, nsmall) if finite else ("", 0)
    # Adding zero turns -0.0 into 0.0.
    cells = [format(x + 0.0, notation) if math.isfinite(x) else _not_finite(x, na) for x in numbers]
    width = max([width, *(len(cell) for cell, x in zip(cells, numbers, strict=True) if not math.isfinite(x))])
    return [cell.rjust(width) for cell in cells]


def format_number(value: float, digits: int | None = None, *, nsmall: int = 0, na: str = "NA") -> str:
    """R's `format` of one number."""
    return format_numbers([value], digits, nsmall=nsmall, na=na)[0]


def as_character(value: float) -> str:
    """R's `as.character` of a number: at most 15 significant digits."""
    return format_number(value, 15).strip()


def format_pval(
    values: ArrayLike, digits: int | None = None, eps: float = EPSILON, *, na: str = "NA"
) -> list[str]:
    """R's `format.pval`: tiny and ordinary values are formatted apart, and those below `eps` as a bound."""
    digits = digits or max(1, settings.digits - 2)
    p = np.asarray(values, dtype=np.float64).ravel()
    cells = np.full(len(p), na, dtype=object)
    shown = p >= eps
    power = np.floor(np.log10(np.where(p > 0, p, 1e-50)))
    ordinary = power >= (-4 if digits > 1 else -3)
    for group in (shown & ordinary, shown & ~ordinary):
        cells[group] = format_numbers(p[group], digits)
    if (p < eps).any():
        cells[p < eps] = _bound(eps, max(1, digits - 2), max(map(len, cells[shown]), default=0))
    return list(cells)


def _bound(eps: float, digits: int, room: int) -> str:
    """Such as "< 2.2e-16", shortened to suit neighbours that are `room` wide (0 when there are none)."""
    if room and digits > 1 and digits + 6 > room:
        digits = max(1, room - 7)
    return ("<" if digits == 1 and room <= 6 else "< ") + format_number(eps, digits)


def _powers_of_ten() -> Floats:
    """Ten to each power below 512 by repeated squaring, whose rounding errors decide R's ties."""
    powers, square = [1.0], 10.0
    while len(powers) < 512:
        powers, square = powers + [power * square for power in powers], square * square
    return np.array(powers)


_POWERS = _powers_of_ten()


def signif(values: ArrayLike, digits: int = 6) -> Floats:
    """R's `signif`: round to significant digits."""
    x = np.asarray(values, dtype=np.float64)
    regular = np.isfinite(x) & (x != 0) & (digits <= 22)
    with np.errstate(all="ignore"):
        power = np.floor(np.log10(np.abs(np.where(regular, x, 1.0))))
        shift = (min(max(1, digits), 22) - 1 - power).astype(int)
        scale, excess = _POWERS[np.minimum(np.abs(shift), 308)], _POWERS.take(shift - 308, mode="clip")
        rounded = np.where(
            shift > 0, np.rint(x * scale * excess) / scale / excess, np.rint(x / scale) * scale
        )
    return np.where(regular & np.isfinite(rounded), rounded, x)


def round_half_even(values: ArrayLike, digits: float = 0) -> Floats:
    """R's `round`: the nearer of the two neighbouring decimals as doubles, or the even one in a tie."""
    x = np.asarray(values, dtype=np.float64)
    places = math.floor(min(max(digits, -308), 324) + 0.5)
    if places == 0:
        return np.asarray(np.rint(x))
    size = np.abs(x)
    with np.errstate(all="ignore"):
        scale = _POWERS[min(places, 308)] if places > 0 else 1 / _POWERS[-places]
        excess = _POWERS[max(places - 308, 0)]
        scaled = size * scale * excess
        whole = np.floor(scaled)
        down, up = whole / scale / excess, np.ceil(scaled) / scale / excess
        nearer_down = (size - down < up - size) | ((size - down == up - size) & (whole % 2 == 0))
        has_room = places + (np.frexp(size)[1] - 0.5) * math.log10(2) <= sys.float_info.dig
    changes = np.isfinite(x) & has_room & (places < 324)
    return np.where(changes, np.copysign(np.where(nearer_down, down, up), x), x)


def zapsmall(values: ArrayLike, digits: int | None = None) -> Floats:
    """R's `zapsmall`: round so that values which are negligible beside the largest become zero."""
    x = np.asarray(values, dtype=np.float64)
    digits = digits or settings.digits
    largest = np.abs(x[~np.isnan(x)]).max(initial=0.0)
    return round_half_even(x, max(0, digits - math.log10(largest)) if largest > 0 else digits)
