"""Numbers to strings and back."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOATS, INTEGERS, STRING, DType
from graphferry.ir.primitives.strings import print_integers
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.parsing import parse_floats, parse_integers
from graphferry.oplib.strings.printing import MOST_DECIMALS, fixed_point
from graphferry.oplib.strings.spans import Spans, join_columns, repeated
from graphferry.support.errors import ConversionError, InvalidGraphError

_WIDEST = 2**16


def _up_to(text: Spans, lengths: Value) -> Spans:
    return Spans(text.begins, lengths, text.data)


def _formatted(text: Spans, width: int, flag: str, *, is_number: bool) -> Spans:
    """What one of printf's flags and a width make of the plain text."""
    first_bytes = p.gather(v.append(text.data, 0), text.begins)
    signs = v.int32(p.equal(first_bytes, ord("-")))
    if is_number and flag in ("+", " "):
        text = join_columns([_up_to(repeated(flag.encode(), signs), 1 - signs), text])
    if width < 1:
        return text
    missing = p.maximum(width - text.lengths, 0)
    spaces = _up_to(repeated(b" " * width, missing), missing)
    if not is_number or flag != "0":
        return join_columns([text, spaces] if flag == "-" else [spaces, text])
    zeros = p.where(p.gather(text.data, text.ends - 1) <= ord("9"), missing, 0)  # not for inf and nan
    sign, digits = _up_to(text, signs), text.cut(text.begins + signs, text.ends)
    return join_columns([_up_to(spaces, missing - zeros), sign, _up_to(repeated(b"0" * width, zeros), zeros), digits])


@translates("AsString")
def as_string(x: Value, *, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> Value:
    if x.dtype not in FLOATS | dtypes.COMPLEXES and (precision >= 0 or scientific or shortest):
        raise InvalidGraphError(f"{dtypes.name(x.dtype)} cannot be printed with a precision, or as a float.")
    if fill not in ("", " ", "+", "-", "0", "#"):
        raise InvalidGraphError(f"'{fill}' is no fill.", advice="use a space, +, -, 0 or #")
    if x.dtype == BOOL:
        return p.where(x, p.constant(b"true", STRING), b"false")
    flat, is_fixed = p.flatten(x), not (scientific or shortest) and precision <= MOST_DECIMALS
    is_float = x.dtype in (FLOAT16, BFLOAT16, FLOAT32) and is_fixed and fill not in ("+", " ", "#")
    if width > _WIDEST or not (is_float or x.dtype in INTEGERS or x.dtype == STRING):
        size, digits = (f"{mark}{number}" if number >= 0 else "" for mark, number in (("", width), (".", precision)))
        kind = "d" if x.dtype in INTEGERS else "g" if shortest else "e" if scientific else "f"
        raise ConversionError(
            f"the format '%{fill}{size}{digits}{kind}' is not supported for {dtypes.name(x.dtype)}.",
            advice=f"print integers, or float32 with a precision of at most {MOST_DECIMALS}",
        )
    if is_float:
        strings = fixed_point(p.cast(flat, FLOAT32), 6 if precision < 0 else precision).strings()
    else:
        strings = flat if x.dtype == STRING else print_integers(flat)
    flag = "" if x.dtype.kind == "u" and fill in ("+", " ") else fill
    if width > 0 or flag in ("+", " "):
        strings = _formatted(Spans.of(strings), width, flag, is_number=x.dtype != STRING).strings()
    return p.reshape_like(strings, x)


@translates("StringToNumber")
def string_to_number(strings: Value, *, out_type: DType) -> Value:
    parse = parse_floats if out_type in FLOATS else parse_integers
    return p.reshape_like(parse(Spans.of(strings), out_type), strings)
