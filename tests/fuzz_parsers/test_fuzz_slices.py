"""Each harness on its seeds, its findings and a few seeded mutations of them. It needs no atheris."""

import random

import pytest

from mdhcc.polyhedral.model.diagnostics import SourceError
from tests.fuzz_parsers.directives import parsed
from tests.fuzz_parsers.harness import NAMES, load

MUTANTS = 200


def _mutant(harness, chance):
    data = chance.choice(harness.seeds)
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randrange(len(data) + 1), chance.choice(harness.seeds)
        cut = chance.randrange(len(other))
        insert = chance.choice([b"", chance.randbytes(1), other[cut : cut + 12], *chance.choices(harness.words, k=3)])
        data = data[:start] + insert + data[start + chance.choice([0, 0, 1, 2, 8]) :]
    return data


@pytest.mark.parametrize("name", NAMES)
def test_a_parser_gives_only_its_documented_errors(name):
    harness, chance = load(name), random.Random(name)
    for data in [b"", *harness.seeds, *harness.findings, *(_mutant(harness, chance) for _ in range(MUTANTS))]:
        try:
            harness.check(data)
        except Exception as error:
            error.add_note(f"the input: {data!r}")
            raise


@pytest.mark.parametrize("clause", ["schedule(tile(i:6 4))", "schedule(parallel(i 2))", "sizes(n 2=3)"])
def test_a_number_does_not_join_the_word_before_it(clause):
    with pytest.raises(SourceError, match="expected punctuation between"):
        parsed(clause)
