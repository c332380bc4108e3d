"""The LIME page, driven by Streamlit's AppTest, and `fastanchors lime`."""

import json
import re
from functools import partial

import pytest
import visiting
from planted import approve, loans
from visiting import errors_of, text_of

from fastanchors_core.cli.main import main
from fastanchors_core.demo.lime_paper import reproduce
from fastanchors_core.models.scorer import Scorer

visit = partial(visiting.visit, "lime", repeats="3")


def standings(app):
    return re.findall("[✓≈✕] (Stable|Unsteady|Collapsed)", text_of(app, "fa-weights"))


def uploaded(table, target):
    app = visit(table="Yours")
    app.main.file_uploader[0].upload("own.csv", table.to_csv(index=False).encode()).run()
    app.selectbox(key="own-target").select(target).run()
    return app.button(key="load-own").click().run()


def test_it_opens_on_the_finding_and_the_sliders_call_no_model(monkeypatch):
    app = visit()
    assert errors_of(app) == []
    assert standings(app) == ["Stable", "Collapsed", "Stable", "Stable", "Stable"]
    assert "default width gives noise" in text_of(app, "fa-verdict")
    assert "paper: 9.48" in text_of(app)
    assert re.search("IF .* THEN the model predicts", text_of(app))
    monkeypatch.setattr(Scorer, "__call__", None)
    app.select_slider(key="width").set_value(0.1).run()
    assert (errors_of(app), standings(app)[-1]) == ([], "Collapsed")
    app.select_slider(key="k").set_value(3.0).run()
    assert errors_of(app) == []
    assert "Yours: L3" in text_of(app)
    assert not re.search(r"\bnan\b", text_of(app))


def test_few_columns_are_stable_at_both_widths_and_the_row_follows_the_table(adult):
    app = visit(table="Adult", lime_row="600")
    assert (errors_of(app), app.number_input(key="lime_row").value) == ([], 600)
    app.segmented_control(key="table").set_value("Synthetic").run()
    app.slider(key="columns").set_value(5).run()
    assert (errors_of(app), app.number_input(key="lime_row").value) == ([], 0)
    assert "both widths are stable" in text_of(app, "fa-verdict")


def test_a_link_names_the_class_and_another_table_goes_back_to_the_predicted_one():
    def verdict(app):
        assert errors_of(app) == []
        said = "".join(caption.value for caption in app.caption)
        return re.search(r"predicts (.+?)\\, and scores (.+?) at", said).groups()

    for label in ("benign", "malignant"):
        app = visit(**{"class": label})
        assert verdict(app)[1] == label
    app.segmented_control(key="table").set_value("Synthetic").run()
    predicted, explained = verdict(app)
    assert explained == predicted


def test_the_button_replaces_the_recorded_run(monkeypatch):
    monkeypatch.setattr("fastanchors_core.ui.lime.paper.reproduce", partial(reproduce, rows=1))
    app = visit(table="Synthetic", columns="5", seed="4")
    next(b for b in app.button if b.label == "Run them again").click().run()
    assert errors_of(app) == []
    assert any(caption.value.startswith("Run here, with seed 4") for caption in app.caption)


def test_an_upload_is_explained_and_its_text_stays_text():
    table = loans(300).assign(outcome=approve).rename(columns={"income": "<b>pay</b>"})
    app = uploaded(table, "outcome")
    assert errors_of(app) == []
    assert "<b>pay</b>" in text_of(app, "fa-weights")
    app.selectbox(key="own-class").select("deny").run()
    assert "deny" in text_of(app, "fa-weights")
    assert "deny" not in str(app.query_params)
    assert errors_of(uploaded(table[["region", "outcome"]], "outcome")) == []
    (error,) = errors_of(uploaded(table[["outcome"]].assign(same=1), "outcome"))
    assert "nothing to vary" in error


def run(capsys, *words):
    status = main(["lime", *map(str, words)])
    printed = capsys.readouterr()
    return status, printed.err if status else printed.out


def test_the_command_explains_a_file_and_compares(capsys, tmp_path):
    loans(300).assign(outcome=approve).to_csv(path := tmp_path / "loans.csv", index=False)
    own = "--data", path, "--target", "outcome", "--row", 0
    result = json.loads(run(capsys, *own, "--metric", 4, "--label", "approve", "--json")[1])
    assert (result["label"], result["kernel_width"]) == ("approve", pytest.approx(0.75 * 2**0.5))
    assert {column["column"] for column in result["columns"][:2]} == {"income", "region"}
    assert "CSI" in run(capsys, *own, "--repeats", 2)[1]
    _, text = run(capsys, "--demo", "cancer", "--row", 0, "--compare", "--repeats", 2)
    assert re.search("Manhattan, 0.75·√n .* collapsed", text)
    for flags, message in [(["--kernel-width", 0], "above 0"), (["--label", "x"], "classes are")]:
        status, text = run(capsys, *own, *flags)
        assert (status, message in text) == (2, True)


def test_a_csi_that_comes_from_vanished_weights_is_not_shown():
    app = visit(table="Synthetic", columns="100", samples="200", k="7")
    assert "CollapsedCSI void" in text_of(app, "fa-weights")
    assert "k" in app.warning[0].value
