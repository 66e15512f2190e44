/* Prints the best rates that all threads reach: float operations a second, and bytes a second in reading argv[1] bytes. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef float Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
enum { LANES = sizeof(Vector) / sizeof(float), CHAINS = 12, STEPS = 1 << 18, STREAMS = 4 };

static const Vector *data;
static size_t stream_length;
static volatile float factor = 0.5f, sink;

static double multiply_and_add(void)
{
#pragma omp parallel
    {
        Vector chain[CHAINS], by = factor + (Vector){0};
        for (int c = 0; c < CHAINS; ++c)
            chain[c] = by + factor;
        for (int step = 0; step < STEPS; ++step)
            for (int c = 0; c < CHAINS; ++c)
                chain[c] = chain[c] * by + by;
        for (int c = 0; c < CHAINS; ++c)
            for (int lane = 0; lane < LANES; ++lane)
                sink = chain[c][lane];
    }
    return 2.0 * LANES * CHAINS * STEPS * omp_get_max_threads();
}

static double read_all(void)
{
    size_t passes = 1 + STEPS / STREAMS / stream_length;
#pragma omp parallel
    {
        const Vector *share = data + omp_get_thread_num() * STREAMS * stream_length;
        Vector sum[STREAMS] = {{0}};
        for (size_t pass = 0; pass < passes; ++pass)
            for (size_t i = 0; i < stream_length; ++i)
                for (int s = 0; s < STREAMS; ++s)
                    sum[s] += share[s * stream_length + i];
        for (int s = 0; s < STREAMS; ++s)
            for (int lane = 0; lane < LANES; ++lane)
                sink = sum[s][lane];
    }
    return (double)passes * sizeof(Vector) * STREAMS * stream_length * omp_get_max_threads();
}

static double best_rate(double (*work)(void))
{
    double best = 0;
    for (double deadline = omp_get_wtime() + 0.2, start; (start = omp_get_wtime()) < deadline;) {
        double amount = work(), rate = amount / (omp_get_wtime() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

int main(int argc, char **argv)
{
    size_t row = sizeof(Vector) * STREAMS * omp_get_max_threads();
    stream_length = strtoull(argv[argc - 1], 0, 10) / row | 1;
    data = memset(aligned_alloc(sizeof(Vector), row * stream_length), 0x3c, row * stream_length);
    printf("%g %g\n", best_rate(multiply_and_add), best_rate(read_all));
}
