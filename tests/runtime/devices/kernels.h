/* As OpenCL C and as CUDA. `walk` stores in + 1 to out, at each point of three strided loops. */

#ifdef __OPENCL_VERSION__
#define __global__ __kernel
#define ARRAY(name) __global char *name##_buffer, long name##_shift
#define AT(name, at) ((__global int *)(name##_buffer + name##_shift))[at]
#define ITEM ((long)(first_group + get_group_id(0)) * 16 + get_local_id(0))
#else
#define ARRAY(name) int *name
#define AT(name, at) name[at]
#define ITEM ((long)(first_group + blockIdx.x) * 16 + threadIdx.x)
#endif

/* An item takes one row. */
__global__ void walk(unsigned first_group, ARRAY(out), ARRAY(in), long n0, long n1, long n2, long s0, long s1, long s2)
{
  long row = ITEM / n1 * s0 + ITEM % n1 * s1;
  for (long k = 0; ITEM < n0 * n1 && k < n2; ++k)
    AT(out, row + k * s2) = AT(in, row + k * s2) + 1;
}
