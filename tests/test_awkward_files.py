"""Files in old encodings, with ids or with infinities, through the command and the pages."""

import json

import numpy as np
import pandas as pd
import pytest
from visiting import errors_of, visit

from fastanchors_core.cli.main import main
from fastanchors_core.readers.table.opening import open_table
from fastanchors_core.workspace.plan import Choices, Plan

TOWNS = "id,town,late\n" + "".join(
    f"K-{n % 58},{'Łęka,yes' if n % 2 else 'Köln,no'}\n" for n in range(60)
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_bytes(TOWNS.encode("cp1250"))
    (tmp_path / "new.csv").write_bytes(TOWNS.encode())

    def run(line, status=0):
        ended, (out, err) = main(line.split()), capsys.readouterr()
        assert ended == status, err
        return out + err

    return run


def test_each_file_of_a_command_has_its_own_encoding(run, tmp_path):
    (tmp_path / "d.csv").write_bytes("column,label\ntown,Miejscowość\n".encode("cp1250"))
    explain = "explain --target late --row 1 --data"
    assert "--encoding Windows-1252" in run(f"{explain} old.csv", 2)
    assert '"Łęka"' in run(f"{explain} old.csv --encoding Windows-1250 --inputs new.csv")
    others = f"{explain} new.csv --inputs old.csv --columns d.csv"
    assert "--columns-encoding Windows-1252" in run(others, 2)
    assert "--inputs-encoding Windows-1252" in run(f"{others} --columns-encoding cp1250", 2)
    said = run(f"{others} --columns-encoding cp1250 --inputs-encoding cp1250")
    assert 'Miejscowość = "Łęka"' in said


def test_a_report_names_both_rows_of_one_id(run, tmp_path):
    said = run("report --data new.csv --target late --ids K-1 --out r.html")
    assert "2 rows have 'K-1' in 'id': rows 1, 59." in said
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "K-1 (row 1)" in page
    assert "K-1 (row 59)" in page


def test_the_pages_take_an_encoding_in_one_click_and_name_both_rows_of_one_id():
    def upload(field, content):
        return field.set_value(("t.csv", content, "text/csv")).run()

    def choose_central_european():
        assert "not in UTF" in errors_of(app)[0]
        assert app.main.pills[-1].options[0].startswith("Windows")
        assert errors_of(app.main.pills[-1].set_value("Windows-1250").run()) == []

    app = visit("data")
    upload(app.file_uploader(key="table-file"), TOWNS.encode("cp1250"))
    choose_central_european()
    upload(app.file_uploader(key="dictionary-file"), "column,label\ntown,Ść\n".encode("cp1250"))
    choose_central_european()
    upload(app.file_uploader(key="table-file"), TOWNS.encode())  # the same name, now in UTF-8
    assert any("Łęka" in str(table.value.to_numpy()) for table in app.dataframe)
    app.selectbox(key="own-target").select("late").run()
    app.button(key="load-own").click().run()
    app.query_params.clear()
    app.switch_page("pages/tabular.py").run()
    assert any("rows 0\\, 58" in warning.value for warning in app.warning)
    app.main.segmented_control[0].set_value("Upload").run()
    upload(app.main.file_uploader[0], "town\nŁęka\n".encode("cp1250"))
    choose_central_european()


def test_an_id_is_told_from_a_quantity_whatever_their_names():
    random, count = np.random.default_rng(0), 1500

    def drawn(low, high):
        return low + random.choice(high - low, count, replace=False)

    table = pd.DataFrame(
        {
            "Kunden-Nr": drawn(100_000, 999_999),
            "Kunde": drawn(100_000, 999_999),
            "ticket": drawn(1, count + 1),
            "decisive": drawn(100_000, 999_999),
            "price": drawn(100_000, 999_999),
            "rounded": drawn(1000, 9999) * 100,
            "skewed": random.lognormal(13, 0.5, count).astype(int),
            "small": random.integers(20_000, 90_000, count),
        }
    )
    content = table.assign(late=table["decisive"] > 400_000).to_csv(index=False).encode()
    plan = Plan(open_table(content, "t"), Choices("late"))
    assert plan.left_out == dict.fromkeys(["Kunden-Nr", "Kunde", "ticket"], "an id")


@pytest.mark.parametrize("model", ["rf", "nn"])
def test_a_model_is_trained_on_infinities(run, model):
    ratio = pd.Series([0.5, 1.5, 2.5, np.inf] * 25)
    pd.DataFrame({"ratio": ratio, "late": ratio > 3}).to_csv("inf.csv", index=False)
    said = run(f"explain --data inf.csv --target late --model {model} --row 3 --json")
    result = json.loads(said.partition("Note:")[0])
    assert (result["label"], result["status"]) == ("True", "certified")
