/* launch IMAGE KERNEL BLOCKS THREADS SHARED_BYTES FILE: calls the kernel on a copy of the file, and writes the
   result back. Prints the first error code of the driver, or 0. */
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxPushCurrent_v2(void *);
int cuModuleLoadData(void **, void *), cuModuleGetFunction(void **, void *, char *);
int cuMemAlloc_v2(void **, size_t);
int cuMemcpyHtoDAsync_v2(void *, void *, size_t, void *), cuMemcpyDtoHAsync_v2(void *, void *, size_t, void *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);

static char image[1 << 22], data[1 << 22];

static void check(int status)
{
  if (status) {
    printf("%d\n", status);
    exit(0);
  }
}

int main(int count, char **words)
{
  void *context, *module, *kernel, *memory, *parameters[] = {&memory};
  size_t size = fread(data, 1, sizeof data, fopen(words[6], "rb"));
  check(!fread(image, 1, sizeof image, fopen(words[1], "rb")));
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxPushCurrent_v2(context));
  check(cuModuleLoadData(&module, image));
  check(cuModuleGetFunction(&kernel, module, words[2]));
  check(cuMemAlloc_v2(&memory, size));
  check(cuMemcpyHtoDAsync_v2(memory, data, size, 0));
  check(cuLaunchKernel(kernel, atoi(words[3]), 1, 1, atoi(words[4]), 1, 1, atoi(words[5]), 0, parameters, 0));
  check(cuMemcpyDtoHAsync_v2(data, memory, size, 0));
  fwrite(data, 1, size, fopen(words[6], "wb"));
  puts("0");
  return 0;
}
