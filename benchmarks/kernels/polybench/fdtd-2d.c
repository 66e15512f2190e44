/* Yee's scheme for transverse-electric waves, driven along the first row. */
void kernel(int steps, int h, int w, double drive[steps], double Ex[h][w], double Ey[h][w], double Hz[h][w])
{
    int t, i, j;

#pragma scop
    for (t = 0; t < steps; t++) {
        for (j = 0; j < w; j++)
            Ey[0][j] = drive[t];
        for (i = 1; i < h; i++)
            for (j = 0; j < w; j++)
                Ey[i][j] = Ey[i][j] - 0.5 * (Hz[i][j] - Hz[i - 1][j]);
        for (i = 0; i < h; i++)
            for (j = 1; j < w; j++)
                Ex[i][j] = Ex[i][j] - 0.5 * (Hz[i][j] - Hz[i][j - 1]);
        for (i = 0; i < h - 1; i++)
            for (j = 0; j < w - 1; j++)
                Hz[i][j] = Hz[i][j] - 0.7 * (Ex[i][j + 1] - Ex[i][j] + Ey[i + 1][j] - Ey[i][j]);
    }
#pragma endscop
}
