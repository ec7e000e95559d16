"""Parts of times as columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, SpecError, build

from ..support import as_csv, assert_same_matrix, decoded

PARTS = ["year", "month", "day", "weekday", "hour", "minute"]


@given(
    st.lists(st.integers(-(10**8), 2 * 10**9), min_size=1, max_size=10),
    st.sampled_from(["epoch", "epoch_ms", "iso", "%d/%m/%Y %H:%M %z", "typed"]),
    st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"]),
)
def test_time_parts_equal_pandas(seconds, form, zone):
    times = pd.to_datetime(pd.Series(seconds), unit="s", utc=True)
    spelled = {
        "epoch": seconds,
        "epoch_ms": [n * 1000 for n in seconds],
        "iso": times.map(pd.Timestamp.isoformat),
        "typed": times,
    }
    column = spelled[form] if form in spelled else times.dt.strftime(form)
    words = {"time_zone": zone, "time_format": "iso" if form == "typed" else form}
    data = build({"t": column}, time=[f"{part}=t:{part}" for part in PARTS], numeric=PARTS, **words)
    expected = np.transpose(
        [getattr(times.dt.tz_convert(zone).dt, part.replace("weekday", "day_of_week")) for part in PARTS]
    )
    assert_same_matrix(data.X, expected)
    assert_same_matrix(data.encoding.transform([{"t": value} for value in column]), expected)


def test_spellings_of_iso_times(write):
    cells = ["2024-02-29", "2024-02-29 13:05", "2024-02-29T13:05:59.123456789", "2024-02-29T13:05:00Z", ""]
    cells += ["2024-02-29T13:05:00+02:00", "2024-02-29 13:05:00 -0100"]
    data = build(write(as_csv(["y", "t"], [[0, cell] for cell in cells])), label="y", time="h=t:hour", one_hot="h")
    assert [row[0] for row in decoded(data)] == ["h=0", "h=13", "h=13", "h=13", "h=<missing>", "h=11", "h=14"]


@pytest.mark.parametrize(
    "form, good, bad",
    [
        ("iso", "2014-10-21", "14102100"),
        ("iso", "2014-10-21", "2023-02-29"),
        ("iso", "2014-10-21", "01/02/2024"),
        ("epoch", "1413849600", "1413849600000"),
        ("%y%m%d%H", "14030100", "14023000"),
        ("%y%m%d%H", "14102100", "noon"),
    ],
)
def test_what_is_no_time_is_an_error(write, form, good, bad):
    with pytest.raises(InputError, match=f"line 4: .*'{bad}' is not a time.*--time-format"):
        build(write(f"t\n{good}\n{good}\n{bad}\n{good}\nworse\n"), time="h=t:hour", one_hot="h", time_format=form)


@pytest.mark.parametrize("words", [{"time_zone": "Mars/Olympus"}, {"time_format": "YYYY"}])
def test_bad_time_options(words):
    with pytest.raises(SpecError, match="--time-zone .* is unknown|--time-format .* is not iso"):
        build({"t": ["2020-01-01"]}, time="h=t:hour", **words)
