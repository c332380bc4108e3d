"""The page for own data, and the other pages on that data, driven by Streamlit's AppTest."""

import json
import pickle
import shlex
from dataclasses import replace

import pytest
import skops.io
import visiting
from sklearn.linear_model import LinearRegression
from test_own_data import APPROVED, NUMBERS, spreadsheet
from visiting import errors_of, finish_jobs, open_part, python_lines, text_of

from fastanchors_core.cli.main import main
from fastanchors_core.demo.pictures import gallery
from fastanchors_core.ui.banks.jobs import USUAL_SIZES
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.workspace import SERVED

CONTENT = spreadsheet().to_csv(index=False).encode()
REGRESSOR = LinearRegression().fit(NUMBERS, NUMBERS["income"])


def visit(page="data", **query):
    return visiting.visit(page, **query)


def go(app, page):
    app.query_params.clear()
    assert errors_of(app.switch_page(f"pages/{page}.py").run()) == []


def click(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert errors_of(finish_jobs(app)) == []


def about(app):
    return " ".join(caption.value for caption in app.sidebar.caption)


def upload(app, key, name, content):
    return app.file_uploader(key=key).set_value((name, content, "text/csv")).run()


@pytest.fixture(autouse=True)
def small_banks(monkeypatch):
    monkeypatch.setattr("fastanchors_core.ui.banks.jobs._MOST_JOBS", 1)
    for domain, size in {"tabular": 4, "text": 2, "image": 1}.items():
        monkeypatch.setitem(USUAL_SIZES, domain, size)


@pytest.fixture
def loaded():
    app = upload(visit(), "table-file", "loans.csv", CONTENT)
    app.selectbox(key="own-target").select("outcome")
    app.selectbox(key="own-model").select("Train: XGBoost").run()
    assert "as an id: 'loan_no'" in app.text[0].value
    click(app, "Explain")
    go(app, "tabular")
    return app


def test_an_upload_is_explained_and_carried_to_every_page(loaded, tmp_path, monkeypatch, capsys):
    app = loaded
    assert "held\\-\u2060out rows" in about(app)
    next(field for field in app.text_input if "loan" in field.label).set_value(
        f"L-{APPROVED:04}"
    ).run()
    assert 'region = "north"' in text_of(app, "fa-rule")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loans.csv").write_bytes(CONTENT)
    assert main([*shlex.split(python_lines(app))[1:], "--json"]) == 0
    assert f"after {json.loads(capsys.readouterr().out)['samples']:,} model" in text_of(app)
    click(app, "Build a bank")
    assert "Prototype" in text_of(app, "fa-stage")
    click(open_part(app, "Export"), "Write the report")
    go(app, "lime")
    assert "region" in text_of(app, "fa-weights")
    go(app, "model")
    assert "of 120 rows" in text_of(app, "The model is wrong")
    app.toggle(key="all-rows").set_value(True).run()
    assert "rows that the model was trained on" in text_of(app, "fa-warning")
    app.segmented_control(key="about").set_value("What changed").run()
    app.selectbox[1].select("Train: Random forest").run()
    assert "and the second Random forest" in text_of(app, "The models differ")
    go(app, "banks")
    assert "Prototypes4from 480 rows" in text_of(app, "fa-figures")
    for view in ("Map", "Repair", "Build"):
        assert errors_of(app.segmented_control(key="view").set_value(view).run()) == []
    click(app.segmented_control(key="view").set_value("Repair").run(), "Make the new bank")
    go(app, "data")
    click(app, "Explain")
    go(app, "tabular")
    assert literal("Repaired for loans.csv: XGBoost") in about(app)
    go(app, "banks")
    click(
        app.selectbox("inspect").set_value("Built for loans.csv: XGBoost").run(),
        app.button[0].label,
    )
    go(app, "tabular")
    assert literal("Built for loans.csv: XGBoost") in about(app)
    assert "Loaded" not in "".join(text.value for text in visit().text)


def test_unloading_brings_the_demo_back(loaded):
    go(loaded, "home")
    click(loaded, "Unload")
    assert not loaded.text
    go(loaded, "lime")
    assert "worst" in text_of(loaded, "fa-weights")


def test_bad_files_get_a_message_and_the_loaded_work_stays(loaded):
    app = loaded
    go(app, "data")
    for content, message in [(b"", "is empty"), (b"a,b\n", "no rows")]:
        assert message in errors_of(upload(app, "table-file", "bad.csv", content))[0]
    same = spreadsheet().assign(outcome="deny").to_csv(index=False).encode()
    upload(app, "table-file", "same.csv", same).selectbox(key="own-target").select("outcome").run()
    assert any("only one class" in caption.value for caption in app.caption)
    assert app.text[0].value.startswith("Loaded, 600 rows: loans.csv: XGBoost")
    upload(app, "table-file", "loans.csv", CONTENT)
    upload(app, "dictionary-file", "d.csv", b"column;barred;cuts\nincome;yes;30,50\n")
    assert "part of a number" in errors_of(app)[0]
    assert app.button(key="load-own").disabled


def test_an_unclear_column_is_settled_on_the_page():
    content = b"day,y\n" + b"01/02/2020,a\n03/02/2020,b\n" * 10
    app = upload(visit(), "table-file", "t.csv", content)
    app.selectbox(key="own-target").select("y").run()
    assert ("the day or the month" in errors_of(app)[0], app.button(key="load-own").disabled) == (
        True,
        True,
    )
    app.selectbox(key="order-t.csv").select("day-first").run()
    click(app, "Explain")
    go(app, "tabular")
    assert "day is 2020-02-01" in text_of(app, "fa-rule")


def test_a_pickle_is_refused_unless_the_owner_allows_it(monkeypatch):
    app = upload(visit(), "table-file", "loans.csv", CONTENT)
    app.selectbox(key="own-model").select("Upload my own").run()
    upload(app, "model-file", "m.pkl", pickle.dumps(REGRESSOR))
    assert ("runs code" in errors_of(app)[0], "skops.io.dump" in app.code[0].value) == (True, True)
    monkeypatch.setattr(SERVED, "allows_pickle", True)
    assert errors_of(app.run()) == []
    upload(app, "model-file", "m.skops", skops.io.dumps(REGRESSOR))
    app.number_input(key="own-Threshold-None").set_value(50.5).run()
    click(app, "Explain")
    go(app, "tabular")
    assert "50.5" in text_of(app, "fa-rule")


def test_what_the_server_was_given_is_there_for_every_visit(loaded, monkeypatch):
    monkeypatch.setattr(SERVED, "own", replace(loaded.session_state["own-tabular"], name="given"))
    assert "given" in about(visit("tabular"))
    assert "Adult" in about(visit("tabular", data="Demo", bank="None"))


def test_labelled_texts_train_a_forest_and_build_a_bank():
    lines = [f"a {word} film number {n}\t{word}" for n in range(20) for word in ("good", "bad")]
    app = upload(
        visit(have="Texts"), "texts-file", "t.tsv", "\n".join(["review\tmood", *lines]).encode()
    )
    click(app, "Explain")
    go(app, "text")
    app.number_input(key="own_text").set_value(1).run()
    assert '"bad"' in text_of(app, "fa-rule")
    click(app, "Build a bank")
    go(app, "banks")
    assert "Prototypes2from 32 texts" in text_of(app, "fa-figures")


def test_pictures_build_a_bank_and_a_damaged_one_is_named(monkeypatch, tmp_path):
    (tmp_path / "eyes.py").write_text("def red(batch):\n    return batch[:, 60, 60, 0] > 250\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(SERVED, "own", None)
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: None)
    monkeypatch.setattr("sys.argv", [])
    first, second = list(gallery().values())[:2]
    assert main(["app", "--data", str(first), "--model", "eyes:red"]) == 0
    app = visit(have="Pictures")
    files = [("b.jpg", second.read_bytes(), "image/jpeg"), ("cut.jpg", b"x", "image/jpeg")]
    app.file_uploader(key="picture-files").set_value(files).run()
    click(app, "Explain")
    go(app, "image")
    assert "Left out cut.jpg" in app.sidebar.text[0].value
    click(app, "Build a bank")
    go(app, "banks")
    assert "Prototypes1from 1 picture" in text_of(app, "fa-figures")


def test_a_cut_off_holds_on_every_page_and_after_loading_again(loaded):
    app = loaded
    next(one for one in app.number_input if one.label == "Cut-off").set_value(0.2).run()
    next(one for one in app.selectbox if one.label == "For the class").select("approve").run()
    assert errors_of(app) == []
    assert "--threshold 0.2 --threshold-class approve" in python_lines(app)
    go(app, "lime")
    assert "for approve" in app.caption[0].value + app.caption[1].value
    go(app, "data")
    app.session_state["column-edits"]["loans.csv"]["region"] = {"sensitive": "yes"}
    click(app, "Explain")
    go(app, "tabular")
    app.number_input(key="own_row").set_value(APPROVED).run()
    assert "cut-off 20%" in text_of(app, "The model predicts")
    assert "changing only region from" in text_of(app, "A sensitive column decides")
    next(one for one in app.number_input if one.label == "Cut-off").set_value(None).run()
    assert "cut-off" not in text_of(app, "The model predicts")


def test_a_barred_column_carries_over_to_a_file_with_the_same_columns_but_a_row_does_not(loaded):
    app = loaded
    app.number_input(key="own_row").set_value(APPROVED).run()
    go(app, "data")
    app.session_state["column-edits"]["loans.csv"]["region"] = {"barred": "yes"}
    click(upload(app, "table-file", "march.csv", CONTENT), "Explain")
    go(app, "tabular")
    assert "march" in about(app) and app.number_input(key="own_row").value == 0
    assert app.session_state["own-tabular"].tabular._domain.table.specs["region"].barred
