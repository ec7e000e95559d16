"""Times are read as Python's strptime reads them, on the clocks that zoneinfo gives."""

import re
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fastsparse import InputError, SpecError, build
from fastsparse.columns.time_formats import TimeFormat
from fastsparse.core.cells import Texts
from fastsparse.core.zones import instants_of, offsets_at

from ..support import cells_of

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ZONES = ["Europe/Paris", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca", "Asia/Tokyo"]


def part_of(values, part="hour", **words):
    source = {"t": values} if isinstance(values, list) else values
    return [int(cell) for (cell,) in cells_of(build(source, time=f"p=t:{part}", one_hot="p", **words))]


@pytest.mark.parametrize(
    "text, time_format, zone, hour",
    [
        ("2024-03-01 10:00:00", "%F %T", "UTC", 10),
        ("2024-03-01 10:00:00.25", "%Y-%m-%d %H:%M:%S.%f", "UTC", 10),
        ("1/3/24 10:00 PM", "%-d/%-m/%y %I:%M %p", "UTC", 22),
        ("Fri, 01 Mar 2024 23:00:00 GMT", "%a, %d %b %Y %T %Z", "Asia/Tokyo", 8),
        ("01/Mar/2024:23:00:00 -0800", "%d/%b/%Y:%H:%M:%S %z", "UTC", 7),
        ("1709287200", "%s", "Asia/Tokyo", 19),
        ("115", "%H%M", "UTC", 1),
        (1102123, "%y%m%d%H", "UTC", 23),
        ("14102123.0", "%y%m%d%H", "UTC", 23),
        (date(2024, 3, 1), "%d/%m/%Y", "UTC", 0),
        ("2040-07-01T12:00Z", "iso", "Europe/Paris", 14),
        ("9999-07-01T12:00Z", "iso", "Europe/Paris", 14),
        ("2224756800", "epoch", "Europe/Paris", 14),
        (datetime(2040, 7, 1, 12, tzinfo=UTC), "iso", "Europe/Paris", 14),
        ("2024-03-01T12:00Z", "iso", "+05:30", 17),
    ],
)
def test_hours(text, time_format, zone, hour):
    assert part_of([text], time_format=time_format, time_zone=zone) == [hour]


@pytest.mark.parametrize(
    "text, time_format, cause",
    [
        ("15/03/24", "%d/%m/%Y", "not a time in the format"),
        ("30/02/2024", "%d/%m/%Y", "not a time in the format"),
        ("23:00 PST", "%H:%M %Z", "%Z reads only UTC and GMT"),
        ("Mon 2024-03-01", "%a %F", "not a time in the format"),
        ("2023 366", "%Y %j", "not a time in the format"),
    ],
)
def test_cells_that_the_format_does_not_fit(text, time_format, cause):
    with pytest.raises(InputError, match=f"row 1: column 'p': .*{cause}"):
        part_of([text], time_format=time_format)


@pytest.mark.parametrize(
    "time_format, part, cause",
    [
        ("%H %p", "hour", "%p needs %I"),
        ("%I:%M", "hour", "%I needs %p"),
        ("%Y %U", "year", "%U needs %a"),
        ("%G-%m-%d", "year", "%G needs %V"),
        ("%G %V", "year", "%V needs %u"),
        ("%s.%f", "hour", "'%s' is not a directive .* give epoch"),
        ("%C", "hour", "not a directive"),
        ("%H %", "hour", "not a directive"),
        ("%Y %j %d", "day", "gives the day twice"),
        ("%a %H", "hour", "a weekday needs a whole date"),
        ("%H:%M", "year", "it has no year"),
        ("%d/%m", "weekday", "needs a year, a month and a day"),
    ],
)
def test_formats_that_python_would_not_honour(time_format, part, cause):
    with pytest.raises(SpecError, match=cause):
        part_of(["1"], part, time_format=time_format)


@given(
    st.lists(st.datetimes(datetime(1000, 1, 1), datetime(9000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%d/%b/%Y:%H:%M:%S %z", "%y%m%dT%H%M", "%Y年%m月%d日", "%G-%V-%u %H%z"]),
    st.integers(-1439, 1439),
    st.tuples(st.integers(0, 30), st.sampled_from(["", "0", "3", "9", "x", ":", " "])),
)
def test_any_time_reads_as_in_python(times, time_format, minutes, damage):
    assume("%y" not in time_format or min(times).year >= 1900 or sys.platform != "win32")
    zoned = [time.replace(tzinfo=timezone(timedelta(minutes=minutes))) for time in times]
    # One directive at a time, since on Windows strftime takes only the locale's characters.
    texts = [re.sub("%.", lambda directive, time=time: time.strftime(directive[0]), time_format) for time in zoned]
    texts.append(texts[0][: damage[0]] + damage[1] + texts[0][damage[0] + 1 :])
    microseconds, bad = TimeFormat(time_format).parse(Texts.of(texts))
    for text, found, is_bad in zip(texts, microseconds.tolist(), bad.tolist(), strict=True):
        try:
            expected = datetime.strptime(text, time_format)
        except ValueError:
            assert is_bad, text
        else:
            assert not is_bad and EPOCH + timedelta(microseconds=found) == expected.replace(
                tzinfo=expected.tzinfo or UTC
            )


@pytest.mark.parametrize("name", ZONES)
def test_offsets_are_those_of_zoneinfo(name):
    zone, rng = ZoneInfo(name), np.random.default_rng(0)
    a_year_by_half_hours = 1_293_840_000 + 1800 * np.arange(17_600)
    for instants in (rng.integers(-(10**10), 2 * 10**11, 100), a_year_by_half_hours, a_year_by_half_hours - 1):
        local = [(EPOCH + timedelta(seconds=each)).astimezone(zone) for each in instants.tolist()]
        offsets = offsets_at(instants, zone)
        assert offsets.tolist() == [each.utcoffset().total_seconds() for each in local]
        assert instants_of(instants + offsets, zone).tolist() == [each.replace(fold=0).timestamp() for each in local]


def test_a_typed_time_is_named_on_its_own_clock_after_2037():
    table = pa.table({"t": pa.array([datetime(2040, 7, 1, 12, tzinfo=UTC)], pa.timestamp("us", "Europe/Paris"))})
    assert build(table).feature_names == ["t=2040-07-01 14:00:00+0200"]


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_times_are_in_utc_and_do_not_overflow(tmp_path, store_schema):
    table, path = pa.table({"t": [datetime(9999, 12, 31), datetime(2024, 3, 1, 22)]}), tmp_path / "a.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert part_of(path, "year") == [9999, 2024]
    assert part_of(path, time_zone="Asia/Tokyo") == ([0, 22] if store_schema else [9, 7])
    trained = build(table, one_hot="t", hash="t")
    assert (trained.encoding.transform(path) != trained.X).nnz == 0


def held_out(times, **words):
    words = {"one_hot": "k", "keep": "row", "holdout": 0.25, "holdout_time": "t"} | words
    return build({"t": times, "k": ["k"] * len(times), "row": range(len(times))}, **words)[1].kept["row"].tolist()


@pytest.mark.parametrize("spell", [str, pd.Timestamp], ids=["text", "typed"])
def test_the_latest_rows_are_those_of_the_latest_instants(spell):
    across_a_change = ["2024-10-27T00:10Z", "2024-10-27T00:50Z", "2024-10-27T01:05Z", "2024-10-27T00:40Z"]
    assert held_out(list(map(spell, across_a_change)), time_zone="Europe/Paris") == [2]
    partly_local = ["2024-07-01T12:30", "2024-07-01T11:00Z", "2024-07-01T09:00Z", "2024-07-01T10:00"]
    assert held_out(list(map(spell, partly_local)), time_zone="Europe/Paris") == [1]
    assert held_out([spell(f"2024-07-01T12:30:00.{digit}00000001") for digit in "1932"]) == [1]


def test_the_holdout_reads_a_time_as_the_columns_own_entry_does():
    times = ["010224", "310124", "150323", "020124"]
    entry = {"name": "day", "column": "t", "part": "day", "time_format": "%d%m%y"}
    assert held_out(times, time=[entry]) == [0]
    with pytest.raises(SpecError, match="read 't' in several formats"):
        held_out(times, time=[entry, entry | {"name": "other", "time_format": "%y%m%d"}])


def test_numbers_and_times_need_a_format_to_be_ordered():
    times = [datetime(2024, 1, 1), 1_700_000_000_000, 1_600_000_000_000, datetime(2020, 1, 1)]
    with pytest.raises(InputError, match="column 't': it holds both numbers and times.*--time-format"):
        held_out(times)
    assert held_out(times, time_format="epoch_ms") == [0]


@pytest.mark.parametrize("holdout", [0.1, 0.6])
def test_ties_that_put_the_share_far_off_are_refused(holdout):
    times = [*range(5), *[9] * 95]
    with pytest.raises(InputError, match="95 of 100 would be held out; pass --holdout 0.95 if that will do"):
        held_out(times, holdout=holdout)
    assert held_out(times, holdout=0.95) == list(range(5, 100))


def test_a_year_never_gets_leading_zeros():
    assert part_of(["2021111", "20240301.0"], "year", time_format="%Y%m%d") == [2021, 2024]
    with pytest.raises(InputError, match="'240301' is not a time"):
        part_of(["240301"], "year", time_format="%Y%m%d")


def test_an_offset_without_a_date_needs_a_fixed_zone():
    words = {"time_format": "%b %d %H:%M %z"}
    with pytest.raises(SpecError, match="a zone but no whole date.*Etc/GMT-1"):
        part_of(["Jul 01 10:00 +0000"], time_zone="Europe/Paris", **words)
    assert part_of(["Jul 01 10:00 +0000"], time_zone="Etc/GMT-1", **words) == [11]


def test_a_typed_time_of_day_is_read_by_the_format():
    times = [datetime(2024, 3, 1, 10, 1).time(), datetime(2024, 3, 1, 11)]
    assert part_of(times, time_format="%H:%M:%S") == [10, 11]


def test_int96_times_from_pandas_are_those_that_pandas_reads(tmp_path):
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-01-01 22:00"])})
    frame.to_parquet(tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert part_of(tmp_path / "a.parquet", time_zone="Asia/Tokyo") == part_of(frame, time_zone="Asia/Tokyo") == [22]
