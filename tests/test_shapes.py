"""One set of made-up readings in many shapes, from a file, a topic and a script."""

import gzip
import json
import lzma
from datetime import UTC, datetime

import pytest

from edge_agent.formats.units import measure_in
from edge_agent.inspection.drafting import draft_task
from edge_agent.inspection.fit import fit_of
from edge_agent.inspection.summary import summarise
from edge_agent.rows.making import labelled_rows
from edge_agent.sources.once import WholeFile, read_file
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import Schema
from fedmq_core.tasks.task import Task
from tests.support.flats import columns_of
from tests.support.sources import NOON, Following, cells, seconds
from tests.support.waiting import wait_for

HEAT, DAMP = [20.5, 21.25, -3.5, 7.75], [41, 55, 48, 62]
TIMES = [NOON + 3600 * 7 * n for n in range(4)]


def lines(template, header=None):
    moments = (datetime.fromtimestamp(at, UTC) for at in TIMES)
    rows = zip(TIMES, moments, HEAT, DAMP, strict=True)
    body = [template.format(s=s, t=t, a=a, b=b, c=str(a).replace(".", ",")) for s, t, a, b in rows]
    return "".join(f"{line}\n" for line in [*filter(None, [header]), *body])


def means(readings):
    return {name: it.mean for name, it in summarise(readings.feeds).items() if it.count == 4}


