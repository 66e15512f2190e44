/* A tensor contraction from quantum chemistry: C[a,b,i,j] = sum over c and k of T[a,c,i,k] * V[k,b,c,j].
 *
 * The indices are interleaved, so a matrix library would need the tensors transposed first. The extents are known
 * at compile time here, and mdhcc specialises the code for them. */
#include "sample.h"

enum { VIRTUAL = 40, OCCUPIED = 24 };
static double T[VIRTUAL][VIRTUAL][OCCUPIED][OCCUPIED], V[OCCUPIED][VIRTUAL][VIRTUAL][OCCUPIED];
static double C[VIRTUAL][VIRTUAL][OCCUPIED][OCCUPIED];

void contract(void)
{
#pragma mdh ( , , , , +:C[a][b][i][j], +:C[a][b][i][j] )
    for (int a = 0; a < VIRTUAL; ++a)
        for (int b = 0; b < VIRTUAL; ++b)
            for (int i = 0; i < OCCUPIED; ++i)
                for (int j = 0; j < OCCUPIED; ++j)
                    for (int c = 0; c < VIRTUAL; ++c)
                        for (int k = 0; k < OCCUPIED; ++k)
                            C[a][b][i][j] += T[a][c][i][k] * V[k][b][c][j];
}

int main(void)
{
    FILL(double, T, 100);
    FILL(double, V, 100);
    TIME(contract());
    print_digest(C, sizeof C);
}
