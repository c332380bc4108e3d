"""The Banks page, driven by Streamlit's AppTest."""

from functools import partial

import pytest
import streamlit as st
import visiting
from visiting import errors_of, finish_jobs, text_of

from fastanchors_core.workspace.demos import BANKED_DEMOS

visit = partial(visiting.visit, "banks")


def click(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert errors_of(finish_jobs(app)) == []


def look_at(app, view):
    app.segmented_control(key="view").set_value(view).run()
    assert errors_of(app) == []


@pytest.fixture
def no_models(monkeypatch):
    st.cache_resource.clear()
    monkeypatch.setattr("fastanchors_core.ui.banks.shelf._opened", None)


@pytest.mark.parametrize("demo", BANKED_DEMOS[2:], ids=lambda demo: demo.title)
def test_a_shipped_bank_is_inspected_without_its_model(demo, no_models):
    app = visit(inspect=demo.title)
    assert (errors_of(app), "Prototypes" in text_of(app, "fa-figures")) == ([], True)
    if demo.domain != "tabular":
        look_at(app, "Map")
        assert "General rule: precision" in text_of(app)


def test_an_uploaded_bank_is_searched_and_a_foreign_one_says_what_to_do(bank, adult, tmp_path):
    bank.save(path := tmp_path / "loans.bank")
    app = visit(inspect="Upload", view="Map", prototype="3")
    app.main.file_uploader[0].upload("loans.bank", path.read_bytes()).run()
    assert "Prototype 3" in [heading.value for heading in app.subheader]
    app.text_input[0].set_value("APPROVE north").run()
    assert set(app.dataframe[0].value["label"]) == {"approve"}
    look_at(app, "Audit")
    next(button for button in app.button if button.label == "Audit").click().run()
    assert "Your data" in errors_of(app)[0]
    app.main.file_uploader[0].upload("cut.bank", path.read_bytes()[:-30]).run()
    assert "damaged" in errors_of(app)[0]


def test_a_bank_is_built_evaluated_audited_repaired_and_compared(adult, monkeypatch):
    monkeypatch.setattr("fastanchors_core.ui.banks.jobs._MOST_JOBS", 1)
    monkeypatch.setattr("fastanchors_core.ui.banks.build._PILOT_SIZE", 1)
    app = visit(view="Build")
    assert "roughly" in app.markdown[-1].value
    app.number_input[0].set_value(4).run()
    click(app, "Build")
    click(app, "Inspect it")
    assert "Prototypes4from 26,049 rows" in text_of(app, "fa-figures")
    look_at(app, "Evaluate")
    app.number_input[0].set_value(2).run()
    click(app, "Evaluate")
    assert "No certified rule covers" in text_of(app, "fa-note")
    look_at(app, "Map")
    assert app.dataframe[0].value["link"].iloc[0].startswith("./tabular?model=Random+forest&row=")
    look_at(app, "Audit")
    click(app, "Audit")
    assert "Stale: 0 of" in text_of(app, "fa-verdict")
    look_at(app, "Repair")
    assert "no list of prototype numbers" in errors_of(app.text_input[0].set_value("1-3").run())[0]
    app.text_input[0].set_value("0, 1").run()
    app.number_input[0].set_value(1).run()
    click(app, "Make the new bank")
    assert "3 prototypes" in app.success[0].value
    look_at(app, "Compare")
    second = app.selectbox(key="second-tabular")
    assert app.selectbox(key="inspect").value not in second.options
    second.select(next(title for title in second.options if "Repaired" in title)).run()
    assert "Only in the first2" in text_of(app, "fa-figures")
    app.selectbox(key="inspect").set_value("Repaired for Adult: Random forest").run()
    look_at(app, "Repair")
    assert app.text_input[0].value == ""  # the numbers were another bank's


def test_a_bank_grows_on_the_page_and_explanations_get_cheaper(adult):
    app = visit(view="Grow", inspect="Adult: XGBoost")
    app.number_input(key="grow-rows").set_value(48).run()
    click(app, "Grow it")
    (job,) = app.session_state["kept-results"]["jobs"].values()
    costs = job.outcome.costs
    assert costs["learnt"].tolist() == [0, 3, 12, 48] and len(app.get("plotly_chart")) == 1
    assert costs["reused"].iloc[0] == 0 and costs["reused"].iloc[-1] > 0.6
    click(app, "Use the grown bank")
    assert "the pages now use it" in app.success[0].value


def test_the_tabular_page_keeps_what_a_visit_found(adult):
    app = visiting.visit("tabular", bank="None", row="4")
    assert "Keep what this visit found" not in [button.label for button in app.button]
    app.number_input(key="row").set_value(5).run()
    click(app, "Keep what this visit found")
    (shelved,) = app.session_state["made-banks"].values()
    assert app.selectbox(key="bank").value == "Yours"
    results = adult.explainer.explain_many(adult.test.rows[4:6], shelved.bank)
    assert [(one.reused, one.is_on_real_rows) for one in results] == [(True, False), (True, True)]
