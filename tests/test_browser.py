"""The dashboard in a real browser, on a server started as users start it."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from planted import approve, loans
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving.server import running_server
from fastanchors_core.demo.adult import shipped_bank_path
from fastanchors_core.plots.words import share
from fastanchors_core.support.pixels import encode_png
from fastanchors_core.ui.tabular.inputs import OPENING_ROW

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def address(browser, adult, cache_folder):
    with running_server(cache_folder) as server:
        yield server.address


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    settle(page)  # or the box may be replaced under the pointer
    box.scroll_into_view_if_needed()
    # A scroll is announced at the next frame, and would close a list that opened before it.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.click()
    page.get_by_role("option", name=option, exact=True).click()


def expect_in_address(page, text):
    expect(page).to_have_url(re.compile(re.escape(text)))


def open_part(page, name):
    page.get_by_role("radio", name=name, exact=True).click()
    settle(page)


def settle(page):
    page.wait_for_timeout(400)  # the run has to begin first
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def go_to(page, title):
    page.get_by_test_id("stHeader").get_by_role("link", name=title).click()
    settle(page)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value.path()


def test_a_deep_link_then_another_row_shows_the_steps_and_the_race(page, address, adult):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{address}/tabular?row=3&part=Race")
    expect(page.get_by_role("button", name="Race again")).to_be_visible()
    expect(page.get_by_role("link", name="Home")).to_be_visible()

    row = page.get_by_role("spinbutton", name="Test row")
    row.fill(str(OPENING_ROW + 1))
    row.press("Enter")
    result = adult.explainer.explain(
        adult.test.rows.iloc[OPENING_ROW + 1], adult.bank(), reuse=False
    )
    expect(page.get_by_role("link", name=f"See prototype {result.prototype} ")).to_be_visible()
    settle(page)
    expect(page.locator(".fa-race tbody tr")).to_have_count(6)
    expect(page.locator(".fa-race tbody tr").nth(4)).to_contain_text(f"{result.samples:,}")
    finished = page.locator(".fa-now .fa-finished")
    expect(finished).to_have_count(6)
    page.get_by_role("button", name="Replay").click()
    expect(finished).to_have_count(0)
    expect_in_address(page, f"row={OPENING_ROW + 1}")

    open_part(page, "Export")
    expect_in_address(page, "part=Export")
    saved = json.loads(downloaded(page, "JSON").read_text())
    assert saved["conditions"] == result.to_dict()["conditions"]
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)


def search_slowly(page, link, precision):
    """The page has loaded before the search starts, or a busy machine would miss its steps."""
    page.goto(f"{link}&precision=0.5")
    expect(page.locator(".fa-status").first).to_be_visible(timeout=200_000)
    settle(page)
    page.get_by_text("Slow motion").click()
    expect_in_address(page, "slow=true")
    settle(page)
    target = page.get_by_role("spinbutton", name="Target precision")
    target.fill(str(precision))
    target.press("Enter")


def test_steps_appear_while_the_search_runs_and_it_can_be_stopped(page, address):
    search_slowly(page, f"{address}/tabular?method=vanilla", 0.999)
    lines, now = page.locator(".fa-live .fa-chapter"), page.locator(".fa-chapter.fa-now")
    expect(lines.filter(has_text="1. Add").first).to_be_attached()
    page.get_by_role("button", name="Pause").click()
    held = now.text_content()
    expect(lines.nth(lines.count() + 1)).to_be_attached()
    expect(now).to_have_text(held)
    page.get_by_role("main").get_by_role("button", name="Stop").click()
    expect(page.locator(".fa-stopped")).to_contain_text("The search was cancelled.")
    expect(page.get_by_role("button", name="Search again")).to_be_visible()


def assert_all_in_view(page):
    """The stage's pieces lie in the window and in their own panels, and nothing scrolls."""
    size, main = page.viewport_size, page.get_by_test_id("stMain")
    assert main.evaluate("main => main.scrollHeight - main.clientHeight") <= 1
    for panel, piece in (
        (".fa-search", ".fa-controls"),
        (".fa-search", ".fa-now .fa-meters"),
        (".fa-chapters", ".fa-chapter.fa-now"),
        (".fa-shown", ".fa-frame.fa-now"),
        (".fa-answer", "> :first-child"),
    ):
        outer, inner = (
            page.locator(one).first.bounding_box() for one in (panel, f"{panel} {piece}")
        )
        assert outer["y"] - 1 <= inner["y"] and inner["height"] > 0
        assert inner["y"] + inner["height"] - 1 <= outer["y"] + outer["height"] <= size["height"]
        assert inner["x"] + inner["width"] <= size["width"]


