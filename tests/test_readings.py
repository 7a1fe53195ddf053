import csv
import gzip
import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.formats.cells import texts
from edge_agent.formats.lines import MAX_LINE_CHARACTERS
from edge_agent.formats.numbers import NumberStyle
from edge_agent.formats.regular_lines import RegularLines
from edge_agent.inspection.summary import summarise
from edge_agent.rows.making import labelled_rows, row_makers
from edge_agent.rows.permit import EVERYTHING
from edge_agent.sources.once import read_file
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import Rows, Schema
from tests.support.sources import Following, cells

SCHEMA = Schema(label="state", classes=["off", "on"], features=["temp", "hpa"])
CLEAN = "temp,hpa,state\n-2.5,1013.25,on\n21,998.5,off\n0.125,1002,on\n"
EXPECTED = [[-2.5, 1013.25], [21, 998.5], [0.125, 1002]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "only spaces": CLEAN.replace(",", "  "),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1013", "1.013").replace("1002", "1.002"),
    "thousands commas": CLEAN.replace("1013.25", '"1,013.25"').replace("1002", '"1,002"'),
    "thousands spaces": EUROPEAN.replace("1013", "1\u202f013"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "brackets": CLEAN.replace("-2.5", "(2.5)"),
    "letter case": CLEAN.upper(),
    "title": "Boiler room, 2026\nSerial:,1234\n\n" + CLEAN,
    "comments": "# a, b, c, d, e\n" + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "units": CLEAN.replace("state\n", "state\n°C,hPa,-\n"),
    "units in cells": "temp,hpa,state\n-2.5 °C,1013.25hPa,on\n21°C,998.5 hPa,off\n.125,1002,on\n",
    "padding": "state,temp,hpa\non\0\0,-2.5,1013.25\noff\0,21,998.5\non\0\0,0.125,1002\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "repeated header": CLEAN.replace("21,", "temp,hpa,state\n21,"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,3013.75,on\n",
    "power cut": CLEAN + "\0" * 99 + "\n20,10",
    "R's row numbers": 'temp,hpa,state\n"1",-2.5,1013.25,on\n"2",21,998.5,off\n"3",0.125,1002,on',
    "reordered": "state,at,hpa,temp\non,1 May,1013.25,-2.5\noff,x,998.5,21\non,,1002,0.125\n",
}


def rows_at(readings, spans):
    (maker,) = row_makers(readings, SCHEMA)
    rows = Rows.joined([maker.rows(np.array(span), EVERYTHING) for span in spans])
    return rows[rows.usable]


@pytest.fixture
def table(tmp_path):
    def write(content):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path)

    return write


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(table, variant):
    rows = labelled_rows(table(VARIANTS[variant]), SCHEMA)
    assert (rows.features.tolist(), rows.labels.tolist()) == (EXPECTED, [1, 0, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("1,2,on\n3,4,off\n", "Add a header row"),
        ("temp,temp,state\n1,2,on\n", "2 columns are named 'temp'"),
        ("temp,hpa,state\n2,5,1013,2,on\n3,5,1011,2,on\n", "more cells than the header"),
        ('temp,hpa,state\n1,"1,013",on\n', "decimals or thousands"),
        (CLEAN + '1,2,"on\n3,4,off\n', "line 5.*quote"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0), "unpack it"),
        ('{\n  "temp": 1,\n  "hpa": 2\n', "not whole JSON"),
        ("temp hpa state\n", "found one column"),
        ("x" * MAX_LINE_CHARACTERS, "has a line of over"),
        (CLEAN.replace("hpa", "hpaa"), "no column 'hpa'. Did you mean 'hpaa'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_gets_a_message(table, content, message):
    with pytest.raises(UserError, match=message):
        labelled_rows(table(content), SCHEMA)


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from([",.", ";,", ";.", "\t.", "|."]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_numbers_come_back_exactly(table, values, marks, quoting):
    text = io.StringIO()
    rows = [[*(repr(value).replace(".", marks[1]) for value in row), "on"] for row in values]
    csv.writer(text, delimiter=marks[0], quoting=quoting).writerows(
        [["temp", "hpa", "state"], *rows]
    )
    assert labelled_rows(table(text.getvalue()), SCHEMA).features.tolist() == list(
        map(list, values)
    )


@given(st.sampled_from(["", "a,b\n", "a;b\n"]), st.text('ab1.,;"\n\r\t #-e()\0²٣', max_size=60))
def test_any_text_gives_a_table_or_a_message(table, header, text):
    try:
        feeds = table(header + text).feeds
    except UserError:
        return
    rows = sum(len(feed.stream) for feed in feeds)
    assert all(it.count + it.missing + it.words <= rows for it in summarise(feeds).values())


ODD_CELLS = [
    "",
    " 2 ",
    "nan",
    "1e999",
    "1_0",
    "1,234",
    "1.234",
    "٣",
    "9" * 70,
    "on",
    "Total",
    "# a",
]


@pytest.mark.parametrize("by_agent", [False, True])
@settings(max_examples=30)
@given(
    st.sampled_from(",;\t"),
    st.lists(st.sampled_from([*ODD_CELLS, "temp", "7", '"3"', ' "a,b"']), max_size=2),
    st.integers(0, 3),
)
def test_regular_lines_are_read_as_any_others(tmp_path, by_agent, delimiter, odd, place):
    def read():
        try:
            readings = Following(file=path).poll() if by_agent else read_file(path)
        except UserError as error:
            return str(error)
        return [cells(readings, name) for name in names]

    names, usual, path = ["temp", "hpa", "7"], ["x", "1.5", "2"], tmp_path / "log.csv"
    lines = [names, *[usual] * 4, [*usual[:place], *odd, *usual[place + 1 :]], usual, names]
    path.write_text("".join(delimiter.join(line) + "\n" for line in lines))
    with mock.patch("edge_agent.formats.csv_text.records_at_once", return_value=1):
        regular = read()
        with mock.patch.object(RegularLines, "columns", return_value=None):
            assert regular == read()


@given(st.lists(st.sampled_from(ODD_CELLS)), st.sampled_from(["", ".", ",", ".,"]))
def test_a_cell_is_read_alike_whatever_stands_around_it(column, marks):
    style = NumberStyle(frozenset(marks))
    assert texts(style.column(column)) == [texts(style.column([cell]))[0] for cell in column]


def test_quotes_and_line_numbers_carry_on_from_block_to_block(table):
    lines = ["temp,hpa,state\n", *["1,2,on\n"] * 5, '3,4,"o\n', 'n"\n', *["5,6,on\n"] * 4]
    with mock.patch("edge_agent.formats.csv_text.records_at_once", return_value=2):
        assert cells(table("".join(lines)), "temp") == list("1111135555")
        with pytest.raises(UserError, match="line 13"):
            table("".join(lines) + '7,8,"on\n')


def test_gaps_switches_and_spellings_of_labels(table):
    text = "temp,hpa,state\nnan,ON,1.0\n,false, 0\ninf,n/a,1\n1,1,\n2,2,7\n3,3,3,3,1\n"
    rows = labelled_rows(table(text), SCHEMA.replace(classes=["0", "1"]))
    np.testing.assert_array_equal(rows.features, [[np.nan, 1], [np.nan, 0], [np.nan, np.nan]])
    assert rows.labels.tolist() == [1, 0, 1]


def test_positions_are_counted_before_unusable_ones_are_dropped(table):
    lines = [f"{number},0,{'on' if number % 2 else ''}\n" for number in range(30_000)]
    rows = rows_at(table("temp,hpa,state\n" + "".join(lines)), [range(2, 5), range(18_000, 30_000)])
    assert rows.features[:, 0].tolist() == [3, *range(18_001, 30_000, 2)]


@pytest.mark.parametrize("place", [1, 50, 299])
@pytest.mark.parametrize(
    "line",
    [
        b";;",
        b"a note",
        b'1;"2;on',
        b"\xff\xfe;1;on",
        b"1,5;2;on",
        b"1;2;3;4;5",
        b"9" * 400_000,
    ],
    ids=lambda line: str(line[:12]),
)
def test_for_an_agent_no_line_changes_another_row(tmp_path, place, line):
    lines = [b"1.%03d;%d;on" % (number, number) for number in range(300)]
    lines[place] = line
    (tmp_path / "log.csv").write_bytes(b"temp;hpa;state\n" + b"\n".join(lines) + b"\n")
    rows = rows_at(Following(file=tmp_path / "log.csv").poll(), [range(20, 300)])
    expected = [[float(f"1.{n:03}"), n] for n in range(20, 300) if n != place]
    assert [row for row in rows.features.tolist() if row[1] >= 3] == expected


@given(
    st.lists(
        st.lists(
            st.sampled_from(["1", "on", "unavailable", "x", "", "°C"]), min_size=2, max_size=2
        ),
        min_size=2,
        max_size=6,
    ),
    st.data(),
)
def test_for_an_agent_blanking_a_line_blanks_only_its_row(tmp_path, pairs, data):
    def rows_of(lines):
        (tmp_path / "log.csv").write_text("temp,hpa,state\n,,other\n" + "".join(lines))
        file = Following(file=tmp_path / "log.csv").poll()
        places = (range(place + 1, place + 2) for place in range(len(lines)))
        return [str(rows_at(file, [place])) for place in places]

    lines = [f"{first},{second},{'Off' if first == 'x' else 'other'}\n" for first, second in pairs]
    place = data.draw(st.integers(0, len(lines) - 1))
    before, after = rows_of(lines), rows_of([*lines[:place], ",,\n", *lines[place + 1 :]])
    del before[place], after[place]
    assert before == after


def test_a_log_of_switches_alone_has_rows(table):
    text = "at,temp,hpa,state\nMon 1 May,on,off,on\nTue 2 May,off,off,off\n"
    assert labelled_rows(table(text), SCHEMA).features.tolist() == [[1, 0], [0, 0]]
