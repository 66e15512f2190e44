"""Files of tuning records, and the builds that follow them."""

import json
import multiprocessing
import os
from dataclasses import replace
from pathlib import Path

import pytest

from mdhcc.failure import Failure
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.records import Record, RecordFile
from mdhcc.region_records import RegionRecords, region_key
from mdhcc.variants import special_variants
from tests.analysis.regions import host_macros
from tests.toolchain import MDHCC, run
from tests.tuning.conftest import PROGRAM

VERSION_1 = Path(__file__).with_name("version-1.json")
TILED = "order(i:8, j, i)"
RECORD = Record("0" * 20, "avx2", {"n": 5}, TILED)
FILE = "--mdh-tuning=tuning.json"


def _region(clauses="", old="", new=""):
    text = PROGRAM[PROGRAM.index("static") : PROGRAM.index("int main")].replace("CLAUSES", clauses).replace(old, new)
    (region,) = regions(text, host_macros())
    scop = analyse(extract(region.outcome))
    return region_key(region.outcome.text, scop), scop


def test_a_file_of_version_1_still_serves_its_region():
    (record,), (key, scop) = RecordFile(VERSION_1).read(), _region()
    assert (record.region, record.gain, record.curve[-1]) == (key, pytest.approx(1.55), (4.0, 1.56))
    variants = special_variants(scop, {AVX2: 500}, RegionRecords(scop, key, [record]))
    assert [each.record for each in variants] == [record]


def test_the_key_follows_the_loops_and_not_their_layout():
    key = _region()[0]
    assert key == _region("sizes(m=5)")[0] == _region("", "3 * from", "3/**/*\n from")[0]
    others = [
        _region("exact"),
        _region("schedule(serial())"),
        _region("", "+ i", "+ j"),
        _region("", "int to", "long to"),
    ]
    assert len({key, *(other for other, _ in others)}) == 5


@pytest.mark.parametrize("saved", [lambda text: b"\xef\xbb\xbf" + text, lambda text: text.replace(b"\n", b"\r\n")])
def test_a_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "t.json").write_bytes(saved(VERSION_1.read_bytes()))
    assert RecordFile(tmp_path / "t.json").read() == RecordFile(VERSION_1).read()


def test_adding_replaces_one_record_and_keeps_all_else(tmp_path):
    path, link = tmp_path / "t.json", tmp_path / "link.json"
    path.write_text(
        VERSION_1.read_text().replace('"threads"', '"note": "mine", "threads"').replace("{", '{"by": 1,', 1)
    )
    path.chmod(0o640)
    link.symlink_to(path)
    for record in (RECORD, replace(RECORD, sizes={"n": 6}), replace(RECORD, schedule="")):
        RecordFile(link).add(record)
    assert RecordFile(path).read()[1:] == (replace(RECORD, sizes={"n": 6}), replace(RECORD, schedule=""))
    document = json.loads(path.read_text())
    assert (document["by"], document["records"][0]["note"], path.stat().st_mode & 0o777) == (1, "mine", 0o640)
    assert link.is_symlink() and sorted(os.listdir(tmp_path)) == ["link.json", "t.json"]


