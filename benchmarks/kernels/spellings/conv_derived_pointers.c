/* A 3x3 convolution on padded images, through a pointer to each plane and row. */
void kernel(int batch, int outs, int ins, int h, int w, const float *image, const float *filter, float *out)
{
    int pitch = w + 2;
#pragma mdh ( , , , , +:sum, +:sum, +:sum )
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outs; ++k) {
            float *result = out + (n * outs + k) * h * w;
            for (int p = 0; p < h; ++p)
                for (int q = 0; q < w; ++q) {
                    float sum = 0;
                    for (int c = 0; c < ins; ++c) {
                        const float *plane = image + (n * ins + c) * (h + 2) * pitch;
                        const float *weights = filter + (k * ins + c) * 9;
                        for (int r = 0; r < 3; ++r) {
                            const float *row = plane + (p + r) * pitch;
                            for (int s = 0; s < 3; ++s)
                                sum += row[q + s] * weights[r * 3 + s];
                        }
                    }
                    result[p * w + q] = sum;
                }
        }
}
