"""No run destroys a file or finished work, whatever fails and whenever it is stopped."""

import io
import json
import os
import stat
import sys
import warnings
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, approve, loans

from fastanchors_core import (
    FastAnchorsError,
    ImageExplainer,
    RuleBank,
    TabularExplainer,
    TextExplainer,
)
from fastanchors_core.cli.main import main
from fastanchors_core.errors import UnreliableModelError
from fastanchors_core.support.files import locked, replacing
from fastanchors_core.workers.scratch import ScratchFolder, remove_abandoned_folders

DATA, ROWS, QUICK = loans(300), loans(12, seed=1), {"max_samples": 40}
SERVED = "--data loans.csv --model served:model --model-id m --jobs 1"


class Service:
    """A model that raises where `fails(call number, batch)`, and counts what it answers."""

    def __init__(self, model=approve):
        self.model = model
        self.fail_when(lambda call, batch: False)

    def fail_when(self, fails):
        self.fails, self.calls, self.answered = fails, count(), 0

    def __call__(self, batch):
        if self.fails(next(self.calls), batch):
            raise RuntimeError("no route")  # not of the kinds that a model's own call repeats
        self.answered += len(batch)
        return self.model(batch)


@pytest.fixture(autouse=True)
def small_and_quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastanchors_core.search.scheduler.PAUSES", (0, 0, 0))
    monkeypatch.setattr("fastanchors_core.pipeline.batch._SEARCHED_BLOCK", 4)


@pytest.fixture
def service():
    return Service()


@pytest.fixture
def served(service):
    return TabularExplainer(service, DATA, model_id="m")


@pytest.fixture
def run(service, capsys, monkeypatch):
    """Runs a command on `service`, and gives its exit status and stderr."""
    DATA.to_csv("loans.csv", index=False)
    ROWS.assign(debt=ROWS["debt"] + 1000).to_csv("new.csv", index=False)
    Path("served.py").write_text("model = None\n")
    module = type(sys)("served")
    module.model = lambda rows: service(rows)
    monkeypatch.setitem(sys.modules, "served", module)
    return lambda line: (main(line.split()), capsys.readouterr().err)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def cut_short(explainer, inputs=ROWS, out="a.csv", **options):
    def stop(done, total):
        if done >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explainer.explain_many(inputs, out=out, progress=stop, **QUICK | options)


@pytest.mark.parametrize("failing", [0, 1, 3])
def test_a_failed_call_changes_no_rule_and_is_counted(service, served, failing):
    explain, sent = partial(served.explain_many, ROWS[:4], neighbourhood="overwritten"), []
    expected = explain()
    service.fail_when(lambda call, batch: sent.append(len(batch)) or call == failing)
    results = explain()
    assert len(sent) > failing + 1
    assert [result.text for result in results] == [result.text for result in expected]
    assert sum(result.samples for result in results) == sum(sent)


def test_a_budget_counts_repeats_and_controls(service, served):
    sent = []
    service.fail_when(lambda call, batch: sent.append(len(batch)) or call % 4 in (1, 2))
    (result,) = served.explain_many(ROWS[:1], neighbourhood="overwritten", max_samples=400)
    assert (result.samples, result.model_calls) == (sum(sent), len(sent))


def test_a_model_that_spoils_its_batch_and_fails_is_asked_about_the_real_one(service, served):
    def spoil(call, batch):
        if call == 1:
            batch["income"] = 0
        return call == 1

    approved = ROWS[:1].assign(income=90, region="north")
    expected = served.explain_many(approved)
    service.fail_when(spoil)
    assert served.explain_many(approved)[0].text == expected[0].text


def test_an_unreliable_model_ends_the_job(service, served):
    def change(call, batch):
        if call == 1:
            raise UnreliableModelError("It changed.")

    for out in (None, io.StringIO(), "a.csv"):
        service.fail_when(change)
        with pytest.raises(UnreliableModelError):
            served.explain_many(ROWS, out=out)
    assert not files()


def test_work_for_a_model_that_turns_out_unreliable_is_never_resumed(service, served):
    def flip(done, total):
        if done >= 4:
            service.model = lambda rows: np.where(approve(rows) == "deny", "approve", "deny")

    with pytest.raises(UnreliableModelError):
        served.explain_many(ROWS, out="a.csv", progress=flip, **QUICK)
    assert files().keys() == {"a.unfinished.csv"}  # without the index that resuming needs
    service.model = approve
    with pytest.raises(UnreliableModelError):
        TabularExplainer(service, DATA, model_id="m").pretrain(n=4, checkpoint="w", progress=flip)
    assert not Path("w").exists()


