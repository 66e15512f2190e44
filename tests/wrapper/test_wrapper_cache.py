"""A second compilation is served from the cache, and nothing that matters can change without a miss."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mdhcc.wrapper.cache import Cache


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MDHCC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(cache_folder):
    return sorted(path for path in cache_folder.rglob("*") if path.is_file())


def work_done(folder, *flags):
    """Whether the compilation translated the source, and whether it compiled the kernels."""
    outcome = folder.mdhcc("-c", "a.c", *flags, MDHCC_DEBUG="1", PYTHONPROFILEIMPORTTIME="1").succeeded()
    return "mdhcc.pipeline" in outcome.stderr, "cpp-output" in outcome.stderr


def output(folder):
    folder.mdhcc("a.o").succeeded()
    return folder.traced().stdout


def test_a_hit_gives_the_same_object_and_depfile_with_no_work(folder, cache_folder):
    assert work_done(folder, "-MD") == (True, True)
    made = {name: (folder.path / name).read_bytes() for name in ("a.o", "a.d")}
    for name in made:
        (folder.path / name).unlink()
    assert work_done(folder, "-MD") == (False, False)
    assert {name: (folder.path / name).read_bytes() for name in made} == made


def test_changes_miss(folder, cache_folder):
    work_done(folder)
    assert work_done(folder, "-g") == (False, True)
    assert work_done(folder, "--mdh-exact")[0]
    assert work_done(folder, "-DN=50") == (True, True)
    assert output(folder) == "0 13\n"
    folder.edit("2 * x", "3 * x")
    assert work_done(folder) == (True, True)
    assert output(folder) == "297 13\n"


def test_by_products_are_made_again(folder, cache_folder):
    work_done(folder, "--coverage")
    (folder.path / "a.gcno").unlink()
    assert work_done(folder, "--coverage") == (False, True)
    assert (folder.path / "a.gcno").exists()


def test_a_file_that_the_assembler_includes_is_read_again(folder, cache_folder):
    folder.edit("static int a[200];", 'static int a[200]; __asm__(".data; .incbin \\"blob\\"; .text");')
    for content in ("first blob", "second blob"):
        folder.write("blob", content)
        work_done(folder)
        assert content.encode() in (folder.path / "a.o").read_bytes()


def test_a_hit_repeats_warnings_and_the_report(folder, cache_folder):
    folder.edit("a[i] = twice(i);", 'a[i] = puts("");')
    first, second = (folder.mdhcc("-c", "a.c", "--mdh-report").succeeded() for _ in range(2))
    assert [message.severity for message in first.messages][:1] == ["warning"]
    assert "compiled as written" in first.stdout
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)


def test_a_damaged_entry_is_a_miss(folder, cache_folder):
    work_done(folder)
    cut, flipped = entries(cache_folder)
    cut.write_bytes(cut.read_bytes()[:-9])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert work_done(folder) == (True, True)
    assert output(folder) == folder.output


def test_an_unwritable_cache_costs_one_line(folder):
    outcome = folder.mdhcc("a.c", MDHCC_CACHE_DIR=str(folder.path / "a.c" / "cache")).succeeded()
    [line] = outcome.stderr.splitlines()
    assert line.startswith("mdhcc: note: cannot write to")
    assert folder.traced().stdout == folder.output


def test_size_zero_turns_it_off_and_nonsense_is_refused(folder, cache_folder):
    folder.mdhcc("-c", "a.c", MDHCC_CACHE_SIZE="0").succeeded()
    assert not cache_folder.exists()
    refused = folder.mdhcc("-c", "a.c", MDHCC_CACHE_SIZE="big")
    assert refused.status == 1
    assert "megabytes" in refused.stderr


def test_concurrent_writers_stay_within_the_limit_and_read_whole_entries(cache_folder, monkeypatch):
    monkeypatch.setenv("MDHCC_CACHE_SIZE", "1")
    contents = [os.urandom(20_000) for _ in range(100)]
    (cache_folder / "0").mkdir(parents=True)
    (bystander := cache_folder / "0" / "notes").write_text("not mdhcc's")

    def use(number):
        cache, key = Cache(), number % len(contents)
        cache.put(key, contents[key])
        return cache.get(key) in (None, contents[key])

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(use, range(300)))
    assert 500_000 < sum(path.stat().st_size for path in entries(cache_folder)) <= 1_000_000
    assert bystander.exists()


def test_flags_and_programs_within_the_host_command_count(folder, cache_folder):
    for _ in range(2):
        folder.mdhcc(f"--mdh-cc={folder.host} --coverage", "-c", "a.c").succeeded()
        (folder.path / "a.gcno").unlink()
    objects = set()
    for flag in ("", "-ffunction-sections"):
        folder.write("behind", f'#!/bin/sh\nexec {folder.host} {flag} "$@"\n')
        (folder.path / "behind").chmod(0o755)
        folder.mdhcc("--mdh-cc=env ./behind", "-c", "a.c").succeeded()
        objects.add((folder.path / "a.o").read_bytes())
    assert len(objects) == 2
