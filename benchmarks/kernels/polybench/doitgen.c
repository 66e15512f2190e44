/* Multiplies every row of the tensor T by the matrix M in place, through one buffer that all rows share. */
void kernel(int planes, int rows, int n, double M[n][n], double T[planes][rows][n], double buffer[n])
{
    int z, y, x, k;

#pragma scop
    for (z = 0; z < planes; z++)
        for (y = 0; y < rows; y++) {
            for (x = 0; x < n; x++) {
                buffer[x] = 0.0;
                for (k = 0; k < n; k++)
                    buffer[x] += T[z][y][k] * M[k][x];
            }
            for (x = 0; x < n; x++)
                T[z][y][x] = buffer[x];
        }
#pragma endscop
}
