"""The colours and the frame that all charts share."""

import plotly.graph_objects as go

BLUE, ORANGE, GREEN, PURPLE = "#2f7fe0", "#d9701a", "#12a06b", "#9a4cc4"
GREY, RED = "#8a8f98", "#e0453a"
SERIES = (
    BLUE,
    ORANGE,
    GREEN,
    PURPLE,
    "#d6457a",
    "#a89000",
)  # for things with no colour of their own


def framed(figure: go.Figure, height: int, top: int = 34) -> go.Figure:
    """The figure with tight margins, and its legend below."""
    legend = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom", "x": 0}
    figure.update_annotations(font_size=14)
    return figure.update_layout(
        height=height, margin={"l": 0, "r": 10, "t": top, "b": 0}, legend=legend, dragmode=False
    )
