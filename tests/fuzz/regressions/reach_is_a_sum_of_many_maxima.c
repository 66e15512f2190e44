/* setup: opencl-gpu --mdh-exact -ffp-contract=off */
#include "driver.h"
typedef float T;

void kernel(int ni, int nj, int nk, int nl, int nm, int np, T scale, const float in0[ni][nj][nk][nl], const float *in1, int in1_stride0, int in1_stride1, int in1_stride2, const float *in2, int in2_stride0, int in2_stride1, const float in3[3][ni][nk + nj - 1][2 * np - 1], const float in4[(nk + 1) / 2][nj][3 * nl - 1][2 * nm - 1][ni], float out0[ni][nl][nj][nk], float out1[ni][nj][2 * nk][nl])
{
#pragma mdh ( , , , , max:out0[i][l][nj - 1 - j][k]; +:out1[i][j][2 * k + 1][l], max:out0[i][l][nj - 1 - j][k]; +:out1[i][j][2 * k + 1][l] )
    for (int i = 0; i < ni; ++i) {
        for (int j = nj - 1; j >= 0; --j) {
            for (int k = 0; k < nk; ++k) {
                for (int l = 0; l < nl; ++l) {
                    for (int m = 0; m < nm; ++m) {
                        for (long p = np - 1; p > 0; p -= 2) {
                            if ((i + p >= 1 && i + p - 1 < ni) && (in4[k / 2][j][3 * l + 1][2 * m][i] <= 0)) {
                                out0[i][l][nj - 1 - j][k] = fmaxf(out0[i][l][nj - 1 - j][k], (in0[i + p - 1][j][k][l] * in1[(i / 2) * in1_stride0 + j * in1_stride1 + k * in1_stride2 + m]));
                                out1[i][j][2 * k + 1][l] = (in2[(nk - 1 - k) * in2_stride0 + m * in2_stride1 + p] * in3[m % 3][i][k + j][2 * p]) + out1[i][j][2 * k + 1][l];
                            }
                        }
                    }
                }
            }
        }
    }
}

static void run(const int *sizes)
{
    int ni = sizes[0];
    int nj = sizes[1];
    int nk = sizes[2];
    int nl = sizes[3];
    int nm = sizes[4];
    int np = sizes[5];
    ARRAY(float, in0, at_least_0(nl) * at_least_0(nk) * at_least_0(nj) * at_least_0(ni), 3, FRACTIONS);
    int in1_stride2 = at_least_0(nm) + gap();
    int in1_stride1 = in1_stride2 * at_least_0(nk) + gap();
    int in1_stride0 = in1_stride1 * at_least_0(nj) + gap();
    ARRAY(float, in1, in1_stride0 * at_least_0((ni + 1) / 2), 3, FRACTIONS);
    int in2_stride1 = at_least_0(np) + gap();
    int in2_stride0 = in2_stride1 * at_least_0(nm) + gap();
    ARRAY(float, in2, in2_stride0 * at_least_0(nk), 3, FRACTIONS);
    ARRAY(float, in3, at_least_0(2 * np - 1) * at_least_0(nk + nj - 1) * at_least_0(ni) * at_least_0(3), 3, FRACTIONS);
    ARRAY(float, in4, at_least_0(ni) * at_least_0(2 * nm - 1) * at_least_0(3 * nl - 1) * at_least_0(nj) * at_least_0((nk + 1) / 2), 3, FRACTIONS);
    ARRAY(float, out0, at_least_0(nk) * at_least_0(nj) * at_least_0(nl) * at_least_0(ni), 3, FRACTIONS);
    ARRAY(float, out1, at_least_0(nl) * at_least_0(2 * nk) * at_least_0(nj) * at_least_0(ni), 3, FRACTIONS);
    kernel(ni, nj, nk, nl, nm, np, 3, (void *)in0, (void *)in1, in1_stride0, in1_stride1, in1_stride2, (void *)in2, in2_stride0, in2_stride1, (void *)in3, (void *)in4, (void *)out0, (void *)out1);
    DIGEST(out0);
    DIGEST(out1);
}

static const int runs[][6] = {{1, 1, 1, 1, 1, 1}, {0, 0, 0, 0, 0, 0}, {2, 3, 3, 3, 2, 1}, {2, 3, 3, 3, 2, 3}, {4, 4, 4, 3, 2, 4}, {2, 3, 3, 3, 3, 1}, {4, 4, 3, 4, 1, 4}, {4, 6, 4, 3, 1, 2}, {3, 5, 3, 6, 3, 5}, {5, 5, 4, 4, 3, 4}, {32, 36, 2, 1, 1, 1}, {3, 3, 10, 23, 1, 15}, {10, 5, 11, 3, 16, 3}, {1, 22, 5, 29, 2, 3}, {16, 23, 3, 52, 2, 3}, {2, 8, 5, 17, 14, 11}, {8, 20, 6, 2, 16, 13}, {2, 97, 2, 1, 15, 90}, {23, 3, 2, 17, 16, 16}, {2, 10, 2, 48, 32, 29}, {34, 16, 6, 7, 2, 38}, {5, 20, 21, 22, 16, 2}, {36, 9, 43, 5, 15, 2}, {22, 22, 2, 31, 4, 31}, {0, 5, 3, 6, 3, 5}, {3, 0, 3, 6, 3, 5}, {3, 5, 0, 6, 3, 5}, {3, 5, 3, 0, 3, 5}, {3, 5, 3, 6, 0, 5}, {3, 5, 3, 6, 3, 0}};
MAIN(runs)