@pytest.mark.parametrize("kind", ["table", "text"])
def test_a_model_that_goes_down_keeps_the_old_file_and_the_job_resumes(kind):
    if kind == "table":
        explainer, inputs = TabularExplainer(service := Service(), DATA), ROWS
    else:
        service = Service(lambda texts: ["good" in text for text in texts])
        explainer, inputs = TextExplainer(service), [f"good film {n}" for n in range(12)]
    service.fail_when(lambda *_: False)
    explainer.explain_many(inputs, out="a.csv", **QUICK)
    whole, calls, cost = files(), next(service.calls), service.answered
    service.fail_when(lambda call, _: call > calls // 2)
    with pytest.raises(FastAnchorsError, match="stopped answering"):
        explainer.explain_many(inputs, out="a.csv", **QUICK)
    assert files()["a.csv"] == whole["a.csv"]
    service.fail_when(lambda *_: False)
    assert explainer.explain_many(inputs, out="a.csv", **QUICK) == 12
    assert files() == whole
    assert service.answered < cost


def test_a_file_is_replaced_unless_most_inputs_fail_and_those_are_retried_alone(run, service):
    line = f"explain {SERVED} --inputs new.csv --all --max-samples 40 --out"
    Path("a.csv").write_text("old")
    service.fail_when(lambda _, rows: (rows["debt"] == ROWS["debt"][1] + 1000).any())
    status, said = run(f"{line} a.csv")
    assert (status, "2 failed" in said) == (3, True)  # two rows have that debt
    assert Path("a.csv").read_text().splitlines()[2].startswith("1,error")
    service.fail_when(lambda *_: False)
    run(f"{line} a.csv")
    whole, cost = files(), service.answered
    service.fail_when(lambda _, rows: rows["debt"].isin(ROWS["debt"][:8] + 1000).any())
    status, said = run(f"{line} a.csv")
    assert (status, files()["a.csv"]) == (2, whole["a.csv"])
    assert "a.csv is left as it was" in said
    service.fail_when(lambda *_: False)
    status, said = run(f"{line} a.csv")
    assert (status, files(), "Resuming" in said) == (4, whole, True)  # a budget stops one
    assert service.answered < cost


def test_a_job_that_cannot_resume_says_so_at_its_start_and_when_it_breaks_off(run, service):
    service.fail_when(lambda *_: any(p.stat().st_size > 999 for p in Path().glob("a.unf*")))
    status, said = run(f"explain {SERVED.replace('--model-id m', '')} --all --out a.jsonl")
    assert (status, said.count("cannot be resumed")) == (2, 2)


def test_only_lines_need_the_id_column_in_further_inputs(run):
    DATA.assign(id=range(300)).to_csv("loans.csv", index=False)
    line = "explain --data loans.csv --target member --id-column id --inputs new.csv"
    for which, expected in (("--row 0 --max-samples 40", 0), ("--all", 2)):
        status, said = run(f"{line} {which}")
        assert (status, "lacks the --id-column" in said) == (expected, True)


@pytest.mark.parametrize("out", ["a.csv", "a.jsonl"])
def test_a_torn_draft_resumes_to_the_file_of_an_unbroken_run(service, served, out):
    def lines():
        written = Path(out).read_text().splitlines()
        return written if out == "a.csv" else [json.loads(n) | {"seconds": 0} for n in written]

    rows = ROWS.astype({"income": object})
    rows.loc[2, "income"] = "lots"
    with pytest.warns(UserWarning, match="1 of 12 inputs.*Input 2"):
        served.explain_many(rows, out=out, **QUICK)
    expected, rest = lines(), served.explain_many(rows[7:], **QUICK)
    cut_short(served, rows, out)
    draft = Path(out.replace(".", ".unfinished."))
    draft.write_bytes(draft.read_bytes()[:-20])
    again = TabularExplainer(service, DATA, model_id="m")
    service.fail_when(lambda *_: False)
    with pytest.warns(UserWarning, match="1 of 12 inputs.*Input 2"):
        assert again.explain_many(rows, out=out, **QUICK) == 11
    assert (lines(), list(files())) == (expected, [out])
    assert service.answered == sum(result.samples for result in rest)


@pytest.mark.parametrize(
    "other",
    ["model", "unknown", "data", "names", "wording", "bank", "options", "inputs", "fewer", "edit"],
)
def test_another_jobs_lines_are_neither_used_nor_erased(service, served, other):
    made = {
        "model": {"model_id": "new"},
        "unknown": {"model_id": None},
        "data": {"data": loans(300, seed=2)},
        "names": {"class_names": {"approve": "yes", "deny": "no"}},
        "wording": {"columns": {"income": {"label": "Pay"}}},
    }.get(other, {})
    explainer = TabularExplainer(service, **{"data": DATA, "model_id": "m"} | made)
    inputs = {"inputs": ROWS.drop(index=3), "fewer": ROWS[:5]}.get(other, ROWS)
    options = QUICK | ({"seed": 1} if other == "options" else {})
    bank = served.pretrain(n=2) if other == "bank" else None
    cut_short(served)
    if other == "edit":
        draft = Path("a.unfinished.csv")
        draft.write_bytes(draft.read_bytes().replace(b"deny", b"DENY"))
    before = files()
    for out in ("a.csv", "clean.csv"):
        explainer.explain_many(inputs, bank, out=out, **options)
    clean = Path("clean.csv").read_bytes()
    assert files() == before | {"a.csv": clean, "clean.csv": clean}


def test_two_stopped_jobs_on_one_name_both_resume(service, served):
    Path("a.unfinished.csv").write_text("the user's own file")
    for seed in (1, 2):
        cut_short(served, seed=seed)
    for seed in (2, 1):
        rest = served.explain_many(ROWS[8:], seed=seed, **QUICK)
        service.fail_when(lambda *_: False)
        served.explain_many(ROWS, out="a.csv", seed=seed, **QUICK)
        assert service.answered == sum(result.samples for result in rest)
    assert files().keys() == {"a.csv", "a.unfinished.csv"}
    assert files()["a.unfinished.csv"] == b"the user's own file"


def test_pictures_resume_only_with_the_same_superpixels():
    def explainer(axis):
        def cut(picture):
            return np.indices(picture.shape[:2])[axis]

        return ImageExplainer(lambda batch: batch[:, 0, 1, 0] > 200, cut, "grey", model_id="m")

    pictures = [np.full((4, 4, 3), 240 + n, np.uint8) for n in range(9)]
    cut_short(explainer(0), pictures)
    for out in ("a.csv", "clean.csv"):
        explainer(1).explain_many(pictures, out=out, **QUICK)
    assert files()["a.csv"] == files()["clean.csv"]
    explainer(0).explain_many(pictures, out="a.csv", **QUICK)
    assert files().keys() == {"a.csv", "clean.csv"}


def test_a_second_run_on_one_file_is_refused(served, run):
    def second(done, total):
        with pytest.raises(FastAnchorsError, match=r"Another run is writing a\.csv"):
            served.explain_many(ROWS[:1], out="a.csv")

    assert served.explain_many(ROWS, out="a.csv", progress=second, **QUICK) == 12
    with locked(Path("b.csv")):
        for command in ("explain --all", "bank build", "report --rows 0"):
            status, said = run(f"{command} --data missing.csv --out b.csv")
            assert (status, "Another run" in said) == (2, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"bank build {SERVED} --out served.py", "overwrite Python code"),
        ("report --data loans.csv --model served:model --rows 0 --out served.py", "Python code"),
        ("explain --all --data q.unfinished.csv --out q.csv", "overwrite --data"),
        ("explain --all --data loans.csv --columns q.unfinished.csv --out q.csv", "--columns"),
        ("explain --all --data loans.csv --out link.csv", "overwrite --data"),
        ("bank build --data p.unfinished --out p", "overwrite --data"),
        ("bank build --data p.unfinished --out p.unfinished/cat.png", "overwrite --data"),
        ("bank build --data loans.csv --out pipe", "must name a file"),
        (f"explain --all --data loans.csv --out {'x' * 241}.csv", "shorter name"),
        (f"bank build --data loans.csv --out {'x' * 245}", "shorter name"),
        (f"report --data loans.csv --rows 0 --out {'x' * 300}", "shorter name"),
        (f"explain --row 0 --data {'x' * 300}", "too long"),
    ],
    ids=lambda value: value[:40],
)
def test_an_out_that_would_do_harm_is_refused_before_the_work(run, service, line, message):
    Path("q.unfinished.csv").write_text("a,b\n1,2\n")
    Path("link.csv").symlink_to("loans.csv")
    Path("p.unfinished").mkdir()
    Path("p.unfinished/cat.png").touch()
    os.mkfifo("pipe")
    before = files()
    status, said = run(line)
    assert (status, files(), service.answered) == (2, before, 0)
    assert message in said


