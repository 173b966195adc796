"""Times, and the units that they fall into."""

import pandas as pd
import pytest

from hoi_dask import InputError
from tests.helpers import read_events, read_groups


def with_times(*times):
    return "time,members\n" + "".join(f'"{time}",a;b\n' for time in times)


@pytest.mark.parametrize(
    ("times", "options", "units"),
    [
        ([0, 5, 10], {"bins": 2}, [0, 1, 1]),
        ([2**60, 2**60 + 1, 2**60 + 3], {"bins": 3}, [0, 1, 2]),
        ([0.1, 0.3, 0.39], {"unit": 0.1}, [0, 2, 2]),
        (["2020-12-31", "2021-01-01"], {"unit": "1y"}, [0, 1]),
        (["2021-02-15", "2021-03-31", "2021-04-01"], {"unit": "3mo"}, [0, 0, 1]),
        (["2021-03-07", "2021-03-08", "2021-03-14"], {"unit": "1w"}, [0, 1, 1]),
        (["0001-01-01T00:00", "0001-01-03T12:00"], {"unit": "1d"}, [0, 2]),
        (["03/04/2021", "13/04/2021"], {"unit": "1d"}, [0, 10]),
        (["04/03/2021", "04/13/2021"], {"unit": "1d"}, [0, 10]),
        (["3.4.2021", "13.4.2021"], {"unit": "1d"}, [0, 10]),
        (["3 May 2021", "1 June 2021"], {"unit": "1mo"}, [0, 1]),
        (["May 3, 2021", "Jun 1, 2021"], {"unit": "1mo"}, [0, 1]),
        (["2021/04/03", "2021/04/05"], {"unit": "1d"}, [0, 2]),
        (["4/13/2021 9:30 AM", "4/13/2021 1:30 PM"], {"unit": "1h"}, [0, 4]),
        (["03/04/2021", "04/04/2021"], {"unit": "1d", "time_format": "%d/%m/%Y"}, [0, 1]),
        ([20210131, 20210201], {"unit": "1d", "time_format": "%Y%m%d"}, [0, 1]),
        ([0, 86_399, 86_400], {"unit": "1d", "time_format": "unix-s"}, [0, 0, 1]),
        ([0, 86_400_000], {"unit": "6h", "time_format": "unix-ms"}, [0, 4]),
        (["2021-01-01T23:30Z", "2021-01-02T00:30+01:00"], {"unit": "1d"}, [0, 0]),
        (["2021-01-01T22:30Z", "2021-01-01T23:30Z"], {"unit": "1d", "timezone": "CET"}, [0, 1]),
        (["2021-03-28 01:30", "2021-03-28 03:30"], {"unit": "1h", "timezone": "CET"}, [0, 1]),
        ([1, 2, 3, 4], {"unit": 1, "since": 2, "until": 4}, [0, 1]),
        (["2019-12-31", "2020-01-01", "2021-01-01"], {"since": 2020, "until": "2021-01-01"}, [0]),
        (["2000-01-05", "2004-12-20"], {}, [0, 59]),
    ],
)
def test_units(run, times, options, units):
    assert [unit for unit, _ in read_events(run(with_times(*times), **options))] == units


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["03/04/2021", "05/06/2021"], {}, "--time-format '%d/%m/%Y' or '%m/%d/%Y'"),
        (["13/04/2021", "04/14/2021"], {}, "--time-format"),
        (["03/04/21", "15/04/21"], {}, "--time-format"),
        ([20210131, 20210201], {}, "--time-format %Y%m%d"),
        ([1_300_000_000, 1_615_360_000], {"unit": 1}, "315,360,001 time units"),
        ([1, 2], {"unit": "1d"}, "needs dates"),
        (["2021-01-01"], {"unit": 7}, "needs a period"),
        (["2021-01-01T10:00Z", "2021-01-01T11:00"], {}, "--timezone"),
        ([1, "inf"], {}, "not a finite number"),
        ([1, 2], {"since": "soon"}, "--since must be a number"),
    ],
)
def test_unclear_times_are_refused(run, times, options, message):
    with pytest.raises(InputError, match=message):
        run(with_times(*times), **options)


def test_empty_units_count_and_order_does_not(run):
    row = read_groups(run(with_times(2020, 2017), unit=1), "hois/2")[frozenset("ab")]
    assert (row["first_unit"], row["last_unit"], row["total_persistence"]) == (0, 3, 2)


def test_a_frames_zone_sets_its_days(run):
    times = pd.to_datetime(["2021-06-01 23:30", "2021-06-02 00:30"]).tz_localize("Asia/Tokyo")
    result = run(pd.DataFrame({"time": times, "members": "a;b"}), unit="1d")
    assert result.table("units")["start"].tolist() == [f"2021-06-0{d} 00:00:00+09:00" for d in "12"]


def test_short_data_and_gaps_are_noticed(run):
    notices = " ".join(run(with_times(0, 1, 7), unit=1).manifest["notices"])
    assert "takes 16 units" in notices
    assert "no events in units 2-6" in notices
