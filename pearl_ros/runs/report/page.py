"""A page of the report: a template, and what it shows. Every value is escaped, so text can never become markup."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
from matplotlib.figure import Figure

from pearl_ros.runs.report.charts import colour

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pearl_ros.runs.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.filters |= {
    "base64": lambda data: base64.b64encode(data).decode(),
    "thousands": "{:,}".format,
    "amount": lambda value: f"{value + 0.0:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.3g}",
    "colour": colour,
}


class Page:
    """`values` are for the template, `pictures` are by file name, and `notes` say what the page lacks."""

    def __init__(self, template: str, **values: Any) -> None:
        self.values = {"is_rendered": False, "frames": [], **values}
        self.pictures: dict[str, bytes] = {}
        self.notes: list[str] = []
        self._template = template

    def add_figure(self, name: str, figure: Figure) -> None:
        figure.savefig(stream := io.BytesIO(), format="png", metadata={"Software": None})
        self.pictures[name] = stream.getvalue()

    @contextmanager
    def optional_play(self) -> Iterator[None]:
        """A run can be read where its environment cannot be had."""
        try:
            yield
        except ValueError as error:
            self.notes.append(f"There is no map and no greedy episode here. {error}")

    def html(self) -> str:
        return _TEMPLATES.get_template(self._template).render(self.values, pictures=self.pictures, notes=self.notes)