def test_a_long_name_and_a_link_are_written_to(served, bank):
    bank.save("x" * 250)
    assert len(RuleBank.load("x" * 250)) == len(bank)
    Path("link.csv").symlink_to("real.csv")
    served.explain_many(ROWS[:1], out="link.csv")
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").read_text().startswith("input,")


def test_a_private_file_stays_private_throughout(served):
    Path("a.csv").touch(0o600)
    with replacing(Path("a.csv")):
        assert [mode(path) for path in Path().iterdir()] == [0o600] * 2
    cut_short(served)
    assert [mode(path) for path in Path().iterdir()] == [0o600] * 3
    Path("a.csv").chmod(0o440)
    served.explain_many(ROWS, out="a.csv", **QUICK)
    assert [mode(path) for path in Path().iterdir()] == [0o440]


def test_passing_failures_cost_a_refresh_nothing_and_an_outage_ends_it(service, served):
    bank = served.pretrain(n=6)
    expected = served.refresh(bank)
    rng = np.random.default_rng(0)
    for fails in (lambda call, _: call < 6, lambda *_: rng.random() < 0.2):
        service.fail_when(fails)
        with warnings.catch_warnings(action="error"):
            refreshed = served.refresh(bank)
        assert (refreshed.prototypes, refreshed.rules) == (expected.prototypes, expected.rules)
    service.fail_when(lambda call, _: call > 0)
    with pytest.raises(FastAnchorsError, match="stopped answering"):
        served.refresh(bank)


