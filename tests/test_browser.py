"""The dashboard in a real browser, on a server started as users start it."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from planted import approve, loans
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving.server import running_server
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
    box.scroll_into_view_if_needed()
    # A scroll is announced at the next frame, and would close a list that opened before it.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.click()
    page.get_by_role("option", name=option, exact=True).click()


def expect_in_address(page, text):
    expect(page).to_have_url(re.compile(re.escape(text)))


def test_a_deep_link_then_another_row_shows_the_steps_and_the_race(page, address, adult):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{address}/tabular?row=3")
    expect(page.get_by_role("button", name="Race again")).to_be_visible()
    expect(page.get_by_role("link", name="Home")).to_be_visible()

    row = page.get_by_role("spinbutton", name="Test row")
    row.fill(str(OPENING_ROW + 1))
    row.press("Enter")
    result = adult.explainer.explain(
        adult.test.rows.iloc[OPENING_ROW + 1], adult.bank(), reuse=False
    )
    expect(page.locator(".fa-pairs")).to_contain_text(f"Prototype {result.prototype} ")
    expect(page.locator(".fa-steps .fa-row")).to_have_count(len(result.steps))
    expect(page.locator(".fa-race tbody tr")).to_have_count(5)
    expect(page.locator(".fa-race tbody tr").nth(3)).to_contain_text(f"{result.samples:,}")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    expect_in_address(page, f"row={OPENING_ROW + 1}")

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    saved = json.loads(download.value.path().read_text())
    assert saved["conditions"] == result.to_dict()["conditions"]
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)


def test_steps_appear_while_the_search_runs_and_it_can_be_stopped(page, address):
    page.goto(f"{address}/tabular?slow=true&method=vanilla&precision=0.999")
    expect(page.locator(".fa-steps .fa-row").first).to_be_visible()
    expect(page.get_by_text("Searching…")).to_be_visible()
    page.get_by_role("main").get_by_role("button", name="Stop refining").click()
    expect(page.locator(".fa-stopped")).to_contain_text("The search was cancelled.")
    expect(page.get_by_role("button", name="Search again")).to_be_visible()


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
    expect(page.get_by_role("button", name="Race again")).to_be_visible()
    stays_text(ODD[3])
    page.get_by_role("button", name="Write the report").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    report = download.value.path().read_text()
    page.get_by_role("button", name="Build a bank").click()
    page.get_by_role("main").get_by_role("button", name="Stop").click()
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


def test_the_text_page_joins_words_and_a_click_switches_one(page, address):
    page.goto(f"{address}/text?text_model=Random+forest")  # test_text_page.py has DistilBERT
    expect(page.locator(".fa-from").first).to_contain_text("best")
    expect(page.locator(".fa-to").first).to_contain_text("nice")
    expect(page.get_by_role("button", name="Race again")).to_be_visible()
    expect(page.locator(".fa-own-rule")).not_to_contain_text('"today"')
    page.get_by_test_id("stButtonGroup").get_by_text("today").click()
    expect(page.locator(".fa-own-rule")).to_contain_text('"today"')


def test_the_image_page_matches_superpixels_and_a_click_switches_one(page, address):
    page.goto(f"{address}/image")
    expect(page.locator(".fa-from img").first).to_be_visible()
    rule = page.locator(".fa-own-rule .fa-chip")
    expect(rule.first).to_be_visible(timeout=200_000)
    before = rule.count()
    expect(page.get_by_role("button", name="Start the race")).to_be_visible()
    chart = page.locator(".js-plotly-plot").last
    for expected in (before + 1, before):  # the top left corner is plain background
        chart.click(position={"x": 12, "y": 12})
        expect(rule).to_have_count(expected)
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
    expect(page.get_by_role("main").get_by_role("link")).to_have_count(6)
    page.get_by_role("button", name="Learn it in ten minutes").click()
    expect(page.locator(".fa-label")).to_have_text("deny")
    page.locator(".js-plotly-plot").first.click(position={"x": 300, "y": 280})
    expect(page.locator(".fa-label")).to_have_text("approve")
    expect_in_address(page, "income=")
    page.get_by_role("button", name="Next step").click()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_text("✓ settled")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
