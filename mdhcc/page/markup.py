"""The page is a tree until it is printed, so no text can be taken for markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element, tostring

Fields = dict[str, Any]
"""An object of the JSON report. `mdhcc.report` has their dataclasses."""

Content: TypeAlias = "Element | str | Iterable[Content] | None"

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def tag(name: str, /, *content: Content, **attributes: str | float | bool) -> Element:
    """The name may end in classes, as in `p.note`. In attributes `_` stands for `-`, and a false one is left out."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        if value is not False:
            element.set(key.replace("_", "-"), _attribute(value))
    for piece in _pieces(content):
        if isinstance(piece, Element):
            element.append(piece)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + _legible(piece)
        else:
            element.text = (element.text or "") + _legible(piece)
    return element


def picture(view: Iterable[float], description: str, *content: Content) -> Element:
    """`view` is the left, the top, the width and the height."""
    return tag("svg", content, viewBox=" ".join(map(_attribute, view)), role="img", aria_label=description)


def points(pairs: Iterable[tuple[float, float]]) -> str:
    """As SVG spells a list of them."""
    return " ".join(f"{_attribute(x)},{_attribute(y)}" for x, y in pairs)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def printed(root: Element) -> str:
    """In ASCII, which no locale can spoil."""
    return f"<!DOCTYPE html>\n{tostring(root, 'us-ascii', method='html').decode()}\n"


def _pieces(content: Content) -> Iterator[Element | str]:
    if isinstance(content, Element | str):
        yield content
    elif content is not None:
        for each in content:
            yield from _pieces(each)


def _attribute(value: str | float | bool) -> str:
    return "" if value is True else _legible(value) if isinstance(value, str) else f"{round(value, 1):g}"


def _legible(text: str) -> str:
    """A byte that was not UTF-8 arrives as a surrogate, and is most likely Latin-1."""

    def substitute(match: re.Match[str]) -> str:
        code = ord(match[0])
        return chr(code - 0xDC00) if 0xDCA0 <= code <= 0xDCFF else "\N{REPLACEMENT CHARACTER}"

    return _UNPRINTABLE.sub(substitute, text)
