"""A comparison of runs as one HTML file, with no script and nothing to fetch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.evaluation.tables import figure

Runs = Mapping[str, dict[str, Any]]


def _panel(runs: Runs, measure: str) -> dict[str, Any]:
    """The ends of its axis, and each run's low end, value and high end as percentages of that."""
    points = {}
    for name, own in runs.items():
        if measure in own:
            low, high = own["intervals"].get(measure, [own[measure]] * 2)
            points[name] = (low, own[measure], high)
    start, end = min(map(min, points.values())), max(map(max, points.values()))
    places = {
        name: [round(100 * (value - start) / (end - start), 1) if end > start else 50 for value in point]
        for name, point in points.items()
    }
    return {"start": start, "end": end, "places": places}


def write_page(
    runs: Runs, measures: Sequence[str], samples: Sequence[dict[str, Any]], path: Path, overwrite: bool
) -> None:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    page = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("runs.html")
    panels = {measure: _panel(runs, measure) for measure in measures}
    with whole_or_nothing(path, overwrite) as partial:
        html = page.render(runs=runs, panels=panels, samples=samples, figure=figure)
        partial.write_text(html, encoding="utf-8", errors="replace")
