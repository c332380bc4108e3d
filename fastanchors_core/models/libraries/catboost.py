"""CatBoost's estimators."""

from collections.abc import Sequence

import numpy as np

from fastanchors_core.models.libraries.adapter import Adapter

_NEW_LEVEL = "\uffff a level that no table has"
_SEVERAL_OUTPUTS = ("MultiLogloss", "MultiCrossEntropy", "MultiRMSE", "MultiQuantile")


class CatBoostAdapter(Adapter):
    """It hashes a category's text, and takes any other spelling for a new level."""

    has_categories_only_in_pandas = True

    def columns(self) -> list[str] | None:
        """An array's columns are called 0, 1 and so on."""
        names: list[str] = self.model.feature_names_ or []
        return None if names == [str(place) for place in range(len(names))] else names

    def width(self) -> int | None:
        """Its `n_features_in_` is 0 once it has been saved."""
        return len(self.model.feature_names_ or ()) or None

    def hashed_places(self) -> list[int]:
        """Its `cat_features`."""
        return list(self.model.get_cat_feature_indices()) if self.model.is_fitted() else []

    def recognised(self, place: int, texts: Sequence[str]) -> list[str]:
        """They reach other leaves than a new level does, in a row that is otherwise the same."""
        from catboost import Pool

        if self.model.get_embedding_feature_indices():
            return []
        hashed, worded = self.hashed_places(), self.model.get_text_feature_indices()
        rows = np.zeros((len(texts) + 1, self.width() or 0), dtype=object)
        rows[:, hashed + worded] = _NEW_LEVEL
        rows[1:, place] = texts
        pool = Pool(rows, cat_features=hashed, text_features=worded)
        leaves = self.model.calc_leaf_indexes(pool)
        differ = (leaves[1:] != leaves[0]).any(axis=1)
        return [text for text, differs in zip(texts, differ, strict=True) if differs]

    def gives_numbers(self) -> bool:
        """A regressor has an empty list of classes."""
        return bool(self.model.is_fitted()) and self.classes() is None

    def has_several_outputs(self) -> bool:
        """By its loss."""
        settings = self.model.get_all_params() if self.model.is_fitted() else {}
        return str(settings.get("loss_function")).startswith(_SEVERAL_OUTPUTS)
