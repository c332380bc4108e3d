"""Banks as the paper has them: a general rule per prototype, and nothing that only `fast` uses."""

from pathlib import Path
from typing import Any

from benchmarks.paper.tasks import Loaded, Task
from fastanchors_core import RuleBank
from fastanchors_core.bank.build import Build, BuildSettings
from fastanchors_core.bank.inputs import LabelledInput, choose_prototypes
from fastanchors_core.bank.runner import open_runner
from fastanchors_core.settings import Settings
from fastanchors_core.support.progress import reporter
from fastanchors_core.workers.pool import Workers


def general_bank(task: Task, loaded: Loaded, size: int, folder: Path) -> RuleBank:
    """The bank of so many training inputs."""
    if task.is_slow:
        return loaded.full_bank()
    return kept_bank(task, loaded, loaded.training, size, folder / f"{size}.bank")


def kept_bank(task: Task, loaded: Loaded, inputs: Any, size: int, path: Path) -> RuleBank:
    """Built unless the file exists. A folder's banks share a checkpoint, and so embeddings."""
    if not path.exists():
        subject = loaded.explainer._subject
        items = subject.domain.read_many(inputs)
        with (
            open_runner(
                subject, Workers(task.n_jobs, None), path.with_name("checkpoint")
            ) as runner,
            reporter(True, f"{task.title}: a bank of {size}", "searches") as report,
        ):
            chosen = choose_prototypes(
                lambda some: runner.embed(some, lambda: None), items, size, 0
            )
            cases = list(map(LabelledInput, chosen, subject.labels(chosen)))
            settings = BuildSettings(Settings.precision, Settings.delta, 0, len(items), report)
            build = Build(runner, settings, len(cases))
            build.add_prototypes(cases)
            RuleBank(**vars(build.finish())).save(path)
    return RuleBank.load(path)