@pytest.fixture
def log(tmp_path):
    def write(text, name="log.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return tmp_path / name

    return write


SHAPES = {
    "commas": lines("{a},{b}", "Heat,Soil damp"),
    "semicolons": lines("{s};{c};{b}", "time;Heat;Soil damp"),
    "labelled": lines("Heat: {a}, Soil damp: {b}"),
    "labelled, with units": lines("Heat: {a} *C Soil damp: {b} %"),
    "labelled, with tabs": lines("Soil damp:\t{b}%\tHeat:\t{a}°C"),
    "with equals": lines("Heat = {a} | Soil damp = {b}"),
    "a query": lines("Heat={a}&Soil damp={b}"),
    "stamped": lines("[{t:%Y-%m-%d %H:%M:%S}] Heat={a} Soil damp={b}"),
    "stamped JSON": lines('{t:%Y-%m-%dT%H:%M:%SZ} {{"Heat": {a}, "Soil damp": {b}}}'),
    "serial monitor": lines("{t:%H:%M:%S}.042 -> {a},{b}", "11:59:59.900 -> Heat,Soil damp"),
    "serial monitor, labelled": lines("{t:%H:%M:%S}.042 -> Heat:{a},Soil damp:{b}"),
    "Python's log": lines("{t:%Y-%m-%d %H:%M:%S},042 - INFO - dht: Heat={a} Soil damp={b}"),
    "after `date`": lines("{t:%a %b %d %H:%M:%S UTC %Y} Heat={a} Soil damp={b}"),
    "after a topic": lines('home/hall {{"Heat": {a}, "Soil damp": {b}}}'),
    "Python's dict": lines("{{'Heat': {a}, 'Soil damp': {b}, 'ok': True}}"),
    "stamps in brackets": lines("[{t:%H:%M:%S}] {a},{b}", "[11:59:59] Heat,Soil damp"),
    "line protocol": lines("air,host=pi Heat={a},Soil\\ damp={b}i {s}000000000"),
    "a list": lines(
        '{{"all": [{{"name": "Heat", "value": {a}}}, {{"name": "Soil damp", "value": "{b}"}}]}}'
    ),
    "long": lines("{s},bme,Heat,{a}\n{s},bme,Soil damp,{b}", "time,sensor,type,value"),
    "long JSON": lines(
        '{{"ts": {s}, "sensor": "Heat", "value": {a}}}\n'
        '{{"ts": {s}, "sensor": "Soil damp", "value": {b}}}'
    ),
    "a new header": lines("{a},{b}", "Heat,Soil damp").replace(
        "-3.5,48\n7.75,62", "Soil damp,lux,Heat\n48,1,-3.5\n62,1,7.75"
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("source", ["command", "agent's file", "topic", "script"])
def test_a_shape_that_works_in_one_source_works_in_all(log, shape, source):
    path = log(SHAPES[shape])
    if source == "command":
        readings = read_file(path)
    elif source == "topic":
        readings = (following := Following(topic="t")).readings
        for at, line in enumerate(SHAPES[shape].splitlines()):
            following.hear("t", line, NOON + at)
    elif source == "script":
        following = Following(command=["cat", str(path)], every="1h")
        wait_for(lambda: {"Heat", "Soil damp"} <= means(following.poll()).keys(), 10)
        readings = following.readings
        following.follower.stop()
    else:
        readings = Following(file=path).poll()
    found = means(readings)
    assert (found["Heat"], found["Soil damp"]) == pytest.approx((11.5, 51.5))


RECORDS = [{"time": at, "Heat": value} for at, value in zip(TIMES, HEAT, strict=True)]
CLOCKS = {
    "spaces": lines("{s}   {a}", "time Heat"),
    "spaces in the time": lines("{t:%Y-%m-%d %H:%M:%S} {a}", "time Heat"),
    "spaces, date and time": lines("{t:%Y-%m-%d %H:%M:%S} {c}", "date time Heat"),
    "spaces in a name": lines("{t:%Y-%m-%d %H:%M:%S}  {a}  {b}", "date  time  Heat  Rel Hum"),
    "PM apart": lines("{t:%Y-%m-%d,%I:%M,%p},{a}", "date,time,half,Heat"),
    "a zone apart": lines("{t:%Y-%m-%d %H:%M},+00:00,{a}", "time,offset,Heat"),
    "digits alone": lines("{t:%Y%m%d%H};{a}", "timestamp;Heat"),
    "930": lines("{t:%Y%m%d},{t.hour}00,{a}", "date,time,Heat"),
    "numbers for names": lines("{s},{a},1,2,3", "time,Heat,0.3,1m,2.5"),
    "in columns": json.dumps({"lat": 1, "hourly": {"time": TIMES, "Heat": HEAT}}),
    "another delimiter": lines("{s},{a}", "time,Heat").replace(
        f"{TIMES[2]},-3.5\n{TIMES[3]},7.75", f"time;Heat\n{TIMES[2]};-3,5\n{TIMES[3]};7,75"
    ),
    "unpadded": lines("{t.year}/{t.month}/{t.day},{t.hour}:0:0,{a}", "date,time,Heat"),
    "an hour apart": lines("{t:%Y%m%d},{t.hour},{a}", "Date,HR,Heat"),
    "all apart": lines("{t:%Y,%m,%d,%H,%M},{a}", "Year,Month,Day,Hour,Minute,Heat"),
    "year first": lines("{t:%y/%m/%d %H:%M},{a}", "when,Heat"),
    "narrow space": lines("{t:%b %d %Y %I:%M}\u202f{t:%p},{a}", "when,Heat"),
    "nested": lines('{{"up": {{"uptime": 7, "timestamp": {s}000}}, "Heat": {a}}}'),
    "JSON in a cell": lines('{s},a/b,"{{""Heat"": {a}}}"', "time,topic,message"),
    "an indented array": json.dumps(RECORDS, indent=1),
    "an array in lines": json.dumps(RECORDS).replace("},", "},\n"),
    "an array in an object": json.dumps({"channel": {"id": 1}, "feeds": RECORDS}, indent=1),
    "indented objects": "".join(json.dumps(each, indent=2) + "\n" for each in RECORDS),
    "spreadsheet days": "time,Heat\n"
    + "".join(f"{it['time'] / 86_400 + 25_569:.7f},{it['Heat']}\n" for it in RECORDS),
}


@pytest.mark.parametrize("shape", CLOCKS)
@pytest.mark.parametrize("by_agent", [False, True])
def test_a_file_gives_its_times(log, shape, by_agent):
    path, options = log(CLOCKS[shape]), {"timezone": "UTC"}
    readings = Following(file=path, **options).poll() if by_agent else read_file(path, options)
    assert (seconds(readings), list(map(float, cells(readings, "Heat")))) == (TIMES, HEAT)
    assert readings.feeds[0].stream.timing == "calendar"


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("time", "15 Jan 2027 13:00:00 CET"),
        ("time", "Fri Jan 15 07:00:00 EST 2027"),
        ("time", "2027-01-15 23:00 AEDT"),
        ("time", "Fri Jan 15 2027 13:00:00 GMT+0100 (Central European Standard Time)"),
        ("time", "2027-01-15 13:00 Europe/Paris"),
        ("Time (Asia/Tokyo)", "2027年01月15日 21時00分"),
        ("Timestamp_UTC", "2027-01-15 12:00"),
        ("Time (GMT+1)", "2027-01-15 13:00"),
        ("time (yy-mm-dd, utc)", "27-01-15 12:00"),
    ],
)
def test_a_zone_in_a_cell_or_a_name_counts_above_the_devices(log, name, cell):
    readings = read_file(log(f"{name};n\n{cell};1\n"), {"timezone": "America/Chicago"})
    assert seconds(readings) == [NOON]


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [
        ("2027-01-15 12:00 IST", "Set timezone"),
        ("27-01-15 12:00", "day-first or year-first"),
        ("01/02/2027 12:00", "day-first or month-first"),
        ("teatime", "no time that can be read"),
    ],
)
def test_a_time_that_is_in_doubt_stays_off_the_calendar_and_says_why(log, cell, remedy):
    file = WholeFile(log(f"time,n\n{cell},1\n"))
    assert file.readings.feeds[0].stream.timing != "calendar"
    assert remedy in file.problems["dates"]


@pytest.mark.parametrize(
    "row", ["{t:%d/%m/%y},{t:%H:%M},{a}°C,{b}%", "{s} {a} {b}", "{a} V;on", "{t:%c},hall,{a} C,OK"]
)
def test_a_first_row_of_values_is_not_taken_for_the_header(log, row):
    with pytest.raises(UserError, match="--columns"):
        read_file(log(lines(row)))


