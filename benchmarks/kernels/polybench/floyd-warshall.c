/* All-pairs shortest paths, in place. */
void kernel(int n, int length[n][n])
{
    int via, from, to;

#pragma scop
    for (via = 0; via < n; via++)
        for (from = 0; from < n; from++)
            for (to = 0; to < n; to++)
                length[from][to] = length[from][to] < length[from][via] + length[via][to]
                                       ? length[from][to]
                                       : length[from][via] + length[via][to];
#pragma endscop
}
