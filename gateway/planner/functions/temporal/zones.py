"""Time zones in SQL. The engine itself always runs in UTC, so every conversion names its zone."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.engine.plan import Kernel, fail, quote
from gateway.errors import InvalidParameterValue
from gateway.planner.functions.signature import Lowering, function
from gateway.planner.functions.temporal.fields import interval_parts
from gateway.planner.tree import Call, Constant
from gateway.types.temporal.calendar import DAY, SECOND, TIMESTAMP_INFINITY, days_from_civil
from gateway.types.temporal.local_time import (
    abbreviation_meaning,
    abbreviation_offset,
    is_abbreviation,
    is_zone,
    local_offsets,
)
from gateway.types.temporal.zones import find_zone, utc_offsets

_PERIOD = 8 * DAY
_PERIODS = range(*(days_from_civil(year, 1, 1) * DAY // _PERIOD for year in (1900, 2050)))
# Today's two, and two of the zone's history.
_USUAL_OFFSETS = 4


@dataclass(frozen=True)
class Zone:
    """A time zone, with a fixed `offset` (SQL for microseconds east), an `iana` name, or a `name` in SQL."""

    call: Lowering
    offset: str | None = None
    iana: str | None = None
    name: str = ""

    @classmethod
    def of_session(cls, call: Lowering) -> Zone:
        return cls._named(call, call.setting("timezone"))

    @classmethod
    def of_argument(cls, call: Lowering, position: int) -> Zone:
        """The zone that an argument names. Here an abbreviation comes before a zone of the same name."""
        argument, session = call.args[position], call.setting("timezone")
        if not (isinstance(argument, Constant) and isinstance(argument.value, str)):
            return cls(call, name=call.sql[position])
        word = argument.value.lower()
        if not is_abbreviation(word, session):
            return cls._named(call, argument.value) if is_zone(word) else cls(call, name=call.sql[position])
        meaning = abbreviation_meaning(word, session)
        if isinstance(meaning, str):
            return cls(call, name=quote(word))
        sign, (minutes, seconds) = "-" if meaning > 0 else "+", divmod(abs(meaning), 60)
        return cls._named(call, f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}")

    @classmethod
    def _named(cls, call: Lowering, name: str) -> Zone:
        zone = find_zone(name)
        if (fixed := zone.utcoffset(None)) is not None:
            return cls(call, str(int(fixed.total_seconds()) * SECOND), name=quote(name))
        return cls(call, iana=getattr(zone, "key", None), name=quote(name))

    def local(self, instant: str) -> str:
        return self._convert(instant, "TIMESTAMP", "+", _TO_LOCAL)

    def instant(self, local: str) -> str:
        return self._convert(local, "TIMESTAMPTZ", "-", _TO_INSTANT)

    def _convert(self, sql: str, type: str, sign: str, kernel: Kernel) -> str:
        if self.iana and self.call.has_many_rows:
            return self.call.let(sql, partial(_by_period, self.iana, type, sign))
        if self.iana:
            return f"timezone({quote(self.iana)}, {sql})"
        if self.offset is None:
            return self.call.kernel(kernel, sql, self.name, quote(self.call.setting("timezone")))
        # The engine's cast consults a calendar even in UTC, so it gets only the infinities.
        shift = "" if self.offset == "0" else f" {sign} ({self.offset})"
        null = "" if self.offset.lstrip("-").isdigit() else f"WHEN {self.offset} IS NULL THEN NULL "
        return self.call.let(
            sql,
            lambda x: (
                f"(CASE {null}WHEN isinf({x}) THEN CAST({x} AS {type}) "
                f"ELSE make_{type.lower()}(epoch_us({x}){shift}) END)"
            ),
        )


@lru_cache(maxsize=64)
def _steady_periods(zone: str) -> dict[int, str]:
    """For the zone's most usual offsets, a bit for each period that has it throughout, as SQL.

    The first and the last bit stand for all earlier and later times, and are never set.
    """
    # With a day to spare on each side, the bits serve instants as well as local times. The middle finds a
    # summer time that lasted only a week.
    times = np.array(_PERIODS)[:, None] * _PERIOD + (-DAY, _PERIOD // 2, _PERIOD + DAY)
    offsets = map(find_zone(zone).utcoffset, times.ravel().astype("datetime64[us]").tolist())
    found = np.array([int(each.total_seconds()) if each else 0 for each in offsets]).reshape(times.shape)
    is_steady = found.min(axis=1) == found.max(axis=1)
    is_steady[[0, -1]] = False
    return {
        offset: f"CAST(unhex('{np.packbits(is_steady & (found[:, 0] == offset)).tobytes().hex()}') AS BIT)"
        for offset, _ in Counter(found[is_steady, 0].tolist()).most_common(_USUAL_OFFSETS)
    }


def _by_period(zone: str, type: str, sign: str, time: str) -> str:
    """Shifts a time by looking up its period's offset.

    A look-up is several times quicker than the engine's calendar, which gets the times near a change.
    """
    first, last = _PERIODS[0] * _PERIOD, _PERIODS[-1] * _PERIOD
    place = f"CAST((least(greatest(epoch_us({time}), {first}), {last}) - ({first})) // {_PERIOD} AS INTEGER)"
    arms = (
        f"WHEN get_bit({bits}, {place}) = 1 "
        f"THEN make_{type.lower()}(epoch_us({time}) {sign} ({offset * SECOND}))"
        for offset, bits in _steady_periods(zone).items()
    )
    return f"(CASE {' '.join(arms)} ELSE timezone({quote(zone)}, {time}) END)"


def wall_time(call: Lowering, position: int, *, whole_days: bool = False) -> str:
    """The argument as the session's clocks show it. A date that was only cast to get here stays as it was.

    Midnight may not exist in a zone, which cannot matter to a caller that looks only at `whole_days`.
    """
    argument = call.args[position]
    if argument.type.name != "timestamptz":
        return call.sql[position]
    zone = Zone.of_session(call)
    if isinstance(argument, Call) and argument.signature.kind == "cast":
        source = argument.args[0]
        if source.type.name == "date" and (zone.offset or whole_days):
            return f"CAST({call.lower(source)} AS TIMESTAMP)"
        if source.type.name == "timestamp" and zone.offset:
            return call.lower(source)
    return zone.local(call.sql[position])


def _convert_column(to_local: bool, times: pa.Array, names: pa.Array, session: pa.Array) -> pa.Array:
    micros = times.cast(pa.int64()).fill_null(0).to_numpy()
    finite = np.abs(micros) != TIMESTAMP_INFINITY
    shifts = np.zeros_like(micros)
    zones = names.dictionary_encode()
    codes = zones.indices.fill_null(-1).to_numpy()
    for code, name in enumerate(zones.dictionary.to_pylist()):
        rows = finite & (codes == code)
        shifts[rows] = _offsets(to_local, micros[rows], name, session[0].as_py())
    missing = pc.or_(times.is_null(), names.is_null()).to_numpy(zero_copy_only=False)
    converted = micros + shifts * (SECOND if to_local else -SECOND)
    return pa.array(converted, pa.timestamp("us", None if to_local else "UTC"), mask=missing)


def _offsets(to_local: bool, micros: np.ndarray, name: str, session: str) -> np.ndarray | int:
    word = name.lower()
    if not is_abbreviation(word, session):
        return utc_offsets(micros, name) if to_local else local_offsets(micros, name)
    if isinstance(meaning := abbreviation_meaning(word, session), int):
        return meaning
    distinct, places = np.unique(micros, return_inverse=True)
    offsets = [abbreviation_offset(word, session, time, is_local=not to_local) for time in distinct.tolist()]
    return np.array(offsets, np.int64)[places]


_TO_LOCAL = Kernel(
    "to_local", ("TIMESTAMPTZ", "VARCHAR", "VARCHAR"), "TIMESTAMP", partial(_convert_column, True)
)
_TO_INSTANT = Kernel(
    "to_instant", ("TIMESTAMP", "VARCHAR", "VARCHAR"), "TIMESTAMPTZ", partial(_convert_column, False)
)


def _at_time_zone(call: Lowering) -> str:
    if len(call.args) == 1:
        zone = Zone.of_session(call)
    elif call.args[0].type.name == "interval":
        months, days, micros = interval_parts(call.sql[0])
        refusal = fail(InvalidParameterValue, "interval time zone must not include months or days")
        zone = Zone(call, f"(CASE WHEN {months} <> 0 OR {days} <> 0 THEN {refusal} ELSE {micros} END)")
    else:
        zone = Zone.of_argument(call, 0)
    return zone.local(call.sql[-1]) if call.type.name == "timestamp" else zone.instant(call.sql[-1])


for _zone in ("text, ", "interval, ", ""):
    function(f"timezone({_zone}timestamptz) -> timestamp", _at_time_zone)
    function(f"timezone({_zone}timestamp) -> timestamptz", _at_time_zone)