OPENINGS = {
    "tabular": "tabular?part=Search",
    "text": "text?text_model=Random+forest",  # test_text_page.py has DistilBERT
    "image": "image?part=Search",
}


def change_the_rule(page, domain):
    if domain == "tabular":
        page.get_by_test_id("stCheckbox").get_by_text("sex", exact=True).click()
    elif domain == "text":
        page.get_by_test_id("stButtonGroup").get_by_text("today").click()
    else:
        page.locator(".js-plotly-plot").click(position={"x": 12, "y": 12})
    expect(page.locator(".fa-own-rule")).to_contain_text("Your own rule, measured")


def exported(page, language):
    page.get_by_role("tab", name=language).click()
    return page.get_by_role("tabpanel", name=language).locator("pre code").text_content()


@pytest.mark.parametrize("domain", OPENINGS)
def test_the_search_plays_on_one_screen_and_an_own_rule_is_what_is_exported(page, address, domain):
    page.set_viewport_size({"width": 1280, "height": 720})
    search_slowly(page, f"{address}/{OPENINGS[domain]}", 0.95)
    # Seen and measured in one frame, since the search may end at any moment.
    while_live = page.wait_for_function(
        """() => document.querySelector('.fa-live .fa-chapter + .fa-chapter')
            ?.closest('.fa-live').getBoundingClientRect().toJSON()""",
        timeout=200_000,
    ).json_value()
    expect(page.locator(".fa-live")).to_have_count(0, timeout=200_000)
    expect(page.locator(".fa-status").first).to_be_visible(timeout=200_000)
    settle(page)
    assert page.locator(".fa-stage").bounding_box().items() <= while_live.items()
    expect(page.locator(".fa-scene")).to_contain_text("Prototype")
    lines = page.locator(".fa-chapter")
    for size in ({"width": 1280, "height": 720}, {"width": 1366, "height": 768}):
        page.set_viewport_size(size)
        settle(page)
        lines.first.click()
        for line in lines.all():
            expect(line).to_have_class(re.compile("fa-now"))
            assert line.locator(".fa-why").inner_text().endswith(".")
            assert_all_in_view(page)
            page.get_by_role("button", name="Next", exact=True).click()

    open_part(page, "Own rule")
    change_the_rule(page, domain)
    figures = page.locator(".fa-own-rule .fa-value").all_inner_texts()
    open_part(page, "Export")
    expect(page.locator(".fa-current")).to_contain_text("Your own rule")
    exec(exported(page, "Python"), names := {})
    assert [share(names["measured"].precision), share(names["measured"].coverage)] == figures[:2]
    if domain == "tabular":
        data = pd.read_parquet(downloaded(page, "rows that the rule is counted on"))
        with closing(sqlite3.connect(":memory:")) as database:
            data.to_sql("data", database)
            selected = database.execute(exported(page, "SQL")).fetchall()
        queried = eval(exported(page, "pandas").splitlines()[-1], {"data": data})
        assert f"{len(selected):,}" == f"{len(queried):,}" == figures[2]


