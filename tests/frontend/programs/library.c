/* libm, the built-ins, complex numbers, memset and memcpy. */
#include "data.h"
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct { float x; int id; } dense;
typedef struct { char tag; double value; } padded;

static double out[N][12];
static double complex waves[N][6];
static float rows[N][N];
static short shorts[N][N];
static dense pairs[N][3];
static padded gaps[N][2];

int main(void)
{
    fill();
#pragma mdh
    for (int i = 0; i < N; i++) {
        float v = real[i], special = i % 3 ? v : i % 2 ? NAN : -INFINITY;
        double complex z = v + (i - 9) * I;
        out[i][0] = sqrtf(fabsf(v)) + floor(v) + fmaxf(v, 1) + ldexp(v, i % 4) + lround(v) + abs(in[i]);
        out[i][1] = pow(v + 0.1, 2) + powf(v, 2.0f) + pow(2, v);
        out[i][2] = !!isnan(special) + 2 * !!isinf(special) + 4 * !!isfinite(special) + 8 * isgreater(special, 0);
        out[i][3] = __builtin_popcount(in[i]) + __builtin_expect(in[i] > 0, 1) + __builtin_bswap16(in[i]);
        out[i][4] = fmin(HUGE_VAL, v) + !!signbit(v) + __builtin_choose_expr(sizeof v == 4, 1, 2);
        out[i][5] = creal(z) * __imag__ z + cabs(z) + (z == 0) + !z + (double)z;
        __builtin_prefetch(&real[i + 8]);
        waves[i][0] = z * conj(z) + 2 * I;
        waves[i][1] = z / 2 - v * z;
        waves[i][2] = 1 - z;
        waves[i][3] = -z + ~z;
        waves[i][4] = 3 / (z + 100);
        waves[i][5] += (float complex)z;
    }
    SHOW(out), SHOW(waves);
    memset(gaps, 1, sizeof gaps);
#pragma mdh
    for (int i = 0; i < N; i++) {
        unsigned bits;
        size_t bytes = i % 7;
        float scratch[N];
        memset(scratch, 0, sizeof scratch);
        memcpy(scratch + 1, real + i * N, sizeof(float) * (i % 9));
        memcpy(rows[i], scratch, (N - 1) * sizeof *scratch);
        memset(&rows[i][20], 0xff, 2 * sizeof(float));
        memset(shorts[i], 0x181, i * 2);
        memset(shorts[i], in[i], bytes);
        memcpy(&bits, &real[i], sizeof bits);
        dense pair = {real[i], bits};
        memcpy(&pairs[i][0], &pair, sizeof pair);
        memcpy(pairs[i] + 1, pairs[i], sizeof pair);
        *(char *)memset(&pairs[i][2], 0, sizeof pair) = i;
        memset(gaps[i], 0, sizeof(padded));
    }
    SHOW(rows), SHOW(shorts), SHOW(pairs), SHOW(gaps);
    return 0;
}
