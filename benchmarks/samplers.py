"""Why `vanilla` asks more than alibi on Adult: `python -m benchmarks.samplers`.

alibi draws real rows that meet a rule while it has them, and `vanilla` overwrites rows, as the
authors' code does. With each column of the reference shuffled on its own, the two are the same.
It counts evaluations on the class whose searches are long, and times nothing.
"""

import json
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.command import new_parser, resumable
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import TabularExplainer
from fastanchors_core.demo import AdultDemo, load_adult
from fastanchors_core.settings import Settings
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_ROWS = 24


def reference_and_rows(demo: AdultDemo, is_shuffled: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows, and the first test rows that are predicted to earn more."""
    rng, reference, rows = np.random.default_rng(0), demo.train.rows, demo.test.rows
    if is_shuffled:
        columns = {
            name: cells.array[rng.permutation(len(cells))] for name, cells in reference.items()
        }
        reference = pd.DataFrame(columns)
    return reference, rows[demo.model.predict(rows) == 1][:_ROWS]


def vanilla_evaluations(demo: AdultDemo, is_shuffled: bool) -> float:
    """The mean."""
    reference, rows = reference_and_rows(demo, is_shuffled)
    results = TabularExplainer(demo.model, reference).explain_many(rows, method="vanilla")
    return float(np.mean([result.samples for result in results]))


def _run(is_shuffled: bool) -> Json:
    # Here, since the tests use this module without the peers.
    from benchmarks.tabular_peers import CodedModel, alibi_peer, anchor_exp_peer

    demo = load_adult("gbt", columns=None)
    reference, rows = reference_and_rows(demo, is_shuffled)
    coded = CodedModel(demo.model, reference, pd.concat([reference, rows]))
    with one_thread():
        means = {"vanilla": vanilla_evaluations(demo, is_shuffled)}
        for name, make in (("alibi", alibi_peer), ("anchor-exp", anchor_exp_peer)):
            peer = make(coded, Settings.precision, Settings.delta)
            answers = map(peer, coded.encode(rows), range(len(rows)))
            means[name] = float(np.mean([answer.evaluations for answer in answers]))
    return rounded({"inputs": len(rows), **means})


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "samplers")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        summary = {
            name: kept(arguments.folder / f"{name}.json", partial(_run, name == "shuffled"))
            for name in ("real", "shuffled")
        }
        if arguments.record:
            record_parts(arguments.record, summary, where)
        print(json.dumps(summary, indent=1))


if __name__ == "__main__":
    main()
