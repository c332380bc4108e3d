"""How a result shows itself in a notebook."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Painter:
    """Draws one kind of result."""

    html: Callable[[Any], str]
    figures: Callable[[Any], dict[str, Any]]


class Showable:
    """Drawing is a higher layer's job, so the package gives each class its painter on import."""

    _painter: ClassVar[Painter]

    def figures(self) -> dict[str, Any]:
        """The result's charts by name, as Plotly figures."""
        return self._painter.figures(self)

    def _repr_html_(self) -> str:
        return self._painter.html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
