/* The matricised tensor times Khatri-Rao product, which is the costly step of a tensor's CP decomposition.
 *
 * The tensor arrives as a list of coordinates, in any order. One assignment turns that into compressed sparse fibres,
 * over which the product then runs. Any other compiler ignores the clauses, and runs the dense loops. */
#include <stdlib.h>

#include "sample.h"

enum { I = 200, J = 160, K = 180, RANK = 32, ENTRIES = 200000 };

static float listed[I][J][K], T[I][J][K];
static float A[I][RANK], B[J][RANK], C[K][RANK];

struct {
    int i[ENTRIES], j[ENTRIES], k[ENTRIES];
    float value[ENTRIES];
} list;

struct {
    int slices, *i, *fibres, *j, *entries, *k;
    float *value;
} tree;
#define TREE csf(tree.slices, tree.i, tree.fibres, tree.j, tree.entries, tree.k, tree.value)

static void convert(void)
{
#pragma mdh sparse(listed: coo(ENTRIES, list.i, list.j, list.k, list.value), T: new TREE)
    for (int i = 0; i < I; ++i)
        for (int j = 0; j < J; ++j)
            for (int k = 0; k < K; ++k)
                T[i][j][k] = listed[i][j][k];
}

static void mttkrp(void)
{
#pragma mdh sparse(T: TREE)
    for (int i = 0; i < I; ++i)
        for (int j = 0; j < J; ++j)
            for (int k = 0; k < K; ++k)
                for (int r = 0; r < RANK; ++r)
                    A[i][r] += T[i][j][k] * B[j][r] * C[k][r];
}

int main(void)
{
    for (int at = 0; at < ENTRIES; ++at) {
        list.i[at] = draw(I), list.j[at] = draw(J), list.k[at] = draw(K), list.value[at] = (float)(1 + draw(4));
        listed[list.i[at]][list.j[at]][list.k[at]] += list.value[at];
    }
    FILL(float, B, 5);
    FILL(float, C, 5);
    convert();
    TIME(mttkrp());
    print_digest(A, sizeof A);
    free(tree.i), free(tree.fibres), free(tree.j), free(tree.entries), free(tree.k), free(tree.value);
}
