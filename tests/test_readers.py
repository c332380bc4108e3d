"""A table reads the same however it was saved, or is refused with the cause."""

import pandas as pd
import pytest

from fastanchors_core import FastAnchorsError
from fastanchors_core.readers.tables import read_table

CLEAN = "town,rate,count\nZürich,1.5,3\nBern,,4\n"
EXPECTED = pd.DataFrame({"town": ["Zürich", "Bern"], "rate": [1.5, None], "count": [3, 4]})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("ü", "u\u0308").encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\n\n,,\n").encode(),
        CLEAN.replace("\n", "\n,-,-\n", 1).encode(),
        CLEAN.replace("\n", ",\n").encode(),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",,", ",N/A,").encode(),
        CLEAN.replace(",,", ",?,").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    ],
)
def test_ways_of_saving_give_the_same_table(content):
    pd.testing.assert_frame_equal(read_table(content, "t.csv"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        (b"1,2\n3,4\n", "Line 1 .* seems to be data"),
        (b"a,a\n1,2\n", "repeats the names 'a'"),
        (b"a,b\n1,2\n3\n", "Line 3 .* has 1 cells"),
        (b"Report\na,b\n1,2\n", "Remove any title"),
        (b"a,b\n1,2\na,b\n", "repeated in line 3"),
        (b"a;b\n1,234;2\n", "Line 2, column 'a'.* thousands or a fraction"),
        (b'a,b\n1,2\n"1,200",3\n', "Line 3, column 'a'.* not a plain number"),
        (b"a,b\n$5,2\n", "not a plain number"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(content, message):
    with pytest.raises(FastAnchorsError, match=message):
        read_table(content, "t.csv")


def test_quoted_cells_and_text_columns_stay_text():
    table = read_table(b'note,zip\n"a,\nb",007\nNone,010\n', "t.csv", ["zip"])
    assert table.to_dict("list") == {"note": ["a,\nb", "None"], "zip": ["007", "010"]}


def test_dates_stay_text():
    assert read_table(b"day\n01.02.2020\n2020-02-03\n3.2.20\n", "t.csv")["day"][0] == "01.02.2020"
    assert read_table(b"day\n01.02.2020\n", "t.csv")["day"][0] == "01.02.2020"


def test_true_and_false_are_booleans():
    assert read_table(b"member\nTRUE\nfalse\n", "t.csv")["member"].tolist() == [True, False]


def test_numbers_keep_every_digit():
    table = read_table(b"x,n\n0.1234567890123456789,9007199254740993\n", "t.csv")
    assert (table["x"][0], table["n"][0]) == (0.1234567890123456789, 9007199254740993)
