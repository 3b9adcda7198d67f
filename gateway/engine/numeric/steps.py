"""The instructions of a numeric program, which is written in postfix order and run on a stack."""

from enum import IntEnum, auto


class Op(IntEnum):
    # These push a row's value from an input column.
    INTEGER = auto()
    FIXED = auto()
    MIXED = auto()
    WIDE = auto()
    TEXT = auto()
    FLOAT4 = auto()
    FLOAT8 = auto()
    # These replace the value on top.
    NEGATE = auto()
    ABS = auto()
    TRIM_SCALE = auto()
    SQRT = auto()
    EXP = auto()
    LN = auto()
    LOG10 = auto()
    # These replace two values. The second of a rounding is the number of places.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    DIVIDE_WHOLE = auto()
    REMAINDER = auto()
    POWER = auto()
    LOG = auto()
    ROUND = auto()
    TRUNC = auto()
    FLOOR = auto()
    CEIL = auto()
    COMPARE = auto()
    # These replace a count, a sum and a sum of squares.
    VAR_POP = auto()
    VAR_SAMP = auto()
    STDDEV_POP = auto()
    STDDEV_SAMP = auto()
    # One of these ends a program, and says what type the result has.
    TO_WIDE = auto()
    TO_FLOAT8 = auto()
    TO_INTEGER = auto()


STEP_WORDS = 6
# PostgreSQL gives an inexact result at least so many.
SIGNIFICANT_DIGITS = 16
# A value on the stack is a 256-bit integer and a scale.
VALUE_BYTES = 40
# What the compiled code says of each row.
SETTLED, NULL, DECLINED = range(3)
