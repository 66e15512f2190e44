/* Lanes picked from whole vectors, in arrays that end with the last element that is read. */
#include "driver.h"

#define KERNEL(name, T, STRIDE) \
    void name(int n, const T *x, T *y) \
    { \
        _Pragma("mdh () schedule(parallel(i); vectorize(i))") for (int i = 0; i < n; ++i) y[i] = x[STRIDE * i]; \
    }
#define CALL(name, T, STRIDE) \
    { \
        ARRAY(T, x, STRIDE * (n - 1) + 1, 100, WHOLE); \
        ARRAY(T, y, n, 100, WHOLE); \
        name(n, x, y); \
        DIGEST(y); \
    }
#define EACH(DO) DO(a, int8_t, 3) DO(b, short, 2) DO(c, float, 2) DO(d, float, 3) DO(e, int, 4) DO(f, double, 4)
EACH(KERNEL)

static void run(const int *sizes)
{
    int n = sizes[0];
    EACH(CALL)
}

static const int runs[][1] = {{1}, {15}, {64}, {333}, {1024}};
MAIN(runs)
