"""One row's samples, drawn once per repeat and then weighed under any kernel."""

import threading

import numpy as np

from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.lime.indices import coefficient_stability, variable_stability
from fastanchors_core.lime.kernel import Kernel, suited_width
from fastanchors_core.lime.results import LimeExplanation, LimeStability
from fastanchors_core.lime.ridge import Fit, fit_ridge
from fastanchors_core.lime.sampling import Draw, Sampler
from fastanchors_core.settings import checked_count
from fastanchors_core.types import Label

SAMPLES = 5000
REPEATS = 10
_POOR_FIT = 0.1
_MOST_CELLS = 200_000_000  # per repeat; a fit holds each as several 8-byte numbers


class Study:
    """A row and a seed. `label` picks the class to explain, and `most` limits the columns."""

    def __init__(
        self,
        sampler: Sampler,
        row: Row,
        samples: int = SAMPLES,
        seed: int = 0,
        model_id: str | None = None,
    ) -> None:
        self._sampler, self._row, self._model_id = sampler, row, model_id
        self.columns = len(sampler.names)
        self.samples = checked_count("samples", samples, self.columns + 2)
        if self.samples * self.columns > _MOST_CELLS:
            raise FastAnchorsError(
                f"samples is {samples:,}, but {self.columns:,} columns leave memory for at most "
                f"{_MOST_CELLS // self.columns:,}."
            )
        self._seed = checked_count("seed", seed, 0)
        self._draws: dict[int, Draw] = {}
        self._drawing = threading.Lock()
        self.predicted = sampler.scorer.label(sampler.table.decode(*sampler.table.encode([row])))
        self._bins = [tuple(bins.conditions(row[place])) for place, bins in sampler.bins.items()]

    @property
    def evaluations(self) -> int:
        """How many samples the model has scored."""
        return len(self._draws) * self.samples

    def draw(self, repeat: int) -> Draw:
        """One repeat's samples. Only the first call asks the model."""
        with self._drawing:
            if repeat not in self._draws:
                rng = np.random.default_rng([self._seed, repeat])
                self._draws[repeat] = self._sampler.draw(self._row, self.samples, rng)
            return self._draws[repeat]

    def explain(
        self, kernel: Kernel, label: Label | None = None, most: int | None = None
    ) -> LimeExplanation:
        """The first repeat's explanation."""
        place = self._class_place(label)
        return self._explanation(self._fit(0, kernel, place, most), 0, kernel, place)

    def stability(
        self,
        kernel: Kernel,
        repeats: int = REPEATS,
        label: Label | None = None,
        most: int | None = None,
    ) -> LimeStability:
        """All repeats' explanations, and how well they agree."""
        place, numbers = self._class_place(label), range(checked_count("repeats", repeats, 2))
        fits = [self._fit(repeat, kernel, place, most) for repeat in numbers]
        return LimeStability(
            csi=coefficient_stability(fits, self.columns),
            vsi=variable_stability(fits),
            interval_width=float(2 * np.mean([fit.margins for fit in fits])),
            collapsed=any(fit.collapsed for fit in fits),
            explanations=tuple(self._explanation(f, n, kernel, place) for n, f in enumerate(fits)),
        )

    def _class_place(self, label: Label | None) -> int:
        classes, wanted = self._sampler.scorer.classes, self.predicted if label is None else label
        if not np.isscalar(wanted) or wanted not in classes:
            raise FastAnchorsError(
                f"label is {brief(wanted)}, but the model's classes are {brief_list(classes)}."
            )
        return classes.index(wanted)

    def _fit(self, repeat: int, kernel: Kernel, place: int, most: int | None) -> Fit:
        most = None if most is None else checked_count("max_features", most, 1)
        draw = self.draw(repeat)
        weights = kernel.weights(kernel.distances(np.count_nonzero(draw.differs, axis=1)))
        return fit_ridge(draw.differs, draw.scores[:, place], weights, most)

    def _explanation(self, fit: Fit, repeat: int, kernel: Kernel, place: int) -> LimeExplanation:
        order = np.argsort(-abs(fit.coefficients), stable=True)
        places = fit.places[order].tolist()
        names = [self._sampler.names[number] for number in places]
        centres, margins = fit.coefficients[order], fit.margins[order]
        bounds = zip((centres - margins).tolist(), (centres + margins).tolist(), strict=True)
        return LimeExplanation(
            label=self._sampler.scorer.classes[place],
            score=float(self.draw(repeat).scores[0, place]),
            weights=dict(zip(names, centres.tolist(), strict=True)),
            intervals=dict(zip(names, bounds, strict=True)),
            conditions={name: self._bins[n] for name, n in zip(names, places, strict=True)},
            intercept=fit.intercept,
            r2=fit.r2,
            effective_samples=fit.effective_samples,
            collapsed=fit.collapsed,
            metric=kernel.metric,
            k=kernel.k,
            kernel_width=kernel.width,
            samples=self.samples,
            seed=self._seed,
            model_id=self._model_id,
            notes=(*self._fit_note(fit, kernel), *self._row_notes(repeat, place)),
        )

    def _fit_note(self, fit: Fit, kernel: Kernel) -> list[str]:
        if fit.r2 is not None and fit.r2 < _POOR_FIT:
            return [
                f"The weights account for only {max(fit.r2, 0):.0%} of how the score varies (R²). "
                "However stable they are, they say little about the model here."
            ]
        if not fit.collapsed:
            return []
        suited = suited_width(kernel.k, self.columns)
        cure = f"Widen the kernel to {suited:.3g}" if kernel.width < suited else "Draw more samples"
        return [
            "The neighbourhood has collapsed: the samples that differ from the row count for "
            f"almost nothing, so these weights are noise. {cure}."
        ]

    def _row_notes(self, repeat: int, place: int) -> list[str]:
        """What limits an explanation of this row, whatever the kernel."""
        draw, names = self.draw(repeat), np.array(self._sampler.names, dtype=object)
        differing = np.count_nonzero(draw.differs, axis=0)
        about_columns = {
            "LIME leaves out {}: the values only name rows.": self._sampler.identifiers,
            "No sample leaves the row's bin in {}, so LIME cannot see any effect there.": [
                *names[differing == 0]
            ],
            "No sample shares the row's value in {}, so the weight there rests on the row alone.": [
                *names[differing == self.samples - 1]
            ],
            "The row lies beyond all reference rows in {}, where no sample goes.": [
                name
                for name, (place, bins) in zip(names, self._sampler.bins.items(), strict=True)
                if bins.is_beyond(self._row[place])
            ],
        }
        notes = [text.format(brief_list(which)) for text, which in about_columns.items() if which]
        if not np.ptp(draw.scores[:, place]):
            notes.append("The model gives every sample the same score, so every weight is 0.")
        if self.columns == 1:
            notes.append("With one column, all distances are the same.")
        return notes
