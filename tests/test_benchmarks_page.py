"""The Benchmarks page, driven by Streamlit's AppTest."""

from functools import partial

import visiting
from visiting import errors_of, text_of

from fastanchors_core.demo.recorded import paper_runs, peer_runs, recorded

visit = partial(visiting.visit, "benchmarks")


def captions(app):
    return " ".join(caption.value for caption in app.caption)


def test_it_shows_the_recorded_figures_with_their_hardware():
    app, tables = visit(), recorded("tabular")["rf"]
    assert errors_of(app) == []
    faster = tables["classes"]["all"]["fast, no bank"]["faster_than_alibi"]
    assert f"{faster:.0f}× faster" in text_of(app, "fa-figures")
    assert f"Recorded on {tables['environment']['date']}" in captions(app)
    assert tables["environment"]["processor"].replace("(R)", "") in captions(app)
    assert f"The bank took {tables['bank']['evaluations']:,} evaluations" in captions(app)
    for published in ("2.71×", "1.98×", "1.85×", "2.21×", "1.69×", "1.81×"):
        assert published in text_of(app, "Published")


def test_every_recorded_run_can_be_linked_to():
    ideas, table = paper_runs("ideas"), paper_runs("table")
    for place, peers in enumerate(peer_runs()):
        idea, row = ideas[place % len(ideas)], table[place % len(table)]
        titles = {"precision_of": idea["title"], "ideas": idea["title"], "paper": row["title"]}
        app = visit(peers=peers["title"], **titles)
        assert (errors_of(app), list(app.warning)) == ([], [])
        assert f"{peers['lanes']['alibi']['evaluations']:,.0f}" in text_of(app, "than alibi")
        assert f"{idea['lanes']['paper']['evaluations']:,.0f}" in text_of(app, "Idea")
        assert f"{row['lanes']['vanilla']['coverage']:.1%}" in text_of(app, "True precision")


def test_a_comparison_runs_only_when_asked_for(adult):
    app = visit()
    assert text_of(app, "fa-totals") == ""
    next(box for box in app.selectbox if box.label == "Rows").set_value(1)
    next(button for button in app.button if button.label == "Run the comparison").click().run()
    assert errors_of(app) == []
    assert "baseline" in text_of(app, "fa-totals")
    assert "means over 1 test row" in captions(app)
