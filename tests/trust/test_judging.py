"""`MDH_VERIFY` and the tuner excuse the same differences."""

import ctypes

import numpy as np

from mdhcc.polyhedral.model.scalars import FLOAT64
from mdhcc.tuning.comparison import Expected
from tests.toolchain import ROOT, need, run

JUDGE = """
#include "base.h"
#include "judging.h"
int any_differs(long count, const double *nearest, const double *upward, const double *found)
{
  struct mdh_watched watched = {"y", 8, 8};
  struct mdh_findings findings = {0};
  int differs = 0;
  for (long n = 0; n < count; ++n)
    mdh_measure(&watched, &findings, nearest[n], upward[n]);
  mdh_end_measures(&findings);
  for (long n = 0; n < count; ++n)
    differs |= mdh_differ(&watched, &findings, (char *)&found[n], (char *)&nearest[n]);
  return differs;
}
"""


def test_on_results_of_many_magnitudes(tmp_path):
    (tmp_path / "judge.c").write_text(JUDGE)
    command = [need("gcc"), "-shared", "-fPIC", f"-I{ROOT}/runtime/include", "judge.c", "-o", "judge.so"]
    run(command, tmp_path).succeeded()
    any_differs, draw, verdicts = ctypes.CDLL(tmp_path / "judge.so").any_differs, np.random.default_rng(0), []
    for _ in range(500):
        nearest = draw.choice([-1, 0, 1], 8) * 10 ** draw.uniform(-12, 12, 8)
        upward = nearest * (1 + 10 ** draw.uniform(-17, -10, 8))
        found = nearest + (np.arange(8) == 0) * 10 ** draw.uniform(-16, 0)
        arrays = (nearest, upward, found)
        verdicts.append(bool(any_differs(ctypes.c_long(8), *(each.ctypes for each in arrays))))
        *expected, ours = (each.view("u1") for each in arrays)
        assert bool(Expected("y", [FLOAT64], *expected).difference(ours)) == verdicts[-1]
    assert 100 < sum(verdicts) < 400
