"""The horizontal transformation (HT): carry a prototype's rule over to an input."""

from dataclasses import replace
from typing import Any

from fastanchors_core.domains.protocol import Domain, segmentation_of
from fastanchors_core.events import Match
from fastanchors_core.search.inquiry import Inquiry
from fastanchors_core.search.space import Rule
from fastanchors_core.types import Conditions


def carry_over(
    domain: Domain, inquiry: Inquiry, lent: Conditions, prototype: Any, item: Any
) -> tuple[Rule, tuple[Match, ...]]:
    """Move each lent condition to the input's most similar one. The input meets the result."""
    space, offered = inquiry.around.space, inquiry.around.conditions
    rule: Rule = ()
    matches = []
    for source in lent:
        nearest = domain.nearest_condition(source, prototype, item, offered)
        longer = rule if nearest is None else space.adding(rule, nearest[0])
        if nearest is None or not inquiry.allows(longer):
            matches.append(Match(source, None, None, "dropped"))
            continue
        target, distance = offered[nearest[0]], nearest[1]
        # Two pictures can have a superpixel of one id, which is still another superpixel.
        is_same = target == source and (segmentation_of(item) is None or not distance)
        match = Match(source, target, distance, "kept" if is_same else "moved")
        matches.append(match if len(longer) > len(rule) else replace(match, fate="merged"))
        rule = longer
    return rule, tuple(matches)
