"""Files in the shapes that loggers save, with made-up values."""

import json
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.formats.dates import Order, read_instant
from edge_agent.inspection.drafting import draft_task
from edge_agent.sources.once import read_file
from tests.support.sources import NOON, Following, cells, seconds

TEMPERATURES = ["20.5", "21", "-3.25"]
TIMES = [NOON, NOON + 60, NOON + 120]


def lines(template):
    rows = zip(range(3), TIMES, TEMPERATURES, strict=True)
    return "".join(
        template.format(n=n, s=at, t=datetime.fromtimestamp(at, UTC), v=v, eu=v.replace(".", ","))
        + "\n"
        for n, at, v in rows
    )


LOGGERS = {
    "date and time apart": "Date;Time;T;;\n" + lines("{t:%d/%m/%Y};{t:%H.%M.%S};{eu};;") + ";;;;\n",
    "TOA5": '"TOA5","Mast","CR300","7","OS 9","CPU:a.CR3","1","Min"\n"TIMESTAMP","RECORD","T"\n'
    '"TS","RN","Deg C"\n"","","Avg"\n' + lines('"{t:%Y-%m-%d %H:%M:%S}",{n},{v}'),
    "HOBO": '\ufeff"Plot Title: 42"\n"#","Date Time, GMT+00:00","T","Host Connected"\n'
    + lines("{n},{t:%m/%d/%y %I:%M:%S %p},{v},"),
    "Home Assistant": "entity_id,state,last_changed\n"
    + lines("T,{v},{t:%Y-%m-%dT%H:%M:%S}.000Z")
    + lines("sensor.other,unavailable,{t:%Y-%m-%dT%H:%M:%S}.000Z"),
    "InfluxDB": "#group,false,false,false,false,true,true\n#default,_result,,,,,\n"
    ",result,table,_time,_value,_field,_measurement\n"
    + lines(",,0,{t:%Y-%m-%dT%H:%M:%SZ},{v},T,air"),
    "long": "time,sensor,value,unit\n" + lines("{s},T,{v},C\n{s},RH,40,%"),
    "ThingSpeak": "created_at,entry_id,T,status\n" + lines("{t:%Y-%m-%d %H:%M:%S} UTC,{n},{v},"),
    "milliseconds": "timestamp\tT\n" + lines("{s}000\t{v}"),
    "R": '"date","T"\n' + lines('"{n}","{t:%Y-%m-%d %H:%M:%S}",{v}'),
    "JSON Lines": lines('{{"time": "{t:%Y-%m-%d %H:%M:%S}", "T": {v}}}') + '{"time": "20',
    "NULs": "time,T\n"
    + lines("{s},{v}").replace(f"\n{TIMES[1]}", "\n" + "\0" * 700 + str(TIMES[1])),
}


@pytest.mark.parametrize("logger", LOGGERS)
@pytest.mark.parametrize("by_agent", [False, True])
def test_a_loggers_file_gives_its_values_and_times(tmp_path, logger, by_agent):
    (path := tmp_path / "log").write_text(LOGGERS[logger])
    options = {"timezone": "UTC"}
    readings = Following(file=path, **options).poll() if by_agent else read_file(path, options)
    assert cells(readings, "T") == TEMPERATURES
    assert seconds(readings)[:3] == TIMES
    assert {feed.stream.timing for feed in readings.feeds} == {"calendar"}


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2090, 1, 1)),
    st.sampled_from(
        [
            *("%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S", "%Y%m%d_%H%M%S", "%Y-%m-%d_%H-%M-%S"),
            *(
                "%d.%m.%Y %H:%M:%S",
                "%d/%m/%y %I:%M:%S %p",
                "%d-%b-%Y %H:%M:%S",
                "%H:%M:%S %d/%m/%Y",
            ),
            *("%a %b %d %H:%M:%S %Y", "%B %d, %Y at %I:%M:%S%p", "%a, %d %b %Y %H:%M:%S GMT"),
        ]
    ),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_dates_in_any_usual_spelling(moment, spelling, case):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    assert read_instant(case(moment.strftime(spelling)), "day-first", UTC) == moment.timestamp()


@given(st.text("0123456789:-/. TZ+apmjan٣²", max_size=30), st.sampled_from(get_args(Order)))
def test_any_text_is_a_time_or_nan(text, order):
    assert isinstance(read_instant(text, order, None), float)


@pytest.mark.parametrize(
    ("days", "options", "timing"),
    [(5, {}, "own"), (5, {"dates": "month-first"}, "calendar"), (14, {}, "calendar")],
)
def test_day_and_month_are_never_guessed_onto_the_calendar(tmp_path, days, options, timing):
    hours = [datetime(2027, 3, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(24 * days)]
    (path := tmp_path / "log.csv").write_text(
        "at,T\n" + "".join(f"{it:%m/%d/%Y %H:%M},1\n" for it in hours)
    )
    readings = read_file(path, {"timezone": "UTC", **options})
    assert readings.feeds[0].stream.timing == timing
    assert seconds(readings) == [hour.timestamp() for hour in hours]


def test_a_radios_sensors_are_kept_apart(tmp_path):
    heard = [{"time": NOON + n, "model": "TX", "id": n % 2, "T": n} for n in range(6)]
    (path := tmp_path / "log").write_text("".join(json.dumps(each) + "\n" for each in heard))
    assert cells(read_file(path), "T") == list("024135")


def test_sentinels_are_missing_values_that_are_logged_at_a_limited_rate(tmp_path, caplog):
    (path := tmp_path / "log.csv").write_text("a,b\n-200,1\nunavailable,2\n3,NaN\n")
    following = Following(file=path, missing=[-200])
    assert following.cells("a") == ["nan", "unavailable", "3"]
    for _ in range(5):
        following.follower.log_omissions()
        path.write_text(path.read_text() + "-200,4\n")
        following.poll()
    (line,) = caplog.messages
    assert "2 missing values of 'a'; 1 missing values of 'b'" in line
    assert following.follower.missing == {"a": 7, "b": 1}


@pytest.mark.parametrize(
    "counter",
    [
        lambda n: n + 500,
        lambda n: n % 40,
        lambda n: 10 * n,
        lambda n: n + n // 30,
        lambda n: 100 - n,
        lambda n: 1_800_000_000_000 + n * n,
    ],
    ids=["offset", "wrapping", "tens", "with gaps", "falling", "uneven milliseconds"],
)
def test_no_counter_or_timestamp_is_offered_whatever_its_name(tmp_path, counter):
    rows = "".join(f"{counter(n)},{n * n % 17},{n**1.5},{n % 2}\n" for n in range(100))
    (path := tmp_path / "log.csv").write_text("k,noisy,rising,y\n" + rows)
    assert draft_task([read_file(path)], "y").task.features == ["noisy", "rising"]
