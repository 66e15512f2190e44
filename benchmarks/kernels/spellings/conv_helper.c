/* A 3x3 convolution on padded images, with a helper function for the dot product of one window. */
static float window(const float *corner, int pitch, const float *weights)
{
    float sum = 0;
    for (int r = 0; r < 3; ++r)
        for (int s = 0; s < 3; ++s)
            sum += corner[r * pitch + s] * weights[r * 3 + s];
    return sum;
}

void kernel(int batch, int outs, int ins, int h, int w, const float *image, const float *filter, float *out)
{
#pragma mdh
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outs; ++k)
            for (int p = 0; p < h; ++p)
                for (int q = 0; q < w; ++q) {
                    float sum = 0;
                    for (int c = 0; c < ins; ++c)
                        sum += window(&image[((n * ins + c) * (h + 2) + p) * (w + 2) + q], w + 2,
                                      &filter[(k * ins + c) * 9]);
                    out[((n * outs + k) * h + p) * w + q] = sum;
                }
}
