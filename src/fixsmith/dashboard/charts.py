"""Charts."""

from collections.abc import Mapping, Sequence

from nicegui import ui

# These can be told apart, and read, on both themes.
_COLOURS = ["#4c7bf0", "#e0862c", "#2ba56b", "#d9527a", "#9467d6", "#2aa4b8", "#a39425", "#8892a3"]
_INK = {"color": "#7d8799"}


def lines_chart(
    label: str, steps: Sequence[str], series: Mapping[str, Sequence[float | None]], **scale: float
) -> None:
    """`scale` may fix the `min` and `max` of the values' axis."""
    axis = {"axisLabel": _INK | {"hideOverlap": True}, "splitLine": {"lineStyle": {"color": "#7d879933"}}}
    line = {
        "type": "line",
        "connectNulls": True,
        "symbol": "circle",
        "symbolSize": 7 if len(steps) < 30 else 2,
    }
    options = {
        "animation": False,
        "color": _COLOURS,
        "grid": {"left": 44, "right": 16, "top": 16, "bottom": 60},
        "legend": {
            "type": "scroll",
            "bottom": 0,
            "icon": "circle",
            "itemWidth": 10,
            "itemGap": 16,
            "textStyle": _INK,
            "pageTextStyle": _INK,
        },
        # Drawn on the canvas, so that no name is ever read as HTML.
        "tooltip": {"trigger": "axis", "renderMode": "richText"},
        "xAxis": {"type": "category", "data": [*steps], "axisLine": {"lineStyle": _INK}, **axis},
        "yAxis": {"type": "value", "scale": True, "minInterval": 1, **axis, **scale},
        "series": [line | {"name": name, "data": [*values]} for name, values in series.items()],
    }
    ui.echart(options).props("role=img").props["aria-label"] = label
