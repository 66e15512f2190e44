/* Replaces each interior pixel by the sum of its 3x3 neighbourhood. */
void blur(int h, int w, const float *image, float *out);
