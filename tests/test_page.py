"""The Tabular page, driven by Streamlit's AppTest."""

import re
from functools import partial

import pytest
import visiting
from streamlit.testing.v1 import AppTest
from visiting import errors_of, open_part, python_lines, text_of

from fastanchors_core.explainers.base import Explainer
from fastanchors_core.support.files import APP_ROOT
from fastanchors_core.ui.text import literal


@pytest.fixture
def visit(adult):
    return partial(visiting.visit, "tabular")


def test_the_home_page_shows_a_real_rule():
    app = AppTest.from_file(APP_ROOT / "app.py", default_timeout=60).run()
    assert errors_of(app) == []
    assert re.search("IF .* THEN the model predicts", text_of(app))


def test_it_opens_on_the_stage_and_its_code_repeats_the_answer(visit):
    app = visit()
    assert errors_of(app) == []
    stage, work = text_of(app, "fa-stage"), app.session_state["kept-results"]
    assert not any(work.get(kind) for kind in ("race", "measure", "ways", "ladder", "stored"))
    names = {}
    exec(python_lines(app), names)
    result = names["result"]
    assert (result.status, result.steps[0].kind) == ("certified", "HT")
    assert len(result.steps) > 1
    assert f"Prototype {result.prototype}" in stage
    assert f"{result.rows:,}meet the rule" in stage
    assert f"Prototype {result.prototype}" in text_of(open_part(app, "Details"), "fa-pairs")
    assert text_of(open_part(app, "Race"), "fa-race").count("×") == 5
    assert "fast, overwritten rows" in text_of(app, "fa-replay")
    query = open_part(app, "Export").code[1].value.splitlines()[-1]
    assert len(eval(query, {"data": names["demo"].train.rows})) == result.rows


def test_a_link_sets_the_view(visit):
    app = visit(row="7", method="vanilla", precision="0.9", bank="None")
    assert errors_of(app) == []
    assert "iloc[7]" in python_lines(app)
    assert "method='vanilla', neighbourhood='auto', precision=0.9" in python_lines(app)
    assert "Nothing is borrowed" in text_of(app)


def test_opening_another_part_starts_no_work_again(visit, monkeypatch):
    app = visit(part="Race")
    race = text_of(app, "fa-race")
    monkeypatch.setattr(Explainer, "stream", lambda *_, **__: pytest.fail("searched again"))
    assert "1. Borrow" in text_of(open_part(app, "Search"))
    assert text_of(open_part(app, "Race"), "fa-race") == race


def test_filters_move_to_a_matching_row(visit, adult):
    app = visit(bank="None")
    app.selectbox(key="predicted").set_value(">50K").run()
    app.selectbox(key="correctness").set_value("Wrong").run()
    number = app.number_input(key="row").value
    assert adult.explainer.predict(adult.test.rows.iloc[[number]]) == [">50K"]
    assert adult.test.outcomes[number] == "<=50K"


def test_a_filter_in_a_link_lands_on_a_clear_case(visit):
    stage = text_of(visit(bank="None", predicted=">50K"), "fa-stage")
    assert "The model predicts >50K" in stage and "✓ right" in stage
    assert "Its precision on real rows is at least 95%" in stage


def edit(app, column, value):
    app.session_state["editing"] = True
    next(one for one in app.run().number_input if one.label == literal(column)).set_value(value)
    app.session_state["editing"] = True
    return app.run()


def test_an_edit_changes_the_prediction_and_holds_for_the_next_model(visit):
    app = edit(visit(bank="None"), "capital_gain", 15024)
    assert errors_of(app) == []
    assert "The model predicts >50K" in text_of(app)
    assert "capital_gain >" in text_of(app, "Certified")
    assert "15024" in text_of(app.selectbox("model").set_value("gbt").run(), "fa-stage")


def test_a_bad_setting_is_named_beside_its_control_and_the_view_stays(visit):
    app = edit(visit(bank="None", precision="0.9"), "age", 70)
    before = text_of(app, "fa-stage")
    app.number_input(key="precision").set_value(95).run()
    assert (len(app.sidebar.error), len(app.main.error)) == (1, 0)
    assert text_of(app, "fa-stage") == before
    assert "'age': 70" in python_lines(app)


