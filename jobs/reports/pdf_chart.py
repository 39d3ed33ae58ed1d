"""Draw a bar or line chart. ReportLab's own charts set each label in one font, which cannot mix scripts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import Canvas

from jobs.reports.pdf_text import Pen
from jobs.reports.table import SERIES_COLOURS, Row, Table, as_text, chart_series

HEIGHT = 220
LEGEND_HEIGHT = 22
LABELS_HEIGHT = 40
LEAST_LABEL_WIDTH = 44
MOST_MARKERS = 60


@dataclass(frozen=True)
class _Plot:
    left: float
    bottom: float
    slot: float
    height: float
    ticks: Sequence[float]

    def x(self, index: float) -> float:
        return self.left + (index + 0.5) * self.slot

    def y(self, value: float) -> float:
        return self.bottom + (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]) * self.height


def draw_chart(canvas: Canvas, table: Table, rows: Sequence[Row], left: float, top: float, width: float) -> None:
    pen = Pen(7.5, "#52606d")
    series = chart_series(rows)
    ticks = _ticks([float(row[column]) for row in rows for column in series if row[column] is not None])
    labels = [f"{tick:,.12g}" for tick in ticks]
    indent = max(map(pen.width, labels)) + 6
    height = HEIGHT - LEGEND_HEIGHT - LABELS_HEIGHT
    plot = _Plot(left + indent, top - HEIGHT + LABELS_HEIGHT, (width - indent) / len(rows), height, ticks)
    canvas.saveState()
    canvas.setLineWidth(0.5)
    for tick, label in zip(ticks, labels, strict=True):
        canvas.setStrokeColor(HexColor("#e4e7eb" if tick else "#7b8794"))
        canvas.line(plot.left, plot.y(tick), left + width, plot.y(tick))
        pen.draw(canvas, plot.left - 6, plot.y(tick) - 2.5, label, anchor=1)
    _draw_labels(canvas, pen, plot, rows)
    legend = plot.left
    for position, (column, colour) in enumerate(zip(series, SERIES_COLOURS, strict=False)):
        points = [(index, float(row[column])) for index, row in enumerate(rows) if row[column] is not None]
        canvas.setFillColor(HexColor(colour))
        canvas.setStrokeColor(HexColor(colour))
        if table.chart == "bar":
            _draw_bars(canvas, plot, points, position, len(series))
        else:
            _draw_line(canvas, plot, points)
        name = pen.shorten(table.columns[column], (width - indent) / len(series) - 24)
        canvas.rect(legend, top - 9, 7, 7, stroke=0, fill=1)
        pen.draw(canvas, legend + 11, top - 8, name)
        legend += pen.width(name) + 24
    canvas.restoreState()


def _ticks(values: list[float]) -> list[float]:
    """Round numbers that span the values and zero."""
    low, high = min(0, *values), max(0, *values)
    rough = (high - low) / 5 or 1
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next((unit * factor for factor in (1, 2, 5) if unit * factor >= rough), unit * 10)
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _draw_labels(canvas: Canvas, pen: Pen, plot: _Plot, rows: Sequence[Row]) -> None:
    every = math.ceil(LEAST_LABEL_WIDTH / plot.slot)
    room = plot.slot * every - 4
    for index in range(0, len(rows), every):
        first, *rest = pen.wrap(as_text(rows[index][0]), room)
        pen.draw(canvas, plot.x(index), plot.bottom - 12, first, anchor=0.5)
        pen.draw(canvas, plot.x(index), plot.bottom - 21, pen.shorten(" ".join(rest), room), anchor=0.5)


def _draw_bars(canvas: Canvas, plot: _Plot, points: list[tuple[int, float]], position: int, count: int) -> None:
    width = min(plot.slot * 0.72 / count, 40)
    for index, value in points:
        x = plot.x(index) + (position - count / 2) * width
        canvas.rect(x, plot.y(0), width * 0.92, plot.y(value) - plot.y(0), stroke=0, fill=1)


def _draw_line(canvas: Canvas, plot: _Plot, points: list[tuple[int, float]]) -> None:
    """A missing value leaves a gap."""
    canvas.setLineWidth(1.4)
    canvas.setLineCap(1)
    values = dict(points)
    for index, value in points:
        if index + 1 in values:
            canvas.line(plot.x(index), plot.y(value), plot.x(index + 1), plot.y(values[index + 1]))
        canvas.circle(plot.x(index), plot.y(value), 2 if len(points) <= MOST_MARKERS else 0.7, stroke=0, fill=1)
