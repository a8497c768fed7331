"""The audit's chart: events over time, stacked by route."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping

from onyx_airgap._log.page import ROUTE_COLOURS, Page

_HEIGHT, _AXIS, _WIDEST_BAR = 40, 14, 12
_GRID_LINES, _MOST_LABELS = 4, 7
_ROUND_NUMBERS = (10, 15, 20, 25, 30, 40, 50, 60, 80)
_THINNEST = 0.4
"""So that one block among a million completions can still be seen."""


def draw_chart(page: Page, bars: Mapping[str, Counter[str]]) -> None:
    top, left = page.get_y() + 3, page.l_margin + _AXIS
    base, slot = top + _HEIGHT, (page.epw - _AXIS) / len(bars)
    step = _round_step(max(bar.total() for bar in bars.values()) / _GRID_LINES)
    for line in range(_GRID_LINES + 1):
        y = base - _HEIGHT * line / _GRID_LINES
        page.rule(y, _AXIS)
        page.label(page.l_margin, y - 2, _AXIS - 2, f"{step * line:,}", "R")

    width = min(slot * 0.72, _WIDEST_BAR)
    for index, (period, bar) in enumerate(bars.items()):
        middle, y = left + slot * (index + 0.5), base
        for way, colour in ROUTE_COLOURS.items():
            if bar[way]:
                height = max(_HEIGHT * bar[way] / (step * _GRID_LINES), _THINNEST)
                y -= height
                page.box(middle - width / 2, y, width, height, colour)
        if index % math.ceil(len(bars) / _MOST_LABELS) == 0:
            text = period[5:].replace("T", " ") + ":00" if "T" in period else period
            page.label(middle - 12, base + 1, 24, text, "C")

    for index, (way, colour) in enumerate(ROUTE_COLOURS.items()):
        page.box(left + 22 * index, base + 7.7, 2.6, 2.6, colour)
        page.label(left + 22 * index + 4, base + 7, 18, way.capitalize())
    page.set_y(base + 11)


def _round_step(least: float) -> int:
    steps = (10**power * lead // 10 for power in itertools.count() for lead in _ROUND_NUMBERS)
    return int(next(step for step in steps if step >= least))
