"""What was understood of each column, for the command and the page alike."""

from fastanchors_core.own.plan import Plan
from fastanchors_core.plots.rows import shown
from fastanchors_core.plots.words import counted
from fastanchors_core.types import Json

_EXAMPLES, _LONGEST = 3, 30


def file_summary(plan: Plan) -> str:
    """The file's size and kind."""
    rows, columns = plan.file.grid.cells.shape
    return f"{counted(rows, 'row')} and {counted(columns, 'column')}, from {plan.file.grid.form}."


def column_summaries(plan: Plan) -> list[Json]:
    """Each column's type, use, gaps, values and problem."""
    group_of = {name: group for group, members in plan.groups.items() for name in members}
    summaries = []
    for name, column in plan.reading.columns.items():
        values = column.values[column.values.notna() & ~column.values.isin(plan.codes(name))]
        use = f"level of {group_of[name]}" if name in group_of else "input"
        if name == plan.choices.target or name in plan.left_out:
            use = f"left out: {plan.left_out[name]}" if name in plan.left_out else "target"
        if column.kind in ("number", "date") and len(values):
            held = f"{shown(values.min())} to {shown(values.max())}"
        else:
            counts = values.value_counts()
            first = ", ".join(shown(value)[:_LONGEST] for value in counts.index[:_EXAMPLES])
            held = first + (
                f" and {len(counts) - _EXAMPLES:,} more" if len(counts) > _EXAMPLES else ""
            )
        summaries.append(
            {"column": name, "type": "unclear" if column.problem else column.kind, "use": use}
            | {"missing": len(column.values) - len(values), "values": held, "how": column.how}
            | {"problem": None if name in plan.left_out else column.problem}
        )
    return summaries