def test_a_tour_through_every_page_and_back_loses_nothing(page, address, adult):
    page.set_viewport_size({"width": 1600, "height": 900})
    page.goto(f"{address}/text?text_model=Random+forest&input=Type&bank=None&precision=0.9")
    page.get_by_role("textbox").fill("A dull plot, sadly, today.")
    page.get_by_role("textbox").press("Control+Enter")
    settle(page)
    open_part(page, "Own rule")
    change_the_rule(page, "text")
    go_to(page, "Image")
    open_part(page, "Upload")
    picture = encode_png(np.full((60, 150, 3), 90, dtype=np.uint8))
    page.locator("input[type=file]").set_input_files(
        {"name": "grey.png", "mimeType": "image/png", "buffer": picture}
    )
    expect(page.get_by_text("Move its crop")).to_be_visible()
    go_to(page, "Tabular")
    choose(page, "Model", "XGBoost")
    page.get_by_role("spinbutton", name="Test row").fill("7")
    page.keyboard.press("Enter")
    settle(page)
    choose(page, "Rule bank", "Upload")
    page.locator("input[type=file]").set_input_files(shipped_bank_path("gbt"))
    expect(page.get_by_text("gbt.bank, with")).to_be_visible()
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("spinbutton", name="hours_per_week", exact=True).fill("77")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Undo edits")).to_be_visible()
    page.keyboard.press("Escape")
    open_part(page, "Own rule")
    change_the_rule(page, "tabular")
    open_part(page, "Search")
    stage = page.locator(".fa-stage").text_content()
    assert "77" in stage and "Your own rule" in stage

    page.get_by_role("link", name="in its bank").click()
    expect(page.get_by_text("In use for Adult: XGBoost")).to_be_visible()
    settle(page)
    page.go_back()
    expect(page.locator(".fa-stage")).to_have_text(stage)
    for title in ("Home", "Learn", "Your data", "Model", "LIME", "Banks", "Benchmarks", "Text"):
        go_to(page, title)
    expect(page.get_by_role("textbox")).to_have_value("A dull plot, sadly, today.")
    expect(page.locator(".fa-own-rule")).to_contain_text("Your own rule")
    go_to(page, "Image")
    expect(page.get_by_text("Move its crop")).to_be_visible()
    go_to(page, "Tabular")
    expect(page.locator(".fa-stage")).to_have_text(stage)
    expect_in_address(page, "row=7")
    page.go_back()
    expect(page.get_by_text("Move its crop")).to_be_visible()
    settle(page)
    page.go_back()
    expect(page.get_by_role("textbox")).to_have_value("A dull plot, sadly, today.")
    expect(page.locator(".fa-own-rule")).to_contain_text("Your own rule")
    expect(page.get_by_role("spinbutton", name="Target precision")).to_have_value(
        re.compile("0.90?$")
    )


ODD = ["=1+1", "<b>x</b>", "![](http://localhost/x)", "O'Brien **b** :smile: a<=b www.example.com"]


def test_own_data_is_explained_in_three_steps_and_stays_text_everywhere(page, address):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    table = loans(400).assign(outcome=lambda rows: np.where(approve(rows) == "deny", *ODD[1:3]))
    table["region"] = table["region"].map({"north": ODD[0], "south": ODD[2], "east": ODD[3]})
    content = table.set_axis([*ODD, "outcome"], axis=1).to_csv(index=False)

    def upload(text):
        file = {"name": f"{ODD[1][:3]}*a*.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("input[type=file]").first.set_input_files(file)

    def stays_text(expected):
        main = page.get_by_test_id("stMain")
        expect(main).to_contain_text(expected)
        found = main.locator("img[src*=localhost], a[href*='example.com'], em, b:text-is('x')")
        assert found.evaluate_all("all => all.map(one => one.parentNode.outerHTML)") == []

    page.goto(f"{address}/data")
    upload(f"{ODD[3]};{ODD[2]}\n1,234;1,234\n")
    alerts = page.get_by_test_id("stAlertContentError")
    expect(alerts).to_have_count(2)
    assert ODD[3] in alerts.first.inner_text().replace("\u2060", "")
    stays_text("thousands or a fraction")
    upload(content)
    expect(alerts).to_have_count(0)
    choose(page, "Column with the true outcome", "outcome")
    expect(page.get_by_text("trained on 80%")).to_be_visible()
    page.get_by_role("button", name="Explain").click()
    stays_text(ODD[3])
    for part in ("Details", "What would change it", "Race", "Examples", "Own rule", "Export"):
        open_part(page, part)
        stays_text("Rule shown")
    page.get_by_role("button", name="Write the report").click()
    report = downloaded(page, "Download the report").read_text()
    page.get_by_role("button", name="Build a bank").click()
    open_part(page, "Search")  # the page does not wait for the build
    page.get_by_role("button", name="Stop this work").click()
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("link", name="in its bank").click()
    expect(page.get_by_text("All prototypes")).to_be_visible()
    stays_text(ODD[3])
    page.get_by_role("link", name="LIME").click()
    expect(page.locator(".fa-weights").first).to_be_visible()
    stays_text(ODD[2])
    page.goto("about:blank")
    page.set_content(report)
    assert all(odd in page.locator("body").inner_text() for odd in ODD)
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)


