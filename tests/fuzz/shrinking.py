"""Reduces a program that shows a fault. It works on the text, so it serves every generator."""

import re

_GROUP = re.compile(r"(?<![\w)])\((?!\w+\))")
"""A parenthesis that opens neither a call's arguments nor a cast."""


def shrunk(text, still_fails):
    """Until none of its simplifications keeps the fault."""
    is_changed = True
    while is_changed:
        is_changed = False
        for simplifications in (_without_sizes, _without_statements, _without_commands, _without_operands):
            position = 0
            while position < len(options := list(simplifications(text))):
                if still_fails(options[position]):
                    text, is_changed = options[position], True
                else:
                    position += 1
    return text


def _region(text):
    """From the line after the first directive, or with none from the kernel's first, to the end of the function."""
    opening = re.search(r"#pragma mdh.*\n", text) or re.search(r"void kernel.*\n\{\n", text)
    start = opening.end() if opening else 0
    return start, text.find("\n}", start) + 1


def _without_sizes(text):
    """The last runs go first, since they take the longest."""
    start = text.find("runs[]")
    for row in reversed(list(re.finditer(r"\{[-\d, ]+\}(,\s*)?", text[start:])) if start >= 0 else []):
        yield text[: start + row.start()] + text[start + row.end() :]


def _without_statements(text):
    start, end = _region(text)
    for line in re.finditer(r"[^\n]+\n", text[start:end]):
        first, stop = start + line.start(), start + line.end()
        if line[0].endswith("{\n"):
            closing = _closing(text, stop - 2)
            yield text[:first] + text[text.index("\n", closing) + 1 :]
            if line[0].strip().startswith(("if", "else", "while")):
                yield text[:first] + text[stop:closing] + text[closing + 1 :]
        elif line[0].strip() != "}":
            yield text[:first] + text[stop:]


def _without_commands(text):
    for clause in re.finditer(r"(?<=#pragma mdh).+", text):
        yield text[: clause.start()] + text[clause.end() :]
        for command in re.finditer(r"\w+\([^()]*\); ", clause[0]):
            yield text[: clause.start() + command.start()] + text[clause.start() + command.end() :]


def _without_operands(text):
    start, end = _region(text)
    for group in _GROUP.finditer(text, start, end):
        opening, closing = group.start(), _closing(text, group.start())
        if ";" not in text[opening:closing] and not text[:opening].endswith(("if ", "while ", "switch ")):
            yield text[:opening] + "1" + text[closing + 1 :]


def _closing(text, opening):
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] in "({") - (text[position] in ")}")
        if not depth:
            return position
    return len(text) - 1