@pytest.mark.parametrize("column", ["device_id", "Node", "room", "Raum"])
def test_devices_that_take_turns_in_one_file_are_rooms(log, column):
    path = log(lines("{s},a,{a}\n{s},b,{b}", f"time,{column},n"))
    assert list(map(float, cells(read_file(path), "n", "b"))) == DAMP
    for whole in (read_file(path, {"room_column": ""}), read_file(path, line_for_line=True)):
        assert [len(feed.stream) for feed in whole.feeds] == [8]


def test_devices_in_a_long_table_are_rooms(log):
    row = "{s},in,T,{a}\n{s},in,RH,1\n{s},out,T,{b}\n{s},out,RH,2"
    readings = read_file(log(lines(row, "time,sensor,type,value")))
    assert list(map(float, cells(readings, "T", "out"))) == DAMP


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_commands_and_agents_agree_on_the_encoding(log, encoding):
    path = log(lines("{s};{c}", "Zeit;Wärme °C"), encoding=encoding)
    with pytest.raises(UserError, match="--encoding"):
        read_file(path)
    following = Following(file=path)
    assert not following.poll().feeds
    assert "`encoding`" in following.follower.problems[str(path)]
    named = {"encoding": encoding}
    for readings in (read_file(path, named), Following(file=path, **named).poll()):
        assert means(readings)["Wärme °C"] == 11.5


def test_an_agent_counts_a_line_in_another_encoding(log):
    following = Following(file=log("n,state\n1,on\n2,fermé\n3,on\n", encoding="cp1252"))
    assert following.cells("state") == ["on", "", "on"]
    assert ["`encoding`" in cause for cause in +following.follower.skipped] == [True]


@pytest.mark.parametrize(("end", "pack"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_a_packed_file_is_read_or_refused_as_cut_off(log, end, pack):
    packed = pack(SHAPES["commas"].encode())
    assert means(read_file(log(packed, f"log.csv{end}")))["Heat"] == 11.5
    with pytest.raises(UserError, match="cannot be unpacked"):
        read_file(log(packed[:-9], f"log.csv{end}"))


@pytest.mark.parametrize(
    ("cell", "unit", "number"),
    [
        ("1.5 kW", "W", 1500),
        ("250mV", "V", 0.25),
        ("2 MW", "kW", 2000),
        ("68 deg F", "°C", 20),
        ("20*C", "K", 293.15),
        ("29.92 inHg", "hPa", 1013.21),
        ("10 mph", "km/h", 16.09),
        ("1,5 in", "mm", 38.1),
        ("450 µS/cm", "µS/cm", 450),
    ],
)
def test_a_measure_is_converted(cell, unit, number):
    assert measure_in(cell).converted(unit).number == pytest.approx(number, abs=0.01)


def devices(log, *cells):
    texts = (f"time,n,y\n{NOON},{cell},0\n{NOON + 60},{cell},1\n" for cell in cells)
    return [read_file(log(text, f"{number}.csv")) for number, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("cells", "number"), [(["20 °C", "20°C", "68 °F"], 20), (["1 bar", "1 bar", "100 kPa"], 1)]
)
def test_a_drafted_task_brings_all_devices_to_one_unit(log, cells, number):
    samples = devices(log, *cells)
    task = Task.load(log(draft_task(samples, "y").toml(), "task.toml"))
    for each in samples:
        assert labelled_rows(each, task.columns).features.tolist() == [[number]] * 2


def test_without_a_unit_in_the_task_a_column_is_converted_or_refused_by_name(log):
    (heat,), columns = devices(log, "68 °F"), columns_of(["n"])
    assert labelled_rows(heat, columns).features[0, 0] == 20
    of_format_1 = Schema(label="y", classes=["0", "1"], features=["n"])
    assert labelled_rows(heat, of_format_1).features[0, 0] == 68
    mixed = read_file(log("n,y\n3 mph,0\n5 km/h,1\n"))
    assert 'units = {"n" = "mph"}' in fit_of(mixed, columns).problem


@pytest.mark.parametrize("spelt", ["Temp", "temperature (°F)", "temperatur"])
def test_a_column_that_one_file_spells_differently_is_refused_by_name(log, spelt):
    texts = (f"{name},n,y\n1,2,0\n3,5,1\n" for name in ("temperature", spelt))
    samples = [read_file(log(text, f"{number}.csv")) for number, text in enumerate(texts)]
    for each in (samples, samples[::-1]):
        with pytest.raises(UserError, match="one name and unit"):
            draft_task(each, "y")


def test_a_column_that_one_file_lacks_is_left_out_with_a_warning(log, caplog):
    samples = [read_file(log("n,y\n2,0\n5,1\n")), read_file(log("n,lux,y\n2,1,0\n", "b.csv"))]
    assert draft_task(samples, "y").task.features == ["n"]
    assert [it.levelname for it in caplog.records if "'lux'" in it.message] == ["WARNING"]


def test_close_is_the_opposite_of_open(log):
    readings = read_file(log("n,y\nOPEN,OPEN\nCLOSE,CLOSE\n"))
    rows = labelled_rows(readings, columns_of(["n"], classes=["closed", "open"]))
    assert (rows.features.tolist(), rows.labels.tolist()) == ([[1], [0]], [1, 0])
