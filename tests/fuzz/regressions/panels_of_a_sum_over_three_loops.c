/* setup: baseline --mdh-exact -ffp-contract=off */
#include "driver.h"
typedef double T;

void kernel(int nj, int nk, int nm, T scale, const double in0[257 + 2][nj + 2][nk + nm - 1 + 2][nj + 2], double *out0)
{
#pragma mdh ( +:out0[(2 * j + 1) * nj + l], , +:out0[(2 * j + 1) * nj + l], , +:out0[(2 * j + 1) * nj + l] )
    for (int i = 2; i < 257; i += 3) {
        for (int j = 0; j < nj; ++j) {
            for (int k = 0; k < nk; ++k) {
                for (int l = j + 1; l < nj; ++l) {
                    for (int m = 1; m + 1 < nm; m++) {
                        out0[(2 * j + 1) * nj + l] = ((in0[i][nj - 1 - j + 1][k + m + 1][l + 1] + in0[i + 1][nj - 1 - j][k + m + 2][l + 1])) + out0[(2 * j + 1) * nj + l];
                    }
                }
            }
        }
    }
}

static void run(const int *sizes)
{
    int nj = sizes[0];
    int nk = sizes[1];
    int nm = sizes[2];
    ARRAY(double, in0, at_least_0(nj + 2) * at_least_0(nk + nm - 1 + 2) * at_least_0(nj + 2) * at_least_0(257 + 2), 30000, FRACTIONS_AND_NANS);
    ARRAY(double, out0, at_least_0(nj) * at_least_0(2 * nj), 30000, FRACTIONS_AND_NANS);
    kernel(nj, nk, nm, 3, (void *)in0, (void *)out0);
    DIGEST(out0);
}

static const int runs[][3] = {{1, 1, 1}, {0, 0, 0}, {3, 2, 4}, {3, 1, 4}, {4, 3, 3}, {5, 3, 1}, {2, 4, 1}, {3, 3, 3}, {1, 2, 4}, {3, 3, 1}, {1, 7, 2}, {3, 6, 9}, {4, 4, 4}, {9, 6, 6}, {7, 5, 7}, {6, 24, 2}, {6, 7, 7}, {34, 1, 2}, {8, 7, 9}, {1, 8, 8}, {8, 3, 12}, {2, 7, 9}, {10, 2, 13}, {0, 3, 3}, {3, 0, 3}, {3, 3, 0}};
MAIN(runs)