def test_a_link_value_that_is_not_offered_is_named(visit):
    (warning,) = visit(row="999999", model="Random forest", bank="None", seed="0").warning
    assert re.sub(r"\\", "", warning.value).startswith("The link has row='999999', which")


def test_a_rung_of_the_ladder_becomes_the_visitors_rule(visit, adult):
    row = int(adult.model.predict(adult.test.rows[:50]).argmax())
    rung = adult.explainer.short_rules(adult.test.rows.iloc[row])[0]
    app = visit(bank="None", row=row, part="Own rule")
    next(button for button in app.button if button.label == "Take 1 column").click().run()
    assert f"{rung.rows:,}meet the rule" in text_of(app, "fa-own-rule")
    assert "real rows. This is no certificate" in text_of(app, "fa-own-rule")
    assert f"{rung.rows:,}meet the rule" in text_of(open_part(app, "Search"), "fa-stage")
    assert f"It is met by {rung.rows:,} of" in text_of(open_part(app, "Export"), "fa-current")
    assert app.code[2].value.startswith("-- A rung of the ladder")
    app.selectbox("current-rule").set_value("The answer").run()
    assert "explainer.explain(" in app.code[0].value


def test_neither_the_editor_nor_a_rung_carries_over_to_another_model_or_cut_off(visit):
    app = visit(row=7, part="Own rule").selectbox("model").set_value("gbt").run()
    assert app.selectbox("current-rule").value == "The answer"
    next(button for button in app.button if button.label.startswith("Take")).click().run()
    assert app.selectbox("current-rule").value == "A rung of the ladder"
    app.number_input("cut_off").set_value(0.01).run()
    assert app.selectbox("current-rule").value == "The answer"


def test_a_cut_off_outlasts_a_typing_error_and_belongs_to_its_model(visit):
    app = visit(row=402, bank="None", cut_off=0.8)
    stage = text_of(app, "fa-stage")
    (error,) = errors_of(app.number_input("cut_off").set_value(8).run())
    assert error.endswith("goes on with 0.8.") and text_of(app, "fa-stage") == stage
    assert app.selectbox("model").set_value("gbt").run().number_input("cut_off").value is None
    assert app.selectbox("model").set_value("rf").run().number_input("cut_off").value == 0.8


def test_beginning_another_own_rule_keeps_the_earlier_one(visit):
    app = visit(bank="None", part="Own rule")
    for column in ("race", "sex"):
        app.selectbox("current-rule").set_value("The answer").run()
        next(one for one in app.main.toggle if one.label == column).set_value(True).run()
    assert "sex" in text_of(app, "fa-own-rule") and "race" not in text_of(app, "fa-own-rule")
    app.selectbox("current-rule").set_value("Your earlier rule").run()
    assert "race" in text_of(app, "fa-own-rule")


def test_an_own_rule_that_no_real_row_meets_keeps_the_stage_and_its_query(visit):
    app = visit(row=3, part="Own rule")
    for switch in app.main.toggle:
        switch.set_value(True)
    assert "No real row" in text_of(app.run(), "fa-own-rule")
    assert "No real row" in text_of(open_part(app, "Search"), "fa-stage")
    assert open_part(app, "Export").code[2].value.startswith("-- Your own rule")
    assert errors_of(app) == []


def test_the_report_is_of_the_rule_shown(visit, monkeypatch):
    reports = []
    monkeypatch.setattr(
        "fastanchors_core.ui.explain.export._offer_files",
        lambda page, stem, report, content: reports.append(report()),
    )
    app = visit(row=4, bank="None", part="Export")
    app.selectbox("current-rule").set_value("The search's longer rule").run()
    assert ["longer rule. " in report.split("</h1>")[0] for report in reports] == [False, True]


def test_one_click_measures_the_rule_on_overwritten_rows(visit):
    app = visit(bank="None", part="Details")
    assert "Its precision on real rows is at least 95%" in text_of(app, "Certified")
    app.toggle("stress-test").set_value(True).run()
    assert "5,000 random rows that were overwritten" in text_of(app, "leans on")


