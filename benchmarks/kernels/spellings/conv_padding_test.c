/* A 3x3 convolution on images with no padding: the body leaves out what lies past the edge. */
void kernel(int batch, int outs, int ins, int h, int w, const float *image, const float *filter, float *out)
{
#pragma mdh ( , , , , +:sum, +:sum, +:sum )
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outs; ++k)
            for (int p = 0; p < h; ++p)
                for (int q = 0; q < w; ++q) {
                    float sum = 0;
                    for (int c = 0; c < ins; ++c)
                        for (int r = 0; r < 3; ++r)
                            for (int s = 0; s < 3; ++s) {
                                int y = p + r - 1, x = q + s - 1;
                                if (y >= 0 && y < h && x >= 0 && x < w)
                                    sum += image[((n * ins + c) * h + y) * w + x]
                                         * filter[((k * ins + c) * 3 + r) * 3 + s];
                            }
                    out[((n * outs + k) * h + p) * w + q] = sum;
                }
}
