/* setup: streamed */
#include "driver.h"
typedef double T;
static T last_set(T a, T b) { return b != 0 ? b : a; }

void kernel(int ni, int nj, int nk, int nl, T scale, const uint8_t in0[nj][nl][ni], const double in1[ni][nj][nk][nl], const double *in2, double out0[nk][nl])
{
#pragma mdh
    for (long i = 0; i < ni; ++i) {
        for (long j = 0; j < nj; ++j) {
            for (long k = 0; k < nk; ++k) {
                for (long l = 0; l < nl; ++l) {
                    out0[k][l] = last_set(out0[k][l], in0[j][nl - 1 - l][i] - in1[i][j][k][l] + in2[l * ni + i]);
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
    ARRAY(uint8_t, in0, at_least_0(ni) * at_least_0(nl) * at_least_0(nj), 40, WHOLE);
    ARRAY(double, in1, at_least_0(nl) * at_least_0(nk) * at_least_0(nj) * at_least_0(ni), 40, WHOLE);
    ARRAY(double, in2, at_least_0(ni) * at_least_0(nl), 40, WHOLE);
    ARRAY(double, out0, at_least_0(nl) * at_least_0(nk), 40, WHOLE);
    kernel(ni, nj, nk, nl, 3, (void *)in0, (void *)in1, (void *)in2, (void *)out0);
    DIGEST(out0);
}

static const int runs[][4] = {{554, 814, 2, 1}};
MAIN(runs)
