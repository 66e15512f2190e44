/* Levels in an undirected graph. In each round, a vertex that is not yet reached looks for a neighbour that just was. */
#include "harness.h"

typedef struct {
    size_t vertices;
    uint32_t *starts, *neighbours;
} Graph;

static int search(const Graph *g, uint32_t root, int *levels, uint8_t *frontier, uint8_t *next)
{
    int level = 0;
    size_t reached;
#pragma mdh
#pragma omp parallel for
    for (size_t v = 0; v < g->vertices; v++)
        levels[v] = v == root ? 0 : -1, frontier[v] = v == root;
    do {
        reached = 0, level++;
#pragma mdh (+:reached)
#pragma omp parallel for reduction(+ : reached) schedule(dynamic, 4096)
        for (size_t v = 0; v < g->vertices; v++) {
            next[v] = 0;
            if (levels[v] < 0)
                for (uint32_t e = g->starts[v]; e < g->starts[v + 1]; e++)
                    if (frontier[g->neighbours[e]]) {
                        levels[v] = level, next[v] = 1, reached++;
                        break;
                    }
        }
        uint8_t *old = frontier;
        frontier = next, next = old;
    } while (reached);
    return level;
}

static Graph random_graph(size_t vertices, size_t edges)
{
    Graph g = {vertices, calloc(vertices + 2, sizeof(uint32_t)), malloc(2 * edges * sizeof(uint32_t))};
    uint32_t *ends = malloc(2 * edges * sizeof *ends);
    for (size_t e = 0; e < 2 * edges; e++)
        g.starts[2 + (ends[e] = random_bits() % vertices)]++;
    for (size_t v = 0; v < vertices; v++)
        g.starts[v + 2] += g.starts[v + 1];
    for (size_t e = 0; e < 2 * edges; e++)
        g.neighbours[g.starts[ends[e] + 1]++] = ends[e ^ 1];
    free(ends);
    return g;
}

int main(void)
{
    Graph g = random_graph(65536 * SCALE, 4 * 65536 * SCALE);
    int *levels = calloc(g.vertices, sizeof *levels), rounds = 0;
    uint8_t *frontier = calloc(g.vertices, 1), *next = calloc(g.vertices, 1);
    TIMED for (uint32_t root = 0; root < 4; root++)
        rounds += search(&g, root, levels, frontier, next);
    printf("rounds %d\n", rounds);
    SUMMARY("levels", g.vertices, levels[at]);
}
