"""Running out of isl's operations abandons a block, wherever that happens."""

import islpy as isl
import pytest

from mdhcc.polyhedral.analysis.affine import limited, number


def question():
    constraints = isl.ScheduleConstraints.on_domain(isl.UnionSet("{ S[i] : 0 <= i < 9 }"))
    return number(7), constraints.set_validity(isl.UnionMap("{ S[i] -> S[i + 1] }")).compute_schedule()


def test_at_any_operation():
    answers = []
    for operations in range(1, 10_000):
        with limited(operations):
            answers.append(question())
            break
    assert answers


def test_other_errors_are_not_hidden():
    with pytest.raises(isl.Error), limited():
        isl.Set("{ nonsense")


def test_a_limit_outlasts_one_inside_it():
    with limited(10):
        with limited():
            question()
        question()
        pytest.fail("the outer limit has been lifted")
