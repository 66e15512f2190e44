/* setup: gcc */
#include "driver.h"
typedef double T;

void kernel(T scale, const int32_t in0_key2[31], const double *in0, const double in1[31][5 + 7 - 1], double *out0)
{
#pragma mdh ( , +:s, +:part, +:part ) schedule(vectorize(i); parallel(l); unroll(l:2))
    for (long i = 31 - 1; i > 0; i -= 2) {
        T s = out0[i];
        for (long j = 7 - 1; j > 0; j -= 2) {
            T part = 0;
            for (int k = 0; k <= (int)j; ++k) {
                for (int l = 0; l < 5; ++l) {
                    part = (in0[(j * 5 + l) * 11 + in0_key2[i]] * in1[i][l + j]) + part;
                }
            }
            s = (part) + s;
        }
        out0[i] += s;
    }
}

static void run(const int *sizes)
{
    ARRAY(int32_t, in0_key2, at_least_0(31), 10, NATURAL);
    ARRAY(double, in0, at_least_0(11) * at_least_0(5) * at_least_0(7), 40, WHOLE);
    ARRAY(double, in1, at_least_0(5 + 7 - 1) * at_least_0(31), 40, WHOLE);
    ARRAY(double, out0, at_least_0(31), 40, WHOLE);
    kernel(3, (void *)in0_key2, (void *)in0, (void *)in1, (void *)out0);
    DIGEST(out0);
}

static const int runs[][1] = {{0}, {0}, {0}, {0}};
MAIN(runs)
