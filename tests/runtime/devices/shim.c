/* Preloaded in front of OpenCL. It prints the calls below, and fails the one that FAIL names, as in
   FAIL="clCreateBuffer 2". With HIDE=0x1032, that property of the device reads as 0. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i
#define FORWARD(name) ((long (*)(PARAMETERS))dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i)

static int fails(const char *name, int count)
{
  char call[64];
  printf("%s\n", name);
  snprintf(call, sizeof call, "%s %d", name, count);
  return getenv("FAIL") && !strcmp(getenv("FAIL"), call);
}

#define WRAP(name, failure) \
  long name(PARAMETERS) \
  { \
    static int count; \
    return fails(#name, ++count) ? failure : FORWARD(name); \
  }

WRAP(clCreateContext, (*(int *)f = -5, 0))
WRAP(clReleaseContext, -5)
WRAP(clCreateProgramWithSource, (*(int *)e = -5, 0))
WRAP(clBuildProgram, -11)
WRAP(clCreateBuffer, 0)
WRAP(clReleaseMemObject, -5)
WRAP(clEnqueueWriteBuffer, -4)
WRAP(clEnqueueReadBuffer, -5)
WRAP(clEnqueueNDRangeKernel, -5)
WRAP(clWaitForEvents, -14)

long clGetDeviceInfo(PARAMETERS)
{
  if (!getenv("HIDE") || strtol(getenv("HIDE"), 0, 0) != (int)b)
    return FORWARD(clGetDeviceInfo);
  memset((void *)d, 0, c);
  return 0;
}
