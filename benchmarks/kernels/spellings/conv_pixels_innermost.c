/* A 3x3 convolution on padded images that clears each output plane, then adds one weight's share at a time. */
void kernel(int batch, int outs, int ins, int h, int w, const float image[batch][ins][h + 2][w + 2],
            const float filter[outs][ins][3][3], float out[batch][outs][h][w])
{
#pragma mdh
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outs; ++k) {
            for (int p = 0; p < h; ++p)
                for (int q = 0; q < w; ++q)
                    out[n][k][p][q] = 0;
            for (int c = 0; c < ins; ++c)
                for (int r = 0; r < 3; ++r)
                    for (int s = 0; s < 3; ++s) {
                        float weight = filter[k][c][r][s];
                        for (int p = 0; p < h; ++p)
                            for (int q = 0; q < w; ++q)
                                out[n][k][p][q] += weight * image[n][c][p + r][q + s];
                    }
        }
}
