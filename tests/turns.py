"""Where a case runs in several setups, `make test` runs them all, and CI has time for one."""

import zlib

import pytest

THOROUGH = (pytest.mark.thorough,)


def in_turns(case, setups, among=None):
    """Each setup with its marks. The case's name picks the one for CI, so that adding a case moves no other.

    With `among` greater than the number of setups, some cases get none.
    """
    chosen = zlib.crc32(case.encode()) % (among or len(setups))
    return [(setup, () if turn == chosen else THOROUGH) for turn, setup in enumerate(setups)]
