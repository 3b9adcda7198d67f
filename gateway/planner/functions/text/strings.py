"""String functions and operators."""

import re
import unicodedata
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.engine.plan import Kernel, fail, quote
from gateway.errors import (
    InvalidParameterValue,
    ProgramLimitExceeded,
    SqlSyntaxError,
    SubstringError,
)
from gateway.planner.functions.regex.classes import CLASSES
from gateway.planner.functions.rules import (
    checked,
    constant_value,
    in_python,
    printed,
    python_function,
    strict,
)
from gateway.planner.functions.signature import Lowering, function, operator
from gateway.planner.functions.sizes import SMALL_BYTES, within_memory
from gateway.types.core import TEXT

# PostgreSQL's limit on the bytes of one value.
_LONGEST = 2**30 - 5
NEGATIVE_LENGTH = (SubstringError, "negative substring length not allowed")
_SHORT_REPLACEMENT = 16
_FEW_CHARACTERS = 4
_MOST_MATCHED_PARTS = 10
_MOST_MARKS = 200
_RUN_OF_MARKS = rf"[\pM\x{{FF9E}}\x{{FF9F}}]{{{_MOST_MARKS}}}"

for _declaration, _sql in {
    "length(text) -> int4": "CAST(length({0}) AS INTEGER)",
    "length(bpchar) -> int4": "CAST(length({0}) AS INTEGER)",
    "char_length(text) -> int4": "CAST(length({0}) AS INTEGER)",
    "char_length(bpchar) -> int4": "CAST(length({0}) AS INTEGER)",
    "character_length(text) -> int4": "CAST(length({0}) AS INTEGER)",
    "character_length(bpchar) -> int4": "CAST(length({0}) AS INTEGER)",
    "octet_length(text) -> int4": "CAST(strlen({0}) AS INTEGER)",
    "bit_length(text) -> int4": "CAST(8 * strlen({0}) AS INTEGER)",
    "strpos(text, text) -> int4": "CAST(strpos({0}, {1}) AS INTEGER)",
    "position(text, text) -> int4": "CAST(strpos({0}, {1}) AS INTEGER)",
    "starts_with(text, text) -> bool": "starts_with({0}, {1})",
    "ascii(text) -> int4": "ascii({0})",
    "left(text, int4) -> text": "left({0}, {1})",
    "right(text, int4) -> text": "right({0}, {1})",
    "translate(text, text, text) -> text": "translate({0}, {1}, {2})",
    "lower(text) -> text": "lower({0})",
    "md5(text) -> text": "md5({0})",
    "to_hex(int4) -> text": "lower(hex(CAST({0} AS BIGINT) & 4294967295))",
    "to_hex(int8) -> text": "lower(hex({0}))",
    "to_bin(int4) -> text": "bin(CAST({0} AS BIGINT) & 4294967295)",
    "to_bin(int8) -> text": "bin({0})",
    "to_oct(int4) -> text": "printf('%o', CAST({0} AS BIGINT) & 4294967295)",
}.items():
    function(_declaration, _sql)
python_function("to_oct(int8) -> text", lambda number: f"{number % 2**64:o}")


def _padded_bytes(call: Lowering) -> str:
    text, length = call.sql[0], call.args[0].type.length
    return f"CAST(strlen({text}){f' + {length} - length({text})' if length else ''} AS INTEGER)"


function("octet_length(bpchar) -> int4", _padded_bytes)
operator("text ^@ text -> bool", "starts_with({0}, {1})")


def _trim(name: str, call: Lowering) -> str:
    """Lowers a trim. The engine's trim is slow even where there is nothing to cut, which is usual."""
    text, characters = (*call.sql, "' '")[:2]
    trimmed = f"{name}({text}, {characters})"
    known = constant_value(call.args[1]) if len(call.args) > 1 else " "
    if not known or len(known) > _FEW_CHARACTERS:
        return trimmed
    ends = {"ltrim": ["prefix"], "rtrim": ["suffix"], "trim": ["prefix", "suffix"]}[name]
    tests = " OR ".join(f"{end}({text}, {quote(each)})" for end in ends for each in known)
    return f"CASE WHEN {tests} THEN {trimmed} ELSE {text} END"


for _name, _engine_name in {"btrim": "trim", "ltrim": "ltrim", "rtrim": "rtrim"}.items():
    function(f"{_name}(text) -> text", partial(_trim, _engine_name))
    function(f"{_name}(text, text) -> text", partial(_trim, _engine_name))


def _joined(call: Lowering) -> str:
    left, right = (call.cast(sql, arg.type, TEXT) for sql, arg in zip(call.sql, call.args, strict=True))
    return f"({left} || {right})"


def _concat(name: str, call: Lowering) -> str:
    return f"{name}({', '.join(printed(call, position) for position in range(len(call.args)))})"


