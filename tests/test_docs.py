"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image
from planted import loans
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import fastanchors_core
from fastanchors_core.cli import main as command
from fastanchors_core.support.files import APP_ROOT

PAGES = [APP_ROOT / "README.md", *sorted((APP_ROOT / "docs").glob("*.md"))]
# These start a server, download or build for minutes, or name files that only a reader has.
ONLY_PARSED = re.compile(r"^$|^app|^prepare|--scheduler|best\.pt|bank build --demo")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language, text=""):
    found = [page for page in PAGES if any(text in block for block in blocks(page, language))]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A folder with the files that the examples name, and the variables that they take as given."""
    monkeypatch.chdir(tmp_path)
    data = loans(45).assign(sex=lambda rows: np.where(rows.pop("member"), "f", "m"))
    numbers = make_column_transformer(("passthrough", ["income", "debt"]))
    model = make_pipeline(numbers, DecisionTreeClassifier()).fit(data, data["income"] > 60)
    joblib.dump(model, "model.joblib")
    table = data.assign(id=[f"L-{n}" for n in data.index], default=data["income"] > 60)
    table.to_excel("loans.xlsx", index=False)
    for name, more in (("loans", 0), ("new", 0), ("test", 1)):
        table.assign(debt=table["debt"] + more).to_csv(f"{name}.csv", index=False)
    Path("reviews.csv").write_text("review,stars\n" + "a good film,5\na dull film,1\n" * 20)
    Image.new("RGB", (64, 64), "orange").save("tiger.jpg")  # plain, so that its search is short
    return {"model": model, "data": data, "row": data.iloc[0], "rows": data.iloc[:5]}


def given_for(page, reader):
    """What one page's examples go on from."""
    data, library = reader["data"], fastanchors_core
    given = {name: getattr(library, name) for name in library.__all__} | reader
    given |= {"training_texts": ["a good film"], "training_pictures": ["tiger.jpg"]}
    given |= {"next_quarter": data, "test_rows": data, "pictures": data.iloc[:3]}
    given |= {"test_outcomes": data["income"] > 55, "retrained_model": lambda t: t["debt"] > 9}
    if page.stem in ("banks", "inspecting", "scaling"):
        given["explainer"] = library.TabularExplainer(reader["model"], data)
        given["retrained_explainer"] = library.TabularExplainer(lambda t: t["debt"] > 9, data)
        given["bank"] = given["explainer"].pretrain(n=20)
    if page.stem == "models":
        given |= {"X": data[["income", "debt"]].fillna(0), "y": (data["income"] > 60).astype(int)}
    if page.stem == "own-data":
        north = (data["region"] == "north").astype(int)
        given["data"] = data.drop(columns="region").assign(
            inc=1000 * data["income"], region_north=north, region_south=1 - north
        )
        given["model"] = lambda rows: rows["inc"] > 50_000
    return given


@pages_with("python")
def test_the_python_examples_run(page, reader):
    names = given_for(page, reader)
    for code in blocks(page, "python"):
        exec(re.sub(r'n_jobs=-?\d|scheduler="[^"]*"', "n_jobs=1", code), names)


@pages_with("sh", "fastanchors ")
def test_the_commands_run(page, reader, adult, capsys):
    lines = re.findall(r"^ *fastanchors\b(.*)", "".join(blocks(page, "sh")), re.M)
    assert lines
    for line in lines:
        words = shlex.split(line, comments=True)
        command.new_parser().parse_args(words or ["app"])
        if not ONLY_PARSED.search(" ".join(words)):
            one_core = ["--jobs", "1"] * (
                (words[0] == "bank" and "--data" in words) or "--all" in words
            )
            assert command.main([*words, *one_core]) == 0, (line, capsys.readouterr().err)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text("utf-8")
