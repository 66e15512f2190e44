/* Channels that are loaded and stored through shuffles, in arrays that end with the last of them. */
#include "driver.h"

#define IN_LANES _Pragma("mdh () schedule(parallel(i); vectorize(i))") for (int i = 0; i < n; ++i)
#define KERNEL(name, T, COUNT) \
    void name(int n, const T *x, T *y) \
    { \
        IN_LANES { \
            y[COUNT * i + 1] = x[COUNT * i]; \
            if (COUNT > 2) \
                y[COUNT * i + 2] = x[COUNT * i + 1] + x[COUNT * i + COUNT - 1]; \
            y[COUNT * i] = x[COUNT * i + COUNT - 1] - y[COUNT * i]; \
            if (COUNT > 3) \
                y[COUNT * i + 3] = 7; \
        } \
    }
#define CALL(name, T, COUNT) \
    { \
        ARRAY(T, x, COUNT * n, 40, WHOLE); \
        ARRAY(T, y, COUNT * n, 40, WHOLE); \
        name(n, x, y); \
        DIGEST(y); \
    }
#define EACH(DO) DO(a, uint8_t, 3) DO(b, short, 4) DO(c, float, 2) DO(d, double, 3)
EACH(KERNEL)

/* The first store cannot wait for the second, which reads it. */
void read_back(int n, const float *x, float *y)
{
    IN_LANES {
        y[2 * i] = x[i];
        y[2 * i + 1] = y[2 * i] + 1;
    }
}

static void run(const int *sizes)
{
    int n = sizes[0];
    EACH(CALL)
    CALL(read_back, float, 2)
}

static const int runs[][1] = {{1}, {15}, {64}, {333}, {16384}};
MAIN(runs)