def test_an_outage_at_the_start_of_a_text_repair_costs_no_prototype():
    service = Service(lambda texts: ["good" in text for text in texts])
    explainer = TextExplainer(service, model_id="m")
    bank = explainer.pretrain(["good film", "bad film", "good play", "dull play"], n=4)
    service.fail_when(lambda call, _: call < 20)
    assert len(explainer.repair(bank, add=["good book"])) == 5


def test_a_refresh_that_loses_a_prototype_replaces_no_bank(run, service, served):
    served.pretrain([*ROWS[:2].to_dict("records"), {**ROWS.iloc[2], "debt": 999}]).save("a.bank")
    before = files()
    service.fail_when(lambda _, rows: (rows["debt"] == 999).any())
    status, said = run(f"bank refresh {SERVED} --bank a.bank --out a.bank")
    assert (status, files(), "a.bank is left as it was" in said) == (2, before, True)
    assert run(f"bank refresh {SERVED} --bank a.bank --out b.bank")[0] == 0
    assert len(RuleBank.load("b.bank")) == 2


def test_a_build_removes_only_its_own_checkpoint(run, served):
    served.pretrain(n=2, seed=1, checkpoint="a.bank.unfinished")
    others = set(Path("a.bank.unfinished").iterdir())
    assert run(f"bank build {SERVED} --n 2 --out a.bank")[0] == 0
    assert set(Path("a.bank.unfinished").iterdir()) == others
    assert mode("a.bank.unfinished") == 0o700


def test_only_a_scratch_folder_without_an_owner_is_swept(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = ScratchFolder()
    (tmp_path / "fastanchors-scratch-killed" / "contents" / "build").mkdir(parents=True)
    remove_abandoned_folders()
    assert list(tmp_path.iterdir()) == [folder.path.parent]
    del folder
    assert not list(tmp_path.iterdir())


def test_a_resumed_run_tells_rows_apart_by_their_barred_columns(tmp_path):
    rows, path = loans(300), tmp_path / "rules.csv"
    barred = {"member": {"barred": True}}
    explainer = TabularExplainer(lambda x: x["member"], rows, columns=barred, model_id="m")

    def cut_short():
        yield from rows[:200].assign(member=True).to_dict("records")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explainer.explain_many(cut_short(), out=path, max_samples=1)
    assert (tmp_path / "rules.unfinished.csv").exists()
    explainer.explain_many(rows[:5].assign(member=False), out=path, max_samples=1)
    assert not pd.read_csv(path)["label"].any()


@pytest.mark.parametrize("inputs", [[], [APPROVED, {}, {}]])
def test_no_inputs_or_mostly_unreadable_ones_replace_no_file(explainer, tmp_path, inputs):
    (path := tmp_path / "rules.csv").write_text("old")
    with pytest.raises(FastAnchorsError, match="left as it was"):
        explainer.explain_many(inputs, out=path)
    assert path.read_text() == "old"