def test_the_text_page_joins_words(page, address):
    page.goto(f"{address}/text?text_model=Random+forest")
    expect(page.locator(".fa-from").first).to_contain_text("best")
    expect(page.locator(".fa-to").first).to_contain_text("nice")


def test_a_thumbnail_chooses_its_picture(page, address):
    page.goto(f"{address}/image?bank=None")
    page.get_by_role("button", name="zebra", exact=True).click()
    expect(page.locator(".fa-label").first).to_have_text("zebra")
    expect_in_address(page, "picture=zebra")


def test_the_lime_page_shows_the_collapse_and_a_slider_repeats_it(page, address):
    page.goto(f"{address}/lime?repeats=3")
    expect(page.locator(".fa-weights").first.locator(".fa-collapsed")).to_have_count(1)
    own = page.locator(".fa-weights").nth(1)
    expect(own.locator(".fa-stable")).to_have_count(2)
    page.get_by_role("slider", name="Width").press("Home")
    expect(own.locator(".fa-collapsed")).to_have_count(1)
    expect_in_address(page, "width=0.02")
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    settings = json.loads(download.value.path().read_text())["settings"]
    assert [one["collapsed"] for one in settings] == [False, True, False]


def test_a_prototype_is_reached_from_its_input_and_another_by_a_click(page, address):
    page.goto(f"{address}/tabular?row=7")
    link = page.get_by_role("link", name="in its bank")
    expect(link).to_be_visible()
    number = link.inner_text().split()[-4]
    link.click()
    expect(page.get_by_role("heading", name=f"Prototype {number}", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="It serves")).not_to_contain_text("serves 0")
    point = page.locator(".scatterlayer .trace").nth(2).locator(".point").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".hovertext")).to_contain_text("Prototype")
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("heading", name=f"Prototype {number}", exact=True)).to_be_hidden()
    page.get_by_role("link", name="Back to the Tabular page").click()
    expect(page.get_by_role("link", name=f"See prototype {number} in")).to_be_visible()
    expect_in_address(page, "row=7")


def test_the_benchmarks_page_draws_recorded_runs_and_runs_a_comparison(page, address):
    page.goto(f"{address}/benchmarks")
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    page.get_by_text("RT-Polarity, DistilBERT").last.click()
    expect(page.get_by_text("for 30 test inputs")).to_be_visible()
    expect_in_address(page, "peers=RT-Polarity")
    choose(page, "Rows", "1")
    page.get_by_role("button", name="Run the comparison").click()
    expect(page.locator(".fa-totals tbody tr")).to_have_count(5)


def test_home_leads_to_learn_where_bounds_close_and_a_click_moves_the_point(page, address):
    page.goto(address)
    expect(page.locator(".fa-rule")).to_contain_text("THEN the model predicts")
    expect(page.get_by_role("main").get_by_role("link")).to_have_count(7)
    page.get_by_role("button", name="Learn it in ten minutes").click()
    expect(page.locator(".fa-label")).to_have_text("deny")
    settle(page)
    page.locator(".js-plotly-plot").first.click(position={"x": 300, "y": 280})
    expect(page.locator(".fa-label")).to_have_text("approve")
    expect_in_address(page, "income=")
    settle(page)
    income = page.get_by_role("slider", name="Income")
    before, box = income.input_value(), page.locator(".js-plotly-plot").first.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 280)
    page.mouse.down()
    page.mouse.move(box["x"] + 360, box["y"] + 320, steps=5)
    page.mouse.up()
    expect(income).not_to_have_value(before)
    page.get_by_role("button", name="Next step").click()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_text("✓ settled")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
