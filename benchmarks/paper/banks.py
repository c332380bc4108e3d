"""Banks as the paper has them: a general rule per prototype, and nothing that only `fast` uses."""

from pathlib import Path
from typing import Any

from benchmarks.paper.tasks import Loaded, Task
from fastanchors_core import RuleBank
from fastanchors_core.bank.building import Build, Case, Recipe
from fastanchors_core.bank.crew import open_crew
from fastanchors_core.bank.prototypes import choose_prototypes
from fastanchors_core.explainers.base import reporter
from fastanchors_core.settings import Settings
from fastanchors_core.workers.pool import Where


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
            open_crew(subject, Where(task.n_jobs, None), path.with_name("checkpoint")) as crew,
            reporter(True, f"{task.title}: a bank of {size}", "searches") as report,
        ):
            chosen = choose_prototypes(lambda some: crew.embed(some, lambda: None), items, size, 0)
            cases = list(map(Case, chosen, subject.labels(chosen)))
            recipe = Recipe(Settings.precision, Settings.delta, 0, len(items), report)
            RuleBank(**vars(Build(crew, cases, recipe, budget=0).finish())).save(path)
    return RuleBank.load(path)
