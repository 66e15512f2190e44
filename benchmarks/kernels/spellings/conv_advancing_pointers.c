/* A 3x3 convolution on padded images, with pointers that walk the filter and the output. */
void kernel(int batch, int outs, int ins, int h, int w, const float *image, const float *filter, float *out)
{
#pragma mdh ( , , , , +:sum, +:sum, +:sum )
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outs; ++k)
            for (int p = 0; p < h; ++p)
                for (int q = 0; q < w; ++q) {
                    const float *weight = filter + k * ins * 9;
                    float sum = 0;
                    for (int c = 0; c < ins; ++c)
                        for (int r = 0; r < 3; ++r) {
                            const float *pixel = image + ((n * ins + c) * (h + 2) + p + r) * (w + 2) + q;
                            for (int s = 0; s < 3; ++s)
                                sum += *pixel++ * *weight++;
                        }
                    *out++ = sum;
                }
}
