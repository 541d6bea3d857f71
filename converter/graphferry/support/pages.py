"""Self-contained HTML pages. Every value is escaped, so a name from a model stays text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2

from graphferry.support.staging import staged


def write_page(template: str, path: Path, **facts: Any) -> None:
    loader = jinja2.PackageLoader("graphferry.support")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    with staged() as place:
        place(path).write_text(environment.get_template(template).render(facts), "utf-8", "backslashreplace")
