"""The bytes that the text between a literal's quotes stands for."""

from __future__ import annotations

import os
import re

_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_CONTROLS = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))


def unescaped(text: str) -> bytes:
    return _ESCAPE.sub(_meaning, os.fsencode(text))


def _meaning(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short_name, long_name, letter = escape.groups()
    if short_name or long_name:
        return chr(min(int(short_name or long_name, 16), 0x10FFFF)).encode("utf-8", "replace")
    if letter:
        return bytes([_CONTROLS.get(letter[0], letter[0])])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
