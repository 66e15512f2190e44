/* Inputs that lie just on either side of what generated code assumes. */
#include "driver.h"

/* With `out == in`, the load may not move past the store, and no element may be computed twice. */
static void twins(int n, const uint8_t *in, uint8_t *out, uint8_t *old)
{
#pragma mdh
    for (int i = 0; i < n; ++i) {
        uint8_t before = in[i];
        out[i] = 7;
        old[i] = before;
    }
#pragma mdh
    for (int i = 0; i < n; ++i)
        out[i] = in[i] * 3 + 1;
}

/* With `filled == n`, the last row that is read still holds what it held before. */
static void one_short(int n, int filled, uint32_t (*in)[64], uint32_t (*between)[64], uint32_t (*out)[64])
{
#pragma mdh temp(between)
    {
        for (int i = 0; i < filled; ++i)
            for (int j = 0; j < 64; ++j)
                between[i][j] = in[i][j] * 3;
        for (int i = 0; i < n; ++i)
            for (int j = 0; j < 64; ++j)
                out[i][j] = between[i][j] + between[i + 1][j];
    }
}

/* The last copies of the body may not repeat an iteration that adds to memory. */
static void ragged(int n, const uint8_t *lengths, uint32_t *out)
{
#pragma mdh schedule(order(i); unroll(i:3); bare())
    for (int i = 0; i < n; ++i)
        for (int k = 0; k < lengths[i] % 5; ++k)
            out[i] = out[i] * 3 + k;
}

/* A remainder has the sign of its dividend, in narrow lanes too. */
static void remainders(int n, const int8_t *in, int16_t *out)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        out[i] = in[i] % 7 * 30 / 4;
}

static void run(const int *sizes)
{
    int n = sizes[0];
    ARRAY(uint8_t, bytes, n, 255, WHOLE);
    ARRAY(uint8_t, old, n, 255, WHOLE);
    ARRAY(uint32_t, totals, n, 1000, WHOLE);
    ARRAY(int16_t, quotients, n, 0, WHOLE);
    ragged(n, bytes, totals), remainders(n, (void *)bytes, quotients);
    DIGEST(totals);
    DIGEST(quotients);
    twins(n, bytes, bytes, old);
    DIGEST(bytes);
    DIGEST(old);
    for (int filled = n; filled <= n + 1; ++filled) {
        ARRAY(uint32_t, in, 64 * (n + 1), 1000, WHOLE);
        ARRAY(uint32_t, between, 64 * (n + 1), 1000, WHOLE);
        ARRAY(uint32_t, out, 64 * n, 1000, WHOLE);
        one_short(n, filled, (void *)in, (void *)between, (void *)out);
        DIGEST(out);
    }
}

static const int runs[][1] = {{1}, {77}, {5003}};
MAIN(runs)
