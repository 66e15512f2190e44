"""Cuts a unit into its top-level declarations without parsing it: most of them belong to headers, and go unused."""

from __future__ import annotations

import re
from dataclasses import dataclass

from mdhcc.frontend.syntax.tokens import CHARACTER, COMMENT, HASH_LINE, RAW_STRING, STRING, WORD, hash_lines

_INERT = rf"{HASH_LINE}|{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}"
_BOUNDARY = re.compile(rf"[{{}};]|{_INERT}", re.MULTILINE)
_PARENTHESES = r"\((?:[^()]++|" * 5 + r"\([^()]*\)" + r")*+\)" * 5
_LITERAL = re.compile(_INERT, re.MULTILINE)
_ATTRIBUTE = re.compile(rf"__attribute(?:__)?\s*{_PARENTHESES}|\[\[(?s:.*?)\]\]")
_TAG = re.compile(rf"\b(?:struct|union|enum)\b\s*(?:{WORD}\s*)?(?::[\w\s]*)?$")
_EQUALS = re.compile(r"(?<![=!<>])=(?!=)")
_OLD_STYLE = re.compile(rf"\w\s*\(\s*{WORD}(?:\s*,\s*{WORD})*\s*\)\s*\w")
_DECLARED = re.compile(rf"(?<![\w$])({WORD})\s*(?=[;,=()\[{{}}:]|__asm|asm\b)")
_PACK = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(pack|scalar_storage_order|ms_struct)\b(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """A declaration or a function's definition."""

    start: int
    end: int
    outline: tuple[tuple[int, int], ...]
    """Its spans, less what is inside a function's or an initialiser's braces."""
    is_function: bool

    def head(self, text: str) -> str:
        return _without_noise("".join(text[start:end] for start, end in self.outline))


def _without_noise(text: str) -> str:
    """Literals go first, since one in an attribute may hold a bracket."""
    return _ATTRIBUTE.sub(" ", _LITERAL.sub(" ", text))


def declarable_names(head: str) -> list[str]:
    """Every name that an item may declare, and some that it only mentions."""
    return list(dict.fromkeys(_DECLARED.findall(head)))


def split(text: str) -> list[Item]:
    items: list[Item] = []
    cuts = [0]  # the item's start, then each hole's start and end
    since = depth = 0
    role = ""
    for boundary in _BOUNDARY.finditer(text):
        mark, end = boundary[0], boundary.end()
        if mark == "{":
            if depth == 0:
                head = _without_noise(text[since : boundary.start()])
                role = "initialiser" if _EQUALS.search(head) else "members" if _TAG.search(head) else "body"
                if not head.strip() and len(cuts) == 1:
                    cuts = [_take_old_style_head(items, text, cuts[0])]
                cuts += [end] * (role != "members")
            depth += 1
        elif mark == "}" and depth:
            depth -= 1
            if depth == 0:
                cuts += [boundary.start()] * (role != "members")
                since = end
        if depth == 0 and (mark == ";" or (mark == "}" and role == "body")):
            items.append(Item(cuts[0], end, tuple(zip(cuts[::2], [*cuts[1::2], end], strict=True)), mark == "}"))
            cuts, since = [end], end
    return items


def _take_old_style_head(items: list[Item], text: str, start: int) -> int:
    """In `int f(a) int a; {`, the semicolons have ended items that belong to the body. Returns the true start."""
    while items and not items[-1].is_function:
        item = items.pop()
        start = item.start
        if _OLD_STYLE.search(item.head(text)):
            break
    return start


def packed_spans(text: str) -> list[tuple[int, int]]:
    """Where a pragma has changed the layout of the structs that are being defined."""
    spans: list[tuple[int, int]] = []
    saved: list[bool] = []
    packed, since = False, 0
    for pragma in hash_lines(_PACK, text):
        spans += [(since, pragma.start())] * packed
        since = pragma.start()
        match re.findall(r"\w+", pragma[2]) if pragma[1] == "pack" else None:
            case []:
                packed = False
            case ["pop"]:
                packed = saved.pop() if saved else packed
            case ["push", *alignment]:
                saved.append(packed)
                packed = packed or bool(alignment)
            case [_]:
                packed = True
            case _:
                return [*spans, (since, len(text))]
    return spans + [(since, len(text))] * packed