def test_switching_conditions_off_measures_the_new_rule(visit):
    app = visit(bank="None", part="Own rule")
    for switch in app.main.toggle:
        switch.set_value(False)
    own = text_of(app.run(), "fa-own-rule")
    assert "Below the target" in own
    assert "Coverage100%" in own
    assert "Coverage100%" in text_of(app.number_input(key="precision").set_value(0.9).run())
    assert "Coverage100%" not in text_of(
        app.number_input(key="row").set_value(2).run(), "fa-own-rule"
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"precision": "1.5"}, "precision (τ) is 1.5"),
        ({"delta": "0"}, "delta (δ) is 0"),
        ({"method": "paper", "bank": "None"}, "bank"),
    ],
)
def test_a_bad_setting_gets_a_plain_message(visit, query, message):
    (error,) = errors_of(visit(**query))
    assert message in error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows, None),
        (lambda rows: rows.drop(columns="age"), "lacks the columns 'age'"),
        (lambda rows: rows.assign(height=3), None),
        (lambda rows: rows.assign(age="old"), "column 'age': 'old' is no number"),
    ],
)
def test_an_uploaded_row_is_explained_or_refused_with_its_cause(visit, adult, change, message):
    app = visit(bank="None")
    app.segmented_control(key="source").set_value("Upload").run()
    content = change(adult.test.rows.head(2)).to_csv(index=False).encode()
    app.main.file_uploader[0].upload("rows.csv", content, "text/csv").run()
    if message:
        (error,) = errors_of(app)
        assert message in error and "--" not in error
        assert "The page still shows test row" in error and "Certified" in text_of(app)
    else:
        assert errors_of(app) == []
        assert "Certified" in text_of(app)


def test_an_unusable_bank_is_named_and_left_out(visit, bank, tmp_path):
    bank.save(tmp_path / "loans.bank")
    content = (tmp_path / "loans.bank").read_bytes()
    for upload, message in ((content, "another table"), (content[:200], "damaged")):
        app = visit(bank="Upload")
        app.sidebar.file_uploader[0].upload("loans.bank", upload).run()
        (error,) = errors_of(app)
        assert message in error
        assert "There is no bank" in text_of(app)


def test_an_uploaded_bank_is_in_use_on_every_page_but_for_no_other_model(visit, adult):
    app = visit(bank="Upload")
    app.sidebar.file_uploader[0].upload("mine.bank", adult.shipped_bank_path.read_bytes()).run()
    assert app.switch_page("pages/banks.py").run().selectbox("inspect").value == "mine.bank"
    assert "RuleBank.load('mine.bank')" in python_lines(app.switch_page("pages/tabular.py").run())
    assert "demo.bank()" in python_lines(app.selectbox("model").set_value("gbt").run())
    assert "mine.bank" in python_lines(app.selectbox("model").set_value("rf").run())
    app.selectbox("bank").set_value("Pretrained").run().selectbox("model").set_value("gbt").run()
    assert "demo.bank()" in python_lines(app.selectbox("model").set_value("rf").run())


def test_a_link_to_uploaded_data_says_that_it_is_gone(visit):
    assert "Upload it again" in visit(uploaded="yes", bank="None").warning[0].value


def test_a_way_is_loaded_into_the_editor_under_a_linked_cut_off(visit):
    app = visit(row=2, cut_off=0.8)
    assert errors_of(app) == []
    assert "cut-off 80%" in text_of(app, "The model predicts")
    assert "speaks for the decision" in text_of(app, "fa-reasons")
    names = {}
    exec(python_lines(app), names)
    (way, *_) = names["explainer"].recourse(names["x"])
    open_part(app, "What would change it").button(key="way-0").click().run()
    assert errors_of(app) == []
    assert f"The model predicts {way.label} " in text_of(app, "fa-stage")
    next(one for one in app.button if one.label == "Undo edits").click().run()
    assert f"The model predicts {names['result'].label} " in text_of(app, "fa-stage")
    assert (
        "above 0 and below 1" in errors_of(app.number_input(key="cut_off").set_value(35).run())[0]
    )
