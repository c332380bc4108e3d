"""The layout that charts with a legend share."""

import plotly.graph_objects as go


def framed(figure: go.Figure, height: int, top: int = 34) -> go.Figure:
    """The figure with tight margins, and its legend below."""
    legend = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom", "x": 0}
    figure.update_annotations(font_size=14)
    return figure.update_layout(
        height=height, margin={"l": 0, "r": 10, "t": top, "b": 0}, legend=legend, dragmode=False
    )
