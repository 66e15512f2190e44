/* Lloyd's algorithm. */
#include <float.h>

#include "harness.h"

typedef struct {
    size_t count;
    int features, clusters;
    float *points, *centres, *sums;
    int *members, *sizes;
} Model;

static inline float distance(const float *a, const float *b, int features)
{
    float sum = 0;
    for (int f = 0; f < features; f++)
        sum += (a[f] - b[f]) * (a[f] - b[f]);
    return sum;
}

static int nearest(const Model *m, const float *point)
{
    int best = 0;
    float least = FLT_MAX;
    for (int c = 0; c < m->clusters; c++) {
        float d = distance(point, m->centres + c * m->features, m->features);
        if (d < least)
            least = d, best = c;
    }
    return best;
}

/* Returns how many points have moved. */
static size_t iterate(Model *m)
{
    size_t moved = 0;
    int features = m->features, clusters = m->clusters, *sizes = m->sizes;
    float *sums = m->sums;
    memset(sums, 0, clusters * features * sizeof *sums), memset(sizes, 0, clusters * sizeof *sizes);
#pragma mdh
#pragma omp parallel for reduction(+ : moved)
    for (size_t i = 0; i < m->count; i++) {
        int best = nearest(m, m->points + i * features);
        moved += best != m->members[i];
        m->members[i] = best;
    }
#pragma mdh (+:sizes[m->members[i]]; +:sums[m->members[i] * features + f], )
#pragma omp parallel for reduction(+ : sums[:clusters * features], sizes[:clusters])
    for (size_t i = 0; i < m->count; i++) {
        sizes[m->members[i]]++;
        for (int f = 0; f < features; f++)
            sums[m->members[i] * features + f] += m->points[i * features + f];
    }
#pragma mdh ()
    for (int c = 0; c < clusters; c++)
        if (sizes[c])
            for (int f = 0; f < features; f++)
                m->centres[c * features + f] = sums[c * features + f] / sizes[c];
    return moved;
}

int main(void)
{
    Model m = {12500 * SCALE, 34, 48};
    size_t table = m.clusters * m.features, moved = 0;
    float *truths = random_floats(table, -4, 4);
    m.points = random_floats(m.count * m.features, -1, 1);
    for (size_t i = 0; i < m.count; i++)
        for (int f = 0; f < m.features; f++)
            m.points[i * m.features + f] += truths[i % m.clusters * m.features + f];
    m.centres = memcpy(malloc(table * sizeof(float)), m.points, table * sizeof(float));
    m.sums = random_floats(table, 0, 0), m.sizes = calloc(m.clusters, sizeof(int));
    m.members = calloc(m.count, sizeof(int));
    TIMED for (int round = 0; round < 10; round++)
        moved += iterate(&m);
    printf("moved %zu\n", moved);
    SUMMARY("centres", table, m.centres[at]);
}
