/* Nussinov's RNA folding: pairs[i][j] is the most base pairs that the stretch from i to j can form. */
#define BOND(a, b) ((a) + (b) == 3 ? 1 : 0)
#define LARGER(a, b) ((a) >= (b) ? (a) : (b))

void kernel(int n, char base[n], int pairs[n][n])
{
    int i, j, k;

#pragma scop
    for (i = n - 1; i >= 0; i--)
        for (j = i + 1; j < n; j++) {
            if (j - 1 >= 0)
                pairs[i][j] = LARGER(pairs[i][j], pairs[i][j - 1]);
            if (i + 1 < n)
                pairs[i][j] = LARGER(pairs[i][j], pairs[i + 1][j]);
            if (j - 1 >= 0 && i + 1 < n) {
                if (i < j - 1) /* Neighbours cannot bond. */
                    pairs[i][j] = LARGER(pairs[i][j], pairs[i + 1][j - 1] + BOND(base[i], base[j]));
                else
                    pairs[i][j] = LARGER(pairs[i][j], pairs[i + 1][j - 1]);
            }
            for (k = i + 1; k < j; k++)
                pairs[i][j] = LARGER(pairs[i][j], pairs[i][k] + pairs[k + 1][j]);
        }
#pragma endscop
}
