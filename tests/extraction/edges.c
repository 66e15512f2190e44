/* The input lies against a page that cannot be read, first at its start and then at its end. */
#include <stdio.h>
#include <sys/mman.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
enum { PAGE = 1 << 16, LONGEST = 67 };

static void sweep(int n, const unsigned *in, unsigned *out) {
#pragma mdh (,) schedule(vectorize(j); unroll(j:2))
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int left = j == 0 ? n - 1 : j - 1, right = (j + 1) % n, far = MIN(MAX(j - 2, 0), n - 1);
            out[i * n + j] = in[i * n + left] + 3 * in[MIN(i + 1, n - 1) * n + right] + 5 * in[i * n + far];
            out[i * n + j] += 7 * in[(i + n - 1) % n * n + MIN(j + 3, n - 1)];
        }
}

static unsigned window(int n, const unsigned *in, unsigned *out) {
    unsigned total = 0;
#pragma mdh schedule(vectorize(j); unroll(i:2, x:3))
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            unsigned sum = 0;
            for (int y = -1; y <= 1; y++)
                for (int x = -1; x <= 1; x++)
                    sum += (y + 5) * (x + 2) * in[(i + y + n) % n * n + MIN(MAX(j + x, 0), n - 1)];
            out[i * n + j] += sum;
        }
#pragma mdh schedule(vectorize(k); unroll(k:2))
    for (int k = 0; k < n * n; k++)
        total += k == 0 ? 7 : in[k - 1] ^ in[(k + 1) % (n * n)];
    return total;
}

/* The edge is too wide to peel. */
static void shift(int n, int by, const unsigned *in, unsigned *out) {
#pragma mdh schedule(vectorize(j))
    for (int j = 0; j < n; j++)
        out[j] += in[MAX(j - by, 0)] + 3 * in[MIN(j + 9, n - 1)];
}

int main(void) {
    static unsigned out[LONGEST * LONGEST];
    char *pages = mmap(0, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned *first = (unsigned *)(pages + PAGE), *end = (unsigned *)(pages + 2 * PAGE), hash = 0;
    mprotect(first, PAGE, PROT_READ | PROT_WRITE);
    for (unsigned *p = first; p < end; p++)
        *p = hash = hash * 69069 + 1;
    for (int n = 1; n <= LONGEST; n++)
        for (int side = 0; side < 2; side++) {
            const unsigned *in = side ? end - n * n : first;
            sweep(n, in, out);
            hash += window(n, in, out);
            shift(n * n, n, in, out);
            for (int k = 0; k < n * n; k++)
                hash = hash * 31 + out[k];
            printf("%x\n", hash);
        }
    return 0;
}
