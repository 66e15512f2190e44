"""The report as one HTML page."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring


def page(regions: list[dict[str, Any]], source: Callable[[str], bytes]) -> str:
    """`regions` are those of the JSON report, and `source` reads a file that one of them names."""
    html = Element("html", lang="en")
    for region in regions:
        lines = source(region["file"]).splitlines()[region["line"] - 1 : region["last_line"]]
        SubElement(html, "pre").text = b"\n".join(lines).decode(errors="replace")
        SubElement(html, "code").text = region["schedule"]
    return f"<!DOCTYPE html>\n{tostring(html, 'unicode', method='html')}\n"
