"""to_number."""

import re
from decimal import Decimal

from gateway.errors import FeatureNotSupported, InvalidTextRepresentation
from gateway.planner.functions.number_format.layout import ROMAN, roman
from gateway.planner.functions.number_format.template import Template, Text, parse
from gateway.planner.functions.rules import constant_value, in_python, strict
from gateway.planner.functions.signature import Lowering, function
from gateway.types.core import TEXT
from gateway.types.core import numeric as numeric_type
from gateway.types.exact import numeric, numeric_math

_DIGITS = "0123456789"


class _Reader:
    """Reads one number. Each part of the template takes about one character, whatever that is."""

    def __init__(self, template: Template, text: str) -> None:
        self._template = template
        self._text = text
        self._place = 0
        self._sign = " "
        self._digits = ""

    def _peek(self, ahead: int = 0) -> str:
        return self._text[self._place + ahead : self._place + ahead + 1] or "\0"

    def _take(self, characters: str) -> str:
        if (character := self._peek()) not in characters:
            return ""
        self._place += 1
        return character

    def _skip(self, count: int) -> None:
        """Passes over characters that cannot be part of a number."""
        for _ in range(count):
            self._place += self._peek() not in f"{_DIGITS}.,+-"

    def number(self) -> str:
        for part in self._template.parts:
            if self._place >= len(self._text):
                break
            if isinstance(part, Text):
                self._place += len(part.text)
            else:
                self._keyword(part.upper())
        return self._sign + self._digits.removesuffix(".")

    def _keyword(self, keyword: str) -> None:
        match keyword:
            case "0" | "9" | ".":
                self._digit(keyword)
                self._place += 1
            case "," if "FM" not in self._template:
                self._take(",")
            case "L":
                self._skip(1)
            case "TH" if "." not in self._template and "RN" not in self._template:
                self._skip(2)
            case "MI" | "PL" | "SG":
                if sign := self._take({"MI": "-", "PL": "+", "SG": "+-"}[keyword]):
                    self._sign = sign
                else:
                    self._skip(1)
            case "RN":
                self._roman()

    def _digit(self, keyword: str) -> None:
        template = self._template
        self._take(" ")
        if self._sign == " " and keyword != "." and not self._digits.strip("."):
            self._sign = self._take("+-<" if "PR" in template else "+-").replace("<", "-") or " "
        character, (_, point, decimals) = self._peek(), self._digits.partition(".")
        if character in _DIGITS and point and len(decimals) == template.decimals:
            return
        was_read = character in _DIGITS or (character == "." and "." in template and not point)
        self._digits += character * was_read
        if self._sign != " " or not self._digits.strip("."):
            return
        if was_read and "S" in template and self._peek(1) in "+-":
            self._place += 1
            self._sign = self._peek()
        elif not was_read and template.keywords & {"MI", "PL", "SG"} and character in "+-":
            self._sign = character

    def _roman(self) -> None:
        match = re.compile(r"\s*([MDCLXVI]{0,15})", re.IGNORECASE).match(self._text, self._place)
        assert match
        numeral = match[1].upper()
        value = sum(ROMAN[each] for each in re.findall("|".join(ROMAN), numeral))
        if roman(value) != numeral:
            raise InvalidTextRepresentation("invalid Roman numeral")
        self._place = match.end()
        self._digits += str(value)


def _to_number(text: str, format: str) -> Decimal | None:
    if not format:
        return None
    template = parse(format)
    if "EEEE" in template:
        raise FeatureNotSupported('"EEEE" not supported for input')
    number = _Reader(template, text).number()
    decimals = len(number.partition(".")[2])
    digits = len(number) if "RN" in template else template.whole_digits + decimals
    value = numeric.from_text(number)
    if value and value.adjusted() >= digits - decimals:
        raise numeric.field_overflow(numeric_type(digits, decimals))
    if not template.shift:
        return value
    return numeric_math.multiply(value, numeric_math.power(Decimal(10), Decimal(-template.shift)))


def _lower(call: Lowering) -> str:
    """Lowers to_number. Under a format of only digits and a point, a number that fits is read by a cast."""
    text, general = call.sql[0], in_python("to_number", _to_number)(call)
    plain = re.fullmatch(r"(?:FM)?(9{1,99})(?:[D.](9{1,99}))?", constant_value(call.args[1]) or "")
    if not plain:
        return general
    fraction = rf"(\.\d{{1,{len(plain[2])}}})?" if plain[2] else ""
    fits = rf"regexp_full_match({text}, '-?\d{{1,{len(plain[1])}}}{fraction}')"
    digits = f"CASE WHEN NOT {fits} THEN {call.cast(general, call.type, TEXT)} ELSE {text} END"
    return call.cast(digits, TEXT, call.type)


function("to_number(text, text) -> numeric", _lower, fold=strict(_to_number))
