"""The report: one HTML file with no script and nothing to fetch, whose size does not grow with the log."""

import datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.scoring.summary import FAULT_MEANINGS, Summary, clipped

TEMPLATES = Path(__file__).with_name("templates")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"clipped": clipped, "count": "{:,}".format}
    templates.globals["meanings"] = FAULT_MEANINGS
    return templates


def write_report(summary: Summary, source: str, scorer: str, path: Path, overwrite: bool = False) -> None:
    page = _templates().get_template("report.html")
    html = page.render(summary=summary, source=source, scorer=scorer, today=datetime.date.today())
    with whole_or_nothing(path, overwrite) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