operator("text || text -> text", "({0} || {1})", fold=strict(str.__add__))
operator("text || anynonarray -> text", _joined)
operator("anynonarray || text -> text", _joined)
function("concat(any...) -> text", partial(_concat, "concat"))
function("concat_ws(text, any...) -> text", partial(_concat, "concat_ws"))


def _upper(text: str) -> str:
    """Lowers upper. The engine by itself would turn ß into ẞ."""
    return (
        f"CASE WHEN contains({text}, 'ß') THEN replace(upper(replace({text}, 'ß', chr(0))), chr(0), 'ß') "
        f"ELSE upper({text}) END"
    )


def _title_case(texts: pa.Array, of_unusual: pa.Array) -> pa.Array:
    """Capitalises words of ASCII and Latin-1 letters, whose case is one bit of their last byte."""
    validity, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[: texts.offset + len(texts) + 1]
    text = np.frombuffer(data or b"", np.uint8)[: bounds[-1]]
    is_second = text & 0xC0 == 0x80
    has_case = ((text | 32) - ord("a") < 26) | is_second
    is_first = np.append(True, ~(has_case | (text - ord("0") < 10) | (text >= 0x80)))
    is_first[bounds] = True
    is_first[1:-1] |= is_first[:-2] & is_second[1:]
    case = has_case * np.uint8(32)
    buffers = [validity, offsets, pa.py_buffer((text | case) ^ case * is_first[:-1])]
    of_usual = pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)
    return pc.coalesce(of_unusual, of_usual)


_TITLE = Kernel("title_case", ("VARCHAR",) * 2, "VARCHAR", _title_case, in_scans=pa.string())


def _initcap(call: Lowering) -> str:
    text = call.sql[0]
    words = f"regexp_extract_all({text}, '[{CLASSES['alnum']}]+|[^{CLASSES['alnum']}]*')"
    capitalised = f"{_upper('left(word, 1)')} || lower(substring(word, 2))"
    general = f"list_aggregate(list_transform({words}, lambda word: {capitalised}), 'string_agg', '')"
    unusual = f"strlen({text}) > length({text}) AND regexp_matches({text}, '[^[:ascii:]À-ÖØ-Þà-öø-þ]')"
    return call.kernel(_TITLE, text, f"CASE WHEN {unusual} THEN {general} END")


def _fold_character(character: str) -> str:
    """Unicode's simple folding, which never changes the length."""
    return next(each for each in (character.casefold(), character.lower(), character) if len(each) == 1)


def _casefold(call: Lowering) -> str:
    """Lowers casefold. Up to the end of Latin-1 that is the same as lower, but for the micro sign."""
    general = in_python("casefold", lambda text: "".join(map(_fold_character, text)))(call)
    unusual = rf"regexp_matches({call.sql[0]}, '[^\x00-\xb4\xb6-\xff]')"
    return f"CASE WHEN {unusual} THEN {general} ELSE lower({call.sql[0]}) END"


# The engine keeps a letter and its accents together.
_REVERSE = Kernel("reverse_code_points", ("VARCHAR",), "VARCHAR", pc.utf8_reverse)

function("upper(text) -> text", _upper("{0}"))
function("initcap(text) -> text", _initcap)
function("casefold(text) -> text", _casefold)
function(
    "reverse(text) -> text",
    lambda call: "CASE WHEN strlen({0}) > length({0}) THEN {1} ELSE reverse({0}) END".format(
        call.sql[0], call.kernel(_REVERSE, call.sql[0])
    ),
)


def _substring(call: Lowering) -> str:
    """Lowers substring. The engine by itself would count a start below 1 from the end."""
    start, *length = (constant_value(arg) for arg in call.args[1:])
    if start is not None and start >= 1 and all(each is not None and each >= 0 for each in length):
        return f"substring({', '.join(call.sql)})"
    first = "CASE WHEN {1} < 1 THEN 1 ELSE {1} END"
    if not length:
        return f"substring({{0}}, {first})".format(*call.sql)
    count = "CASE WHEN {1} >= 1 THEN {2} WHEN CAST({1} AS BIGINT) + {2} < 1 THEN 0 ELSE {1} + {2} - 1 END"
    return checked(f"substring({{0}}, {first}, {count})", ("{2} < 0", *NEGATIVE_LENGTH))(call)


for _name in ("substring", "substr"):
    function(f"{_name}(text, int4) -> text", _substring)
    function(f"{_name}(text, int4, int4) -> text", _substring)
for _type in ("text", "bytea"):
    function(
        f"overlay({_type}, {_type}, int4, int4) -> {_type}",
        body="substr($1, 1, $3 - 1) || $2 || substr($1, $3 + $4)",
    )
    function(
        f"overlay({_type}, {_type}, int4) -> {_type}", body="overlay($1 placing $2 from $3 for length($2))"
    )