def _add_many(path, writer):
    for number in range(10):
        RecordFile(path).add(replace(RECORD, sizes={"n": 10 * writer + number}))


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    context = multiprocessing.get_context("forkserver")
    writers = [context.Process(target=_add_many, args=(tmp_path / "t.json", writer)) for writer in range(4)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        RecordFile(tmp_path / "t.json").read()
    assert sorted(each.sizes["n"] for each in RecordFile(tmp_path / "t.json").read()) == list(range(40))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]\n}", "", "line 19, column 1"),
        ("mdhcc-tuning", "other", 'needs "format"'),
        ('"version": 1', '"version": 2', "version 2 of the format, and this mdhcc reads up to 1; upgrade"),
        ('"records"', '"entries"', 'a list of "records"'),
        ('"records": [', '"records": [3, ', "not an object"),
        ('"m": 300', '"m": "300"', 'a.c:5 has no valid "sizes"'),
        ('"schedule"', '"plan"', 'no valid "schedule"'),
        ('"schedule": "', '"schedule": "\\ud800', 'no valid "schedule"'),
        ("2e-05", "NaN", 'no valid "best_seconds"'),
        ("[2.5, 0.8]", "[2.5]", 'no valid "curve"'),
        ("[2.5, 0.8]", "[" * 100_000, "too deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_newer_file_is_refused_and_kept(old, new, message, tmp_path):
    path, text = tmp_path / "t.json", VERSION_1.read_text().replace(old, new)
    path.write_text(text)
    for use in (RecordFile(path).read, lambda: RecordFile(path).add(RECORD)):
        with pytest.raises(Failure, match=message):
            use()
    assert path.read_text() == text


def test_only_a_build_that_asks_for_records_fails_over_them(project):
    (project.path / "cache").mkdir()
    for path in (project.records, project.path / "cache/tuning.json"):
        path.write_text("<<<<<<< HEAD")
    for options in ([FILE], [FILE, "--mdh-tune=1"], ["--mdh-tune=1"]):
        outcome = project.mdhcc(*options)
        assert outcome.status == 1 and "cannot read the tuning records" in outcome.stderr
    assert "warning: cannot read" in project.mdhcc().succeeded().stderr
    assert project.records.read_text() == "<<<<<<< HEAD"


def test_records_serve_their_sizes_and_those_nearby(project):
    small = project.record(TILED, m=20, n=30)
    untuned, foreign = small | {"sizes": {"m": 24, "n": 30}, "schedule": ""}, small | {"sizes": {}, "target": "other"}
    project.store(small, untuned, foreign)
    outcome = project.mdhcc(FILE, "--mdh-report").succeeded()
    assert "tuned, if m >= 10 && m <= 40" in outcome.stdout and not outcome.stderr
    assert project.variants(20, 30, 39, 15, 24, 30, 41, 30, 20, 14) == ["tuned"] * 2 + ["general"] * 3


def test_a_change_of_the_records_reaches_the_caches(project):
    record = project.record(TILED, m=20, n=30)
    identities = []
    for records, expected in (([], "general"), ([record], "tuned")):
        project.store(*records)
        project.mdhcc(FILE).succeeded()
        assert project.variants(20, 30) == [expected]
        identities.append(run([MDHCC, "--mdh-identity"], project.path, MDHCC_FLAGS=FILE).succeeded().stdout)
    assert identities[0] != identities[1]


@pytest.mark.parametrize("schedule", ["order(i, k)", "tile(i:8", '"); system("x', "only(); parallel(i); frobnicate(j)"])
def test_a_record_that_does_not_apply_is_passed_over(schedule, project):
    project.store(project.record(schedule, m=20, n=30))
    assert "warning: the region's tuning record is not used" in project.mdhcc(FILE).succeeded().stderr
    assert project.variants(20, 30) == ["general"]


def test_a_record_is_quoted_as_plain_text(project):
    project.store(project.record(TILED, **{"\x1b[2Jé": 20}))
    assert "has no size '\\x1b[2J\\xe9'" in project.mdhcc(FILE).succeeded().stderr


def test_a_record_with_a_mistyped_size_is_passed_over(project):
    project.store(project.record(TILED, mm=20, n=30))
    assert "the region has no size 'mm'" in project.mdhcc(FILE).succeeded().stderr
    assert project.variants(20, 30) == ["general"]


def test_sizes_specialise_and_all_others_stay_right(project):
    project.write(clauses="sizes(m=20, n=33)")
    project.mdhcc().succeeded()
    assert project.variants(20, 33, 33, 20, 20, 34, 0, 33) == ["specialised"] + ["general"] * 3


def test_a_size_that_the_region_lacks_is_an_error(project):
    project.write(clauses="sizes(m=20, depth=3)")
    outcome = project.mdhcc()
    assert outcome.status == 1
    assert [each.text for each in outcome.messages] == ["the region has no size 'depth'", "its sizes are m, n"]
