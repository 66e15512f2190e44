"""A region's lines of source, and links to them."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from mdhcc.page.markup import Fields, tag

_TAB = 4
_CONTEXT = 4
"""Lines to show after a refused region's first, since the report does not know its last."""


class Listing:
    def __init__(self, anchor: str, region: Fields, source: bytes) -> None:
        self.anchor = anchor
        self._last = region["last_line"]
        shown = range(region["line"], self._last + 1 + _CONTEXT * bool(region["refused"]))
        self._lines = {number: line for number, line in enumerate(source.splitlines(), 1) if number in shown}

    def lines(self) -> Element:
        if not self._lines:
            return tag("p.note", "The source is not available.")
        return tag("pre.source", tag("code", map(self._line, self._lines)), tabindex=0)

    def link(self, line: int) -> Element | str:
        """Only text for a line that is elsewhere, as in an inlined function."""
        text = f"line {line}"
        return tag("a", text, href=f"#{self.anchor}-{line}") if line in self._lines else text

    def _line(self, number: int) -> Element:
        text = self._lines[number].decode("utf-8", "surrogateescape")
        kind = ".context" if number > self._last else ".directive" if text.lstrip().startswith("#") else ""
        spaced = text.expandtabs(_TAB)
        style = f"--indent: {len(spaced) - len(spaced.lstrip())}ch"  # a long line wraps under its own start
        return tag(f"span.line{kind}", spaced, "\n", id=f"{self.anchor}-{number}", data_number=str(number), style=style)
