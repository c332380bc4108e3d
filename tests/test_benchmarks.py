"""The benchmarks' own arithmetic, and the paper's command at its smallest."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel
from planted import approve

from benchmarks import command as shared
from benchmarks import tuning
from benchmarks.command import new_parser, resumable
from benchmarks.environment import environment
from benchmarks.image_tables import TruthTable
from benchmarks.make_truth_tables import packed_table
from benchmarks.paper import __main__ as command
from benchmarks.paper import ideas
from benchmarks.paper.measures import against_vanilla
from benchmarks.paper.tasks import TASKS, Loaded
from benchmarks.records import against_alibi, record_parts
from fastanchors_core import TabularExplainer
from fastanchors_core.domains.protocol import FirstAnswer
from fastanchors_core.pipeline.single import explanation_work
from fastanchors_core.search.guided.tuning import SLOW_LABELS
from fastanchors_core.search.scheduler import together


def lane(seconds, evaluations, precision=(1, 1), accepted=(True, True)):
    figures = {"precision": precision, "accepted": accepted, "coverage": 0.5, "conditions": 1}
    return pd.DataFrame({"seconds": seconds, "evaluations": evaluations, **figures})


def test_the_papers_measures_are_ratios_of_sums_and_resample_inputs_in_pairs():
    figures = against_vanilla(
        lane([1, 2], [100, 100], [0.9, 0.2], [True, False]), lane([1, 8], [100, 900])
    )
    assert [figures[f"acceleration{end}"] for end in ("", "_low", "_high")] == [3, 1, 4]
    assert (figures["reduction"], figures["reduction_low"]) == (0.8, 0)
    assert (figures["accepted"], figures["below_target"]) == (0.5, 1)


def test_one_hard_input_decides_the_ratio_of_totals_but_not_the_median_or_the_losses():
    own, alibi = (pd.DataFrame({"evaluations": one}) for one in ([100] * 3, [50, 200, 2750]))
    figures = {"fewer_than_alibi": 10, "fewer_median": 2, "fewer_lost": 1 / 3}
    assert against_alibi(own, alibi) == figures


def test_tuning_tells_presets_apart_on_the_same_inputs_and_seeds(capsys):
    task = tuning.Task("pictures", None, inputs=6, call_cost=0)
    careful = replace(SLOW_LABELS, aim=0.01, bold_aim=0.01)
    assert tuning.loss(task.run(SLOW_LABELS, 0)) < tuning.loss(task.run(careful, 0))
    with Parallel(1) as parallel:
        assert tuning.tuned(task, SLOW_LABELS, 1, 1, parallel) != SLOW_LABELS
        tuning.compare(task, {"one": SLOW_LABELS, "same": SLOW_LABELS}, parallel)
    assert capsys.readouterr().out.endswith("loss +0.000 ± 0.000\n")


def test_a_truth_table_is_made_in_the_order_that_it_is_read():
    packed = np.packbits(np.arange(32) & 0b00110 == 0b00110)
    table = TruthTable(packed)
    assert packed_table(table.explainer, table.picture).tolist() == packed.tolist()
    assert (table.ours("fast", 0)["length"], table.outcome([1], 0, "")["true_precision"]) == (
        2,
        0.5,
    )


def test_the_papers_command_records_draws_and_resumes(data, bank, tmp_path, monkeypatch, capsys):
    asked = []

    def model(rows):
        asked.append(len(rows))
        return approve(rows)

    explainer = TabularExplainer(model, data, model_id="approve")
    loaded = Loaded(explainer, None, data.iloc[:4].to_dict("records"), lambda: bank)
    small = {"sizes": (2, 4), "inputs": 3, "idea_inputs": 3, "truth_samples": 200, "n_jobs": 1}
    monkeypatch.setitem(
        TASKS, "adult-rf", replace(TASKS["adult-rf"], load=lambda _: loaded, **small)
    )
    record = tmp_path / "paper.json"
    record.write_text('{"table": {"adult-nn": "earlier"}}')
    flags = ["--tasks", "adult-rf", "--folder", str(tmp_path), "--record", str(record)]
    monkeypatch.setattr(sys, "argv", ["paper", *flags])

    command.main()
    first, cost = json.loads(record.read_text()), sum(asked)
    assert first["table"]["adult-nn"] == "earlier"
    assert list(first["table"]["adult-rf"]["lanes"]) == ["vanilla", "2", "4"]
    assert first["ideas"]["adult-rf"]["lanes"]["fast, bank reuse"]["reduction"] > 0.5
    cached = first["ideas"]["adult-rf"]["lanes"]["vanilla, cached"]
    assert cached["reduction"] > 0
    assert cached["precisions"] == first["ideas"]["adult-rf"]["lanes"]["vanilla"]["precisions"]
    assert "| N = 4 |" in capsys.readouterr().out
    assert "Figure 4: Adult, forest" in (tmp_path / "figures.html").read_text("utf-8")

    asked.clear()
    command.main()
    assert (
        json.loads(record.read_text())["table"]["adult-rf"]["lanes"]
        == first["table"]["adult-rf"]["lanes"]
    )
    assert sum(asked) < cost / 20


def test_the_ablations_change_what_is_borrowed(explainer, bank, data):
    subject, opened = explainer._subject, explainer._open(bank)
    items = subject.domain.read_many(data.iloc[:60])

    def borrowed(lane):
        works = (
            explanation_work(
                subject, item, FirstAnswer("deny", None, 1), 0, lane.bank, lane.settings
            )
            for item, label in zip(items, subject.labels(items), strict=True)
            if label == "deny"
        )
        return [result.borrowed for result in together(works, subject.predict, 60)]

    lanes = ideas._lanes(opened, opened, "approve")
    usual = borrowed(lanes["paper"])
    assert "deny" in {one.prototype_label for one in usual}
    assert {one.prototype_label for one in borrowed(lanes["paper, same class"])} == {"approve"}
    scrambled = borrowed(lanes["paper, random conditions"])
    assert [one.prototype for one in scrambled] == [one.prototype for one in usual]
    matches = [match for one in scrambled for match in one.matches if match.target]
    assert any(match.source.column != match.target.column for match in matches)


def test_recording_one_part_keeps_the_others(tmp_path):
    for part in ("rf", "nn"):
        record_parts(tmp_path / "a.json", {part: {"inputs": 1}}, {"date": part})
    assert json.loads((tmp_path / "a.json").read_text()) == {
        part: {"environment": {"date": part}, "inputs": 1} for part in ("rf", "nn")
    }


def test_a_run_is_not_resumed_on_other_photographs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command, "_run", lambda *_: {"table": {}, "ideas": {}})
    flags = ["paper", "--folder", str(tmp_path / "run"), "--photos"]
    monkeypatch.setattr(sys, "argv", [*flags, str(tmp_path)])
    command.main()
    monkeypatch.setattr(sys, "argv", [*flags, str(tmp_path / "run")])
    with pytest.raises(SystemExit):
        command.main()
    assert "have changed since: --photos." in capsys.readouterr().err


def test_a_quick_run_cannot_be_recorded(tmp_path, monkeypatch, capsys):
    flags = ["--tasks", "adult-rf", "--quick", "--record", str(tmp_path / "paper.json")]
    monkeypatch.setattr(sys, "argv", ["paper", *flags])
    with pytest.raises(SystemExit):
        command.main()
    assert "too small to --record" in capsys.readouterr().err


def begin(*flags):
    parser = new_parser("A benchmark.", "unused")
    return resumable(parser, parser.parse_args(map(str, flags)))


def test_a_resumed_run_says_so_and_keeps_the_date_that_it_began(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(shared, "environment", lambda: environment() | {"date": "2001-02-03"})
        with begin("--folder", tmp_path):
            assert "Resuming" not in capsys.readouterr().err
    with begin("--folder", tmp_path) as where:
        assert where["date"] == "2001-02-03"
    printed = capsys.readouterr()
    assert "Resuming" in printed.err
    assert f"numpy {np.__version__}" in printed.out


@pytest.mark.parametrize("changed", ["processor", "versions", "code"])
def test_a_run_is_not_resumed_with_other_hardware_libraries_or_code(tmp_path, capsys, changed):
    with begin("--folder", tmp_path) as where:
        (tmp_path / "started.json").write_text(json.dumps(where | {changed: "other"}))
    with pytest.raises(SystemExit), begin("--folder", tmp_path):
        pass
    assert f"have changed since: {changed}." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "path"),
    [("--folder", "file"), ("--record", "missing/a.json"), ("--record", ""), ("--photos", "no")],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, monkeypatch, capsys, flag, path):
    (tmp_path / "file").touch()
    flags = ["--folder", str(tmp_path / "run"), flag, str(tmp_path / path)]
    monkeypatch.setattr(sys, "argv", ["paper", *flags])
    monkeypatch.setattr(command, "_run", lambda *_: pytest.fail("The work began."))
    with pytest.raises(SystemExit):
        command.main()
    assert flag in capsys.readouterr().err.splitlines()[-1]


def test_an_interrupted_run_says_how_to_go_on(tmp_path, capsys):
    with pytest.raises(SystemExit, match="130"), begin("--folder", tmp_path):
        raise KeyboardInterrupt
    assert "The same command resumes." in capsys.readouterr().err
