/* Flow through a channel with obstacles, on a periodic D2Q9 lattice whose cells are structs. */
#include "harness.h"

enum { Q = 9 };

typedef struct {
    float f[Q];
} Cell;

typedef struct {
    int nx, ny;
    float omega, push;
    Cell *cells, *next;
    unsigned char *solid;
} Lattice;

static const int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int opposite[Q] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const float weight[Q] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};

static inline float equilibrium(int q, float density, float ux, float uy)
{
    float along = 3 * (cx[q] * ux + cy[q] * uy);
    return weight[q] * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
}

/* Streams and collides. Returns the sum of the speeds. */
static float step(const Lattice *l)
{
    float speeds = 0;
#pragma mdh
#pragma omp parallel for reduction(+ : speeds)
    for (int y = 0; y < l->ny; y++)
        for (int x = 0; x < l->nx; x++) {
            int north = (y + 1) % l->ny, south = y ? y - 1 : l->ny - 1;
            int east = (x + 1) % l->nx, west = x ? x - 1 : l->nx - 1;
            const Cell *in = l->cells;
            Cell *out = &l->next[y * l->nx + x];
            float f[Q] = {in[y * l->nx + x].f[0],        in[y * l->nx + west].f[1],     in[south * l->nx + x].f[2],
                          in[y * l->nx + east].f[3],     in[north * l->nx + x].f[4],    in[south * l->nx + west].f[5],
                          in[south * l->nx + east].f[6], in[north * l->nx + east].f[7], in[north * l->nx + west].f[8]};
            if (l->solid[y * l->nx + x]) {
                for (int q = 0; q < Q; q++)
                    out->f[q] = f[opposite[q]];
            } else {
                float density = 0, ux = 0, uy = 0;
                for (int q = 0; q < Q; q++)
                    density += f[q], ux += cx[q] * f[q], uy += cy[q] * f[q];
                ux = ux / density + l->push, uy /= density;
                for (int q = 0; q < Q; q++)
                    out->f[q] = f[q] + l->omega * (equilibrium(q, density, ux, uy) - f[q]);
                speeds += sqrtf(ux * ux + uy * uy);
            }
        }
    return speeds;
}

int main(void)
{
    Lattice l = {64 * SCALE, 32 * SCALE, 1.7f, 1e-4f};
    size_t count = (size_t)l.nx * l.ny;
    float speeds = 0;
    l.cells = malloc(count * sizeof(Cell)), l.next = calloc(count, sizeof(Cell)), l.solid = malloc(count);
    for (size_t at = 0; at < count; at++) {
        l.solid[at] = at < (size_t)l.nx || (at % l.nx % 64 < 6 && at / l.nx % 32 < 6);
        for (int q = 0; q < Q; q++)
            l.cells[at].f[q] = weight[q];
    }
    TIMED for (int t = 0; t < 25 * SCALE; t++) {
        Cell *old = l.cells;
        speeds = step(&l);
        l.cells = l.next, l.next = old;
    }
    printf("speeds %.9g\n", speeds);
    SUMMARY("flux", count, l.cells[at].f[1] - l.cells[at].f[3]);
}
