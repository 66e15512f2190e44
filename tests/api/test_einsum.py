"""`mdhcc.einsum` against `numpy.einsum`. `--nests` scales the number of random cases."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mdhcc
from mdhcc.api import contractions

DTYPES = ["f8", "f4", "i8", "c16", "i1", "?", "u2", "f2", "c8", "i4", "g", ">f8"]


def laid_out(draw, rng, shape, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    order, steps = draw(st.permutations(range(len(shape)))), [draw(st.sampled_from([1, 1, -1, 2, 0])) for _ in shape]
    stored = [length * abs(step) or min(length, 1) for length, step in zip(shape, steps, strict=True)]
    numbers = rng.integers(-1, 3, (2, *(stored[axis] for axis in order)))
    whole = np.asarray(numbers[0] + 1j * numbers[1] if dtype.kind == "c" else numbers[0]).astype(dtype)
    cut = whole.transpose(np.argsort(order).astype(int))[(*(slice(None, None, step or 1) for step in steps), ...)]
    return np.broadcast_to(cut, shape)


@st.composite
def problems(draw, longest, dtypes):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    length = st.one_of(st.integers(2, longest), st.integers(2, longest), st.integers(0, longest))
    lengths, batch = {label: draw(length) for label in "ijkAB"}, draw(st.lists(st.integers(1, 3), max_size=2))
    terms, operands = [], []
    for _ in range(draw(st.sampled_from([2, 1, 2, 3]))):
        labels = draw(st.lists(st.sampled_from(list(lengths)), max_size=3))
        broadcast = draw(st.sets(st.sampled_from(list(lengths)), max_size=1))
        shape = [1 if label in broadcast else lengths[label] for label in labels]
        if draw(st.booleans()):
            place = draw(st.integers(0, len(labels)))
            labels.insert(place, "...")
            shape[place:place] = batch[draw(st.integers(0, len(batch))) :]
        terms.append("".join(labels))
        operands.append(laid_out(draw, rng, shape, np.dtype(draw(st.sampled_from(dtypes)))))
    used = sorted(set("".join(terms)) - {"."})
    kept = draw(st.permutations(used))[: draw(st.integers(0, len(used)))]
    return ",".join(terms) + draw(st.sampled_from(["", f"->{''.join(kept)}...", f"->...{''.join(kept)}"])), operands


def check(subscripts, operands):
    expected, found = np.einsum(subscripts, *operands), mdhcc.einsum(subscripts, *operands)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype.newbyteorder("="))
    if expected.dtype == np.float16:
        expected = np.einsum(subscripts, *operands, dtype=float).astype(np.float16)
    assert_array_equal(found, expected)


@pytest.mark.parametrize(("is_tiny", "longest", "share"), [(True, 4, 8), (False, 19, 4)], ids=["tiny", "optimised"])
def test_random_contractions_agree_with_numpy(is_tiny, longest, share, request, monkeypatch):
    option = request.config.getoption
    monkeypatch.setattr(contractions, "TINY", contractions.TINY if is_tiny else -1)
    count, phases = share * option("--nests"), [Phase.generate, *[Phase.shrink] * option("--shrink")]

    @seed(option("--nest-seed"))
    @settings(max_examples=count, database=None, deadline=None, suppress_health_check=list(HealthCheck), phases=phases)
    @given(problems(longest, DTYPES))
    def trial(problem):
        check(*problem)

    trial()


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ab,bc,cd,de->ae", [(30, 40), (40, 5), (5, 50), (50, 20)]),
        ("abx,cdy,bd->ac", [(9, 8, 7), (6, 5, 11), (8, 5)]),
        ("abcd,cdef->feab", [(5, 6, 7, 8), (7, 8, 4, 9)]),
    ],
)
def test_large_contractions_agree_with_numpy(subscripts, shapes):
    check(subscripts, [np.random.default_rng(0).integers(-2, 3, shape).astype(float) for shape in shapes])


def test_a_chain_is_contracted_in_pairs():
    report = mdhcc.Contraction("ab,bc,c->a").report(np.ones((99, 99)), np.ones((99, 99)), np.ones(99))
    assert "(++, ++, +)" not in report and "temp0" in report


@pytest.mark.parametrize("side", [3, 40])
def test_out_may_be_an_operand_wider_or_in_any_layout(side):
    a = np.random.default_rng(0).integers(0, 100, (side, side)).astype(np.int8)
    for out in (np.zeros((side, side), order="F"), np.zeros((side, 2 * side))[::-1, ::2]):
        assert mdhcc.einsum("ij,jk", a, a, out=out) is out
        assert_array_equal(out, a.astype(float) @ a)
    for _ in range(2):
        expected = a @ a
        assert_array_equal(mdhcc.einsum("ij,jk", a, a, out=a), expected)


def test_sublists_and_plain_numbers_serve():
    assert mdhcc.einsum([[1, 2], [3, 4]], [0, 1], 2.0, [], [1, 0]).tolist() == [[2, 6], [4, 8]]


@pytest.mark.parametrize(
    ("subscripts", "form", "dtype"),
    [
        ("ij,jk", "csr", "f8"),
        ("ji,jk", "csc", "c16"),
        ("ij,ik,jk->i", "coo", "i4"),
        ("ii,ij->j", "dia", "f4"),
        ("ij,jk,kl->il", "csr", "i1"),
    ],
)
def test_a_sparse_operand_stands_for_its_dense_form(subscripts, form, dtype):
    rng = np.random.default_rng(0)
    dense = [
        (rng.integers(-9, 9, (23, 23)) * (rng.random((23, 23)) < 0.3)).astype(dtype) for _ in subscripts.split(",")
    ]
    found = mdhcc.einsum(subscripts, scipy.sparse.csr_array(dense[0]).asformat(form), *dense[1:])
    assert_array_equal(found, np.einsum(subscripts, *dense), strict=True)


def test_repeated_and_unsorted_entries_add_up_in_a_sparse_result():
    a = scipy.sparse.coo_array(([1.0, 2, 3, 4], ([2, 0, 2, 1], [1, 2, 1, 0])), (3, 3))
    found = mdhcc.Contraction("ij,ij->ij", sparse=True)(a, a.tocsr())
    assert (found.format, found.nnz) == ("csr", 3)
    assert_array_equal(found.toarray(), a.toarray() ** 2)


def test_repeated_entries_add_up_in_their_own_type_and_stay_as_they_are():
    truths = scipy.sparse.coo_array(([True, True], ([0, 0], [1, 1])), (2, 2))
    assert mdhcc.einsum("ij,j", truths, np.ones(2)).tolist() == [1, 0]
    assert truths.nnz == 2


def test_a_sparse_operand_with_too_few_coordinates_is_refused():
    a = scipy.sparse.coo_array(np.eye(2))
    a.data = np.ones(9)
    with pytest.raises(ValueError, match="'operand 0' is damaged"):
        mdhcc.einsum("ij->i", a)


def test_a_repeated_call_returns_what_the_first_did():
    dot, out = mdhcc.Contraction("i,i->i"), np.zeros(2)
    for _ in range(2):
        assert dot(np.ones(2), np.ones(2), out=(out,)) is out
        assert_array_equal(dot(np.ones(2), [2, 3]), [2.0, 3.0], strict=True)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3), (4, 5)], "'operand 1' has 4 elements along axis 0"),
        ("ij", [(2,)], "'operand 0' has 1 dimensions"),
        ("ii", [(2, 1)], "'operand 0' repeats 'i'"),
        ("i,i", [(2,)], "is for 2 operands"),
        ("i->ii", [(2,)], "'i' twice"),
        ("i->j", [(2,)], "'j' but no operand has"),
        ("...i->i", [(2, 2)], "lacks the operands' ellipsis"),
        ("i$", [(2, 2)], "has the term"),
    ],
)
def test_what_numpy_refuses_is_refused(subscripts, shapes, message):
    with pytest.raises(ValueError):
        np.einsum(subscripts, *map(np.ones, shapes))
    with pytest.raises(ValueError, match=message):
        mdhcc.einsum(subscripts, *map(np.ones, shapes))


def test_wrong_types_and_outputs_are_named():
    with pytest.raises(TypeError, match="'operand 0' must be an array of numbers"):
        mdhcc.einsum("i", np.array([None]))
    with pytest.raises(TypeError, match="'operand 0' has a negation pending"):
        mdhcc.einsum("i", SimpleNamespace(is_neg=lambda: True))
    with pytest.raises(TypeError, match="'out' is an array of int64"):
        mdhcc.einsum("i", np.ones(2), out=np.ones(2, int))
    mdhcc.einsum("i", np.ones(2), out=(out := np.ones(2)))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="'out' is read-only"):
        mdhcc.einsum("i", np.ones(2), out=out)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", ["threads", "fork", "spawn"])
def test_workers_run_it_after_their_parent_has(workers):
    square, a = mdhcc.Contraction("ij,jk"), np.random.default_rng(0).random((150, 150))
    square(a, a)
    if workers == "threads":
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(square, [a, a.T] * 8, [a] * 16))[::2]
    else:
        with multiprocessing.get_context(workers).Pool(2) as pool:
            found = pool.starmap_async(square, [(a, a)] * 2).get(120)
    assert_allclose(found, [a @ a] * len(found))
