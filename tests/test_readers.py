"""A table reads the same however it was saved, or is refused with the cause."""

import datetime
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanchors_core import FastAnchorsError
from fastanchors_core.readers.files import read_lines
from fastanchors_core.readers.table.cells import ColumnHint
from fastanchors_core.readers.table.dictionary import Entry, entries_csv, read_entries
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.readers.table.opening import open_table

CLEAN = "town,rate,count,day\nZürich,1.5,3000,2020-01-31\nBern,,4,2021-02-03\n"
DAYS = pd.to_datetime(["2020-01-31", "2021-02-03"]).as_unit("us")
EXPECTED = pd.DataFrame(
    {"town": ["Zürich", "Bern"], "rate": [1.5, None], "count": [3000, 4], "day": DAYS}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **layout):
    content = content.encode() if isinstance(content, str) else content
    return open_table(content, "t", Layout(**layout)).read().frame()


def column(*cells, **layout):
    return read("x\tother\n" + "".join(f"{cell}\tz\n" for cell in cells), **layout)["x"].tolist()


def workbook(*rows, other_sheet=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if other_sheet:
        book.create_sheet("About", 0).append(["made by", "us"])
    book.save(file := io.BytesIO())
    return file.getvalue()


def dated(first, second):
    return CLEAN.replace("2020-01-31", first).replace("2021-02-03", second)


SHEET = [
    ["Towns"],
    [],
    ["town", "rate", "count", "day"],
    ["Zürich", 1.5, 3000, datetime.date(2020, 1, 31)],
    [" Bern ", "N/A", "4", "2021-02-03"],
]
SAVINGS = {
    "plain": CLEAN,
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "aligned": " town  rate count day \nZürich  1.5\t3000 2020-01-31\n  Bern   NA  4 2021-02-03\n",
    "quoted lines": '"' + CLEAN.replace("Bern", '""Bern""').replace("\n", '"\n"')[:-1],
    "arff": "% towns\n@RELATION t\n@attribute 'town' {Bern}\n@attribute rate real\n"
    "@attribute count integer\n@attribute day date\n@data\n% first\n"
    "'Zürich', 1.5,3000,\"2020-01-31\"\n\nBern,?,4,2021-02-03\n",
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "ruled": CLEAN.replace("\n", "\n,-,-\n", 1),
    "empty columns": "," + CLEAN.replace("\n", ",\n,"),
    "padded": CLEAN.replace(",", " , "),
    "tabs": CLEAN.replace(",", "\t"),
    "n/a": CLEAN.replace(",,", ",N/A,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "german": GERMAN,
    "german thousands": GERMAN.replace("3000", "3.000"),
    "french thousands": GERMAN.replace("3000", "3\u202f000"),
    "english thousands": CLEAN.replace("3000", '"3,000"'),
    "money": CLEAN.replace("3000", '"$3,000.00"').replace(",4,", ",$4.00,"),
    "hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Towns of 2021\nMade:,today\n\n" + CLEAN,
    "padded title": "Towns,,,\n" + CLEAN,
    "footer": CLEAN + "Total,1.5,3004,\nSource: the census\n",
    "remark": "# made, by, us, today\n" + CLEAN,
    "header again": CLEAN.replace("Bern", "town,rate,count,day\nBern"),
    "dotted dates": dated("31.01.2020", "3.2.2021"),
    "american dates": dated("1/31/20", "2/3/21"),
    "worded dates": dated('"January 31st, 2020"', "03-Feb-21"),
    "compact dates": dated("20200131", "20210203"),
    "json times": EXPECTED.assign(day=DAYS.as_unit("ms").astype(int)).to_json(orient="records"),
    "mixed dates": dated("2020/01/31 00:00", "3 Feb 2021"),
    "excel": workbook(*SHEET, other_sheet=True),
    "parquet": EXPECTED.astype({"town": "category"}).to_parquet(),
    "json lines": EXPECTED.to_json(orient="records", lines=True, date_format="iso"),
    "json list": EXPECTED.to_json(orient="records", date_format="iso", indent=1),
    **{
        f"json by {way}": EXPECTED.to_json(orient=way, date_format="iso", indent=indent)
        for way, indent in [("columns", 0), ("index", 1), ("split", 0)]
    },
    "json with a schema": EXPECTED.to_json(orient="table", index=False),
    "parquet with an index": EXPECTED.set_axis([7, 3]).to_parquet(index=True),
}


@pytest.mark.parametrize("way", SAVINGS)
def test_ways_of_saving_give_the_same_table(way):
    pd.testing.assert_frame_equal(read(SAVINGS[way]), EXPECTED)


@pytest.mark.parametrize(
    ("way", "note"),
    [
        ("title", "above the table: lines 1, 2 ('Towns of 2021')"),
        ("footer", "below the table: lines 4, 5"),
        ("header again", "repeat of the header: line 3"),
        ("excel", "and not 'About'"),
    ],
)
def test_what_is_skipped_is_said(way, note):
    content = SAVINGS[way]
    file = open_table(content if isinstance(content, bytes) else content.encode(), "t")
    assert note in " ".join(file.grid.notes)


@pytest.mark.parametrize(
    ("content", "titles", "rows"),
    [
        (CLEAN.partition("\n")[2], ["column 1", "column 2", "column 3", "column 4"], 2),
        ("red,yes\nblue,no\nred,no\n", ["column 1", "column 2"], 3),
        ("colour,answer\nblue,no\nred,no\n", ["colour", "answer"], 2),
        ("land,2019,2020,2021\nChad,5,1,7\n", ["land", "2019", "2020", "2021"], 1),
        (",a,a\n0,5,6\n1,7,8\n", ["column 1", "a", "a.1"], 2),
    ],
)
def test_the_header_is_told_from_data(content, titles, rows):
    table = read(content)
    assert (table.columns.tolist(), len(table)) == (titles, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"\x89PNG\0\0", "a PNG picture, not a text file"),
        (b"\xff\xd8\xff\xe0JFIF", "a JPEG picture"),
        (bytes(range(256)), "it has zero bytes"),
        (b'[{"a": 1},\n{"a": 2}', "Line 2 .* no whole JSON object"),
        (b"@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
        (b"@relation r\n@attribute a real\n@data\n1\n1,2\n", "Line 5 .* has 2 cells"),
        (b",X1,Y\nID,age,late\n1,30,0\n2,40,1\n", "two header lines.*--header-line 2"),
        (b"height,mass\ncm,kg\n170,70\n180,80\n", "two header lines.*--skip-lines 2"),
        (b"born,b\n13/02/85,2\n14/02/59,2\n", "Line 3.* 1959 or in 2059.*--latest-year"),
        (b"born,b\n3-Feb-59,2\n", "1959 or in 2059"),
        (b"PK\x03\x04\x00\x00", "cannot be read as Excel"),
        (SAVINGS["parquet"][:-9], "cannot be read as Parquet"),
        (b'{"a": 1}\n{"a": \n', "Line 2 .* no whole JSON object"),
        (b"a,b\n1,2\n3\n4,5\n", "Line 3 .* has 1 cells"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3 .* has 3 cells"),
        (b'a,b\n1,"x\n2,y\n', "Line 2 .* never closed"),
        (b"a;b\n1,234;2\n", "Line 2, column 'a'.* thousands or a fraction"),
        (b"a;b\n1,5;2\n2.25;3\n", "column 'a'.* no number with a decimal"),
        (b"a,b\n$5,2\n\xe2\x82\xac6,3\n", "Line 3.* other cells are in"),
        (b"a,b\n5%,2\n0.5,3\n", "Line 3.* no percent sign"),
        (b"a,b\n" + b"1,2\n" * 20 + b"ten,3\n4,5\n", "Line 22, column 'a': 'ten' is no number"),
        (b"a,b\n24-01-15,2\n", "Line 2.* start with the year"),
        (b"\xef\xbb\xbfa,b\nx,\xfc\n", "line 2 is not"),
        (b'# made today\n{"a": 1}\n', "Line 1 .* no whole JSON object"),
        (b"a,b\n01/02/2024,2\n", "Line 2.* the day or the month"),
        (b"a,b\n13/02/2024,2\n14/02/2024,2\n02/13/2024,3\n", "Line 4.* is no date"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(content, message):
    with pytest.raises(FastAnchorsError, match=message):
        read(content)


def dates(*texts):
    return [*map(pd.Timestamp, texts)]


def test_the_user_settles_what_is_unclear():
    assert column("1,234", decimal="comma") == [1.234]
    assert column("1,234", decimal="point") == [1234]
    assert column("01/02/2024", date_order="month-first") == [pd.Timestamp("2024-01-02")]
    assert column("24-01-15", date_order="year-first") == [pd.Timestamp("2024-01-15")]
    assert read("1,2\n3,9\n", header_line=1).columns.tolist() == ["1", "2"]
    assert len(read("a,b\nc,d\n", header_line=0)) == 2
    assert read("a,b\nkg,m\n1,2\n", skip_lines=(2,))["a"].tolist() == [1]
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"
    assert column("13/02/59", "3 Feb 05", latest_year=2010) == [
        pd.Timestamp("1959-02-13"),
        pd.Timestamp("2005-02-03"),
    ]
    assert column("3 Feb 59", latest_year=2080) == [pd.Timestamp("2059-02-03")]
    assert read("X1,Y\nage,late\n30,0\n40,1\n", header_line=2)["age"].tolist() == [30, 40]
    assert read(SAVINGS["excel"], sheet="About", header_line=0).shape == (1, 2)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(1,200.50)", "−3", "7-", "+2", "1,23,456"], [-1200.5, -3, -7, 2, 123456]),
        (["12,5 %", "0"], [12.5, 0]),
        (["1.5", "inf", "-Infinity"], [1.5, float("inf"), float("-inf")]),
        (["x" * 200_000, "y"], ["x" * 200_000, "y"]),
        (["007", "10"], ["007", "10"]),
        (["DE", "NA", "FR", "US"], ["DE", "NA", "FR", "US"]),
        (["10.0.0.1", "1.2.3.4"], ["10.0.0.1", "1.2.3.4"]),
        (["TRUE", "false"], [True, False]),
        (["0.1234567890123456789"], [0.1234567890123456789]),
        (["9007199254740993"], [9007199254740993]),
        (["2020-01-01T23:30:00-02:00"], [pd.Timestamp("2020-01-02 01:30")]),
        (["2024-01-16 10:00:00 UTC+02:00"], [pd.Timestamp("2024-01-16 08:00")]),
        (["2024-01-16 10:00+02:00", "2024-01-17"], dates("2024-01-16 08:00", "2024-01-17")),
        (["31/12/9999", "3 Feb 1600", "2020-01-01"], dates("9999-12-31", "1600-02-03", "2020")),
        (["9504000000000", "86400000000"], dates("2271-03-04", "1972-09-27")),
        (["1", "1-", "2"], ["1", "1-", "2"]),
        (["31/12/99 2:30 PM"], [pd.Timestamp("1999-12-31 14:30")]),
        (['"Great" film', "fine"], ['"Great" film', "fine"]),
    ],
)
def test_cells_get_their_values(cells, values):
    assert column(*cells) == values


@pytest.mark.parametrize(("last", "rows"), [("TOTAL Q4,15", 5), (",15", 5), ("Total Recall,7", 6)])
def test_a_last_line_is_a_total_if_it_adds_up(last, rows):
    assert len(read("film,n\na,1\nb,2\nc,3\nd,4\ne,5\n" + last)) == rows


def test_a_date_column_takes_missing_codes_and_excels_day_numbers():
    file = open_table(b"a,b,c\n2020-01-31,43861,-9\n-9,44230,1\n", "t")
    table = file.read({"b": ColumnHint("date")}, ColumnHint(missing=["-9"])).frame()
    assert table.to_dict("list") == {"a": [DAYS[0], pd.NaT], "b": [*DAYS], "c": [-9, 1]}


def test_a_stored_number_is_never_in_doubt_and_stored_text_stays_text():
    assert read(workbook(["a", "b"], [1.234, "1,5"], [950, "2,5"]))["a"].tolist() == [1.234, 950]
    assert read(pd.DataFrame({"zip": ["10115"]}).to_parquet())["zip"][0] == "10115"
    assert read('{"a": {"b": 1}}\n{"c": "x"}\n').columns.tolist() == ["a.b", "c"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Zürich", "Windows-1252"), ("Łęka", "Windows-1250"), ("Москва", "Windows-1251")],
)
def test_what_is_not_unicode_needs_its_encoding(word, encoding):
    content = f"town,n\n{word},1\n".encode(encoding)
    for reader in (open_table, read_lines, read_entries):
        with pytest.raises(FastAnchorsError, match=r"Line 2 .* --encoding Windows-1252") as raised:
            reader(content, "t")
        assert f"{word!r} in {encoding}" in str(raised.value)
    assert read(content, encoding=encoding)["town"][0] == word
    assert read_lines(content, "t", encoding)[1] == f"{word},1"
    assert read(f"town\n{word}\n".encode("utf-8-sig"), encoding="cp850")["town"][0] == word


def test_utf_16_without_its_mark_and_unknown_encodings_are_named():
    with pytest.raises(FastAnchorsError, match=r"'town,rate.*' in UTF-16-BE"):
        read(CLEAN.encode("utf-16-be"))
    assert read(CLEAN.encode("utf-16-be"), encoding="UTF-16-BE").equals(EXPECTED)
    for name in ("klingon", "hex"):
        with pytest.raises(FastAnchorsError, match="is no encoding"):
            read(CLEAN, encoding=name)


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        ("0.1 0.2 0\n0.3 0.4 1\n", (2, 3)),
        ("a b\n1,5 2,5\n3,5 4,5\n", (2, 2)),
        ('18.0  8  307.0 12.5\t"ford pinto"\n15.0  8  350.0 11.5\t"saab 99"\n', (2, 5)),
        ("name\n" + "Ann Lee\nBo Ek\n" * 9, (18, 1)),
        ("text\n" + '"good, fun"\n"bad, dull"\n' * 9, (18, 1)),
        ("full name,home town\nAnn Lee,New York\n", (1, 2)),
        ("[[1, 2], [3, 4], [5, 6]]", (3, 2)),
        ('{"a": [1, 2, 3], "b": [4, 5, 6]}', (3, 2)),
        ('{"x": {"n": 1, "t": "u"}, "y": {"n": 2, "t": "v"}, "z": {"n": 3, "t": "w"}}', (3, 3)),
        ('{"a": 1, "b": [2, 3]}', (1, 2)),
    ],
)
def test_rows_and_columns_are_told_apart(content, shape):
    assert read(content).shape == shape


def test_excel_is_read_as_it_is_shown_and_a_saved_model_gets_its_fractions():
    book = openpyxl.Workbook()
    for row in [["Shares"], ["land", "share", "n"], ["Chad", 0.07, 1], [None, 0.125, 2]]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A4")
    for cell, shown in {"B3": "0%", "B4": "0.0%", "C3": '0"%"', "C4": '0"%"'}.items():
        book.active[cell].number_format = shown
    book.create_sheet("About", 0)
    book.save(saved := io.BytesIO())
    file = open_table(saved.getvalue(), "t")
    assert file.read().frame().to_dict("list") == {
        "land": ["Chad", "Chad"],
        "share": [7, 12.5],
        "n": [1, 2],
    }
    assert file.read().columns["share"].unit == "%"
    assert file.read(usual=Entry().hint(True)).frame()["share"].tolist() == [0.07, 0.125]


def test_parquet_keeps_periods_and_an_index_that_names_rows():
    table = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")})
    months = {"month": ["2024-01", "2024-02"]}
    assert read(table.to_parquet()).to_dict("list") == months
    assert read(table.set_axis(["p", "q"]).to_parquet())["index"].tolist() == ["p", "q"]
    assert read(table.set_axis(pd.RangeIndex(5, 7, name="no")).to_parquet())["no"].tolist() == [
        5,
        6,
    ]


def test_separators_within_texts_do_not_count_against_a_limit(monkeypatch):
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_ROWS", 10)
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_CELLS", 50)
    monkeypatch.setattr("fastanchors_core.readers.table.counting._BYTES_AT_ONCE", 7)
    table = pd.DataFrame({"a": ['{"\\,\n' * 300 + "x", "y"], "b": [1, 2]})
    for content in (table.to_csv(index=False), table.to_json(orient="records")):
        pd.testing.assert_frame_equal(read(content), table)


def test_files_past_a_limit_are_refused_before_they_are_loaded(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(far := io.BytesIO())
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(3_000_000))
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_UNPACKED_BYTES", 2_000_000)
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_BYTES", 1_000_000)
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_ROWS", 500)
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_LIST_ITEMS", 1000)
    monkeypatch.setattr("fastanchors_core.readers.limits.MAX_LINE_BYTES", 500_000)
    for content, message in [
        (far.getvalue(), "2,000 columns"),
        (bomb.getvalue(), "unpacks to 3 MB"),
        ("a," * 2001, "2,000 columns"),
        ("a\n" * 700, "500 rows"),
        ('"a"\n' * 700, "500 rows"),
        (pd.DataFrame({"a": range(700)}).to_parquet(), "500 rows"),
        (("a\n" * 700).encode("utf-16"), "500 rows"),
        (pd.DataFrame({"a": range(700)}).to_json(), "500 rows"),
        (pd.DataFrame({"a": range(700)}).to_json(orient="records"), "500 rows"),
        (pd.DataFrame({"a": ["x" * 9000] * 400}).to_parquet(), "unpacks to 4 MB"),
        (pd.DataFrame({"a": [[{"b": "x" * 9000}] * 400]}).to_parquet(), "unpacks to 4 MB"),
        (pd.DataFrame({"a": [[0] * 2000]}).to_parquet(), "1,000 items"),
        (workbook(*[["x" * 9000]] * 400), "unpacks to 4 MB"),
        ("a" * 600_000, "has a line of more than"),
        ("a" * 2_000_000, "the limit is 1 MB"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            read(content)


@given(
    st.sampled_from(list(SAVINGS)), st.integers(0, 9999), st.binary(max_size=3), st.integers(0, 9)
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(way, place, put, lost):
    content = SAVINGS[way] if isinstance(SAVINGS[way], bytes) else SAVINGS[way].encode()
    place %= len(content)
    try:
        assert len(read(content[:place] + put + content[place + lost :])) > 0
    except FastAnchorsError as error:
        assert str(error).startswith(("t", "Line"))


def test_a_dictionary_is_read_and_written_without_formulas():
    entries = read_entries(b"Variable;Label;Missing codes;Remark\nage;=1+1;-9, -8;x\n", "d")
    assert entries == {"age": Entry(label="=1+1", missing=("-9", "-8"))}
    assert "'=1+1" in entries_csv(entries)
    assert read_entries(entries_csv(entries).encode(), "d") == entries
    for content, message in [
        (CLEAN, "no column dictionary"),
        ("column;cuts\nage;1,5\n", "could be part of a number"),
        ("column,type\nage,float\n", "not one of number"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            read_entries(content.encode(), "d")