def _pad(name: str, call: Lowering) -> str:
    text, length, fill = (*call.sql, "' '")[:3]
    value = f"{name}({text}, {length}, {fill})"
    if len(call.args) == 3:
        cut = f"left({text}, CASE WHEN {length} < 0 THEN 0 ELSE {length} END)"
        value = f"(CASE WHEN {fill} = '' THEN {cut} ELSE {value} END)"
    if (constant_value(call.args[1]) or _LONGEST) <= SMALL_BYTES:
        return value
    size = f"CASE WHEN {text} IS NOT NULL AND {fill} IS NOT NULL THEN {length} END"
    return _sized(call, size, value, _LONGEST // 4)


def _repeat(call: Lowering) -> str:
    text, times = call.sql
    return _sized(call, f"strlen({text}) * {times}", f"repeat({text}, {times})")


def _replace(call: Lowering) -> str:
    text, old, new = call.sql
    value = f"replace({text}, {old}, {new})"
    if isinstance(known := constant_value(call.args[2]), str) and len(known) <= _SHORT_REPLACEMENT:
        return value
    matches = f"(strlen({text}) - strlen(replace({text}, {old}, ''))) // nullif(strlen({old}), 0)"
    may_be_large = f"strlen({text}) * strlen({new}) > {SMALL_BYTES}"
    return _sized(call, f"CASE WHEN {may_be_large} THEN {matches} * strlen({new}) END", value)


def _sized(call: Lowering, size: str, value: str, longest: int = _LONGEST) -> str:
    too_long = fail(ProgramLimitExceeded, "requested length too large")
    return f"(CASE WHEN {size} > {longest} THEN {too_long} ELSE {within_memory(call, size, value)} END)"


for _name in ("lpad", "rpad"):
    function(f"{_name}(text, int4) -> text", partial(_pad, _name))
    function(f"{_name}(text, int4, text) -> text", partial(_pad, _name))
function("repeat(text, int4) -> text", _repeat)
function("replace(text, text, text) -> text", _replace)

_ANY_PART = checked(
    "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {1} <> '' "
    "THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END",
    ("{2} = 0", InvalidParameterValue, "field position must not be zero"),
)


def _split_part(call: Lowering) -> str:
    """The engine makes a list of all the parts, so an early one is found sooner in other ways."""
    text, (delimiter, position) = call.sql[0], map(constant_value, call.args[1:])
    if delimiter and position == 1:
        end = f"strpos({text}, {call.sql[1]})"
        return f"CASE WHEN {end} > 0 THEN left({text}, {end} - 1) ELSE {text} END"
    if delimiter and len(delimiter) == 1 and position and 1 < position <= _MOST_MATCHED_PARTS:
        mark = rf"\x{{{ord(delimiter):x}}}"
        return f"regexp_extract({text}, '^(?:[^{mark}]*{mark}){{{position - 1}}}([^{mark}]*)', 1)"
    return _ANY_PART(call)


function("split_part(text, text, int4) -> text", _split_part)
function(
    "chr(int4) -> text",
    checked(
        "chr({0})",
        ("{0} < 0", InvalidParameterValue, "character number must be positive"),
        ("{0} = 0", ProgramLimitExceeded, "null character not permitted"),
        (
            "{0} > 1114111 OR {0} BETWEEN 55296 AND 57343",
            ProgramLimitExceeded,
            "requested character not valid for encoding",
        ),
    ),
)


def _normalize(text: str, form: Any) -> str:
    if form.upper() not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise InvalidParameterValue(f"invalid normalization form: {form}")
    # Python sorts a run of marks in quadratic time, and no other thread can run meanwhile.
    if len(text) > 10 * _MOST_MARKS and pc.match_substring_regex(text, _RUN_OF_MARKS).as_py():
        raise ProgramLimitExceeded(f"cannot normalize a run of {_MOST_MARKS} or more combining marks")
    return unicodedata.normalize(form.upper(), text)


def _unescape(escape: re.Match[str]) -> str:
    digits = escape[escape.lastindex or 0]
    if digits == "\\":
        if not escape.lastindex:
            raise SqlSyntaxError("invalid Unicode escape")
        return digits
    if not 0 < int(digits, 16) <= 0x10FFFF:
        raise InvalidParameterValue(f"invalid Unicode code point: {digits}")
    return chr(int(digits, 16))


def _unistr(text: str) -> str:
    escapes = r"\\(?:(\\)|u?([0-9a-fA-F]{4})|\+([0-9a-fA-F]{6})|U([0-9a-fA-F]{8}))?"
    try:
        return re.sub(escapes, _unescape, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise SqlSyntaxError("invalid Unicode surrogate pair") from None


function("normalize(text) -> text", "nfc_normalize({0})")
function("is_normalized(text) -> bool", "({0} = nfc_normalize({0}))")
python_function("normalize(text, text) -> text", _normalize)
python_function("is_normalized(text, text) -> bool", lambda text, form: text == _normalize(text, form))
python_function("unistr(text) -> text", _unistr)
function("to_ascii(text) -> text")
function("unicode_assigned(text) -> bool")
