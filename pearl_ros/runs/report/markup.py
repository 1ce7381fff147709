"""The page as a tree of elements, so that text can never become markup."""

import base64
import io
from collections.abc import Iterable, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

Content = Element | str
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(name: str, /, *contents: Content, **attributes: str) -> Element:
    """`name` may carry classes, as in `p.note`."""
    name, *classes = name.split(".")
    element = Element(name, attributes | ({"class": " ".join(classes)} if classes else {}))
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + content
        else:
            element.text = (element.text or "") + content
    return element


def table(name: str, headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    return tag(name, head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def swatch(colour: str) -> Element:
    return tag("i.swatch", style=f"background:{colour}")


def folded(summary: str, *contents: Content) -> Element:
    return tag("details.more", tag("summary", summary), *contents)


class Page:
    """Sections in order, and their pictures by file name."""

    def __init__(self, title: str, subtitle: str, tiles: dict[str, str]) -> None:
        self.pictures: dict[str, bytes] = {}
        self.notes: list[str] = []
        self._title, self._nav = title, tag("nav")
        numbers = (tag("div.tile", tag("b", value), tag("span", name)) for name, value in tiles.items())
        self._header = tag("header", tag("h1", title), tag("p", subtitle), tag("div.tiles", *numbers))
        self._main = tag("main")

    def note(self, text: str) -> None:
        self.notes.append(text)
        self._header.append(tag("p.note", text))

    def section(self, heading: str, introduction: str, *contents: Content) -> None:
        anchor = heading.lower()
        self._nav.append(tag("a", heading, href=f"#{anchor}"))
        self._main.append(tag("section", tag("h2", heading), tag("p.lead", introduction), *contents, id=anchor))

    def picture(self, name: str, picture: Figure | bytes, description: str) -> Element:
        if isinstance(picture, Figure):
            picture.savefig(stream := io.BytesIO(), format="png", metadata={"Software": None})
            picture = stream.getvalue()
        self.pictures[name] = picture
        source = f"data:image/{name.rpartition('.')[2]};base64,{base64.b64encode(picture).decode()}"
        return tag("img", src=source, alt=description)

    def html(self) -> str:
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("meta", **{"http-equiv": "Content-Security-Policy"}, content=_POLICY),
            tag("link", rel="icon", href="data:,"),
            tag("title", self._title),
            tag("style", (files("pearl_ros.runs.report") / "style.css").read_text(encoding="utf-8")),
        )
        page = tag("html", head, tag("body", self._header, self._nav, self._main), lang="en")
        return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"
