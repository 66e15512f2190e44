/* A whole program around pipelines/harris.c, from stdin to stdout. It prints its peak resident memory on stderr.
 *
 * It never touches the intermediates itself, so they take up memory only if the kernel does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kernel(int h, int w, const void *in, void *out, void *gx, void *gy, void *xx, void *yy, void *xy, void *sxx,
            void *syy, void *sxy, void *det, void *trace);

static void *plane(size_t side)
{
    void *memory = malloc(side * side * sizeof(float));
    if (!memory)
        abort();
    return memory;
}

int main(int argc, char **argv)
{
    size_t n = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    float *in = plane(n + 4), *out = plane(n);
    if (!n || fread(in, sizeof(float[n + 4]), n + 4, stdin) < n + 4)
        return 1;
    kernel(n, n, in, out, plane(n + 2), plane(n + 2), plane(n + 2), plane(n + 2), plane(n + 2), plane(n), plane(n),
           plane(n), plane(n), plane(n));
    fwrite(out, sizeof(float[n]), n, stdout);

    /* Not getrusage, which would count the peak of the process that started this one. */
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, "VmHWM:", 6))
            fputs(line, stderr);
}
