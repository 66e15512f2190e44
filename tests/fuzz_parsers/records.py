"""A file of tuning records: it is read, added to, and read again."""

import os
import tempfile
from dataclasses import fields
from pathlib import Path
from unittest import mock

from mdhcc.failure import Failure
from mdhcc.records import Record, RecordFile
from tests.fuzz_parsers.harness import Harness, words

ADDED = Record("0" * 20, "avx2", {"n": 5}, "order(i:8, j, i)", place="caf\udce9.c:3", curve=((1.0, 2.0),))
_FOLDER = tempfile.TemporaryDirectory(prefix="fuzz-")
_HEADING = b'{"format": "mdhcc-tuning", "version": 1, "records": ['
_LEAST = b'"region": "r", "target": "t", "sizes": {"n": 1}, "schedule": "s"'


def check(data):
    file = RecordFile(Path(_FOLDER.name, "t.json"))
    file.path.write_bytes(data)
    try:
        records = file.read()
    except Failure as failure:
        assert b"t.json" in os.fsencode(str(failure))
        return
    for record in records:
        assert os.fsencode(record.summary) and 0 <= record.gain < float("inf")
    with mock.patch("os.fsync"):
        file.add(ADDED)
    assert file.read() == (*(record for record in records if record.key != ADDED.key), ADDED)
    assert os.listdir(_FOLDER.name) == ["t.json"]


HARNESS = Harness(
    check,
    seeds=[
        Path(__file__).parents[1].joinpath("tuning/version-1.json").read_bytes(),
        _HEADING + b"]}",
        b"\xef\xbb\xbf"
        + _HEADING
        + b'{"place": "\xe9\\udce9", "start_seconds": 1e9, "best_seconds": 1e-9, %s}]}' % _LEAST,
        _HEADING + b'{%s, "note": [1, {}]}, {"place": "a.c:1", "curve": [[1, 2]]}],\r\n"by": null}' % _LEAST,
    ],
    words=words(
        *(f'"{field.name}":' for field in fields(Record)),
        '"format": "version": "records": { } [ ] , : " \\ null true NaN Infinity - 0 e308 e-320 4611686018427387904',
        "\\ud800 \\udce9 \\udcc3\\udca9 \\u0000 \\n \ufeff",
    ),
    watched=("mdhcc.records", "json.decoder"),
    findings=[
        _HEADING + b'{"place": "\\udae9"}]}',
        _HEADING + b'{%s, "start_seconds": 1e308, "best_seconds": 1e-320}]}' % _LEAST,
    ],
)
