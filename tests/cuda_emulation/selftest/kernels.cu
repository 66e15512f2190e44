// Kernels that are right, and twins with one fault each. NVIDIA's nvcc accepts this file for sm_90a.

template <class T, int N> struct alignas(sizeof(T) * N) vector { T s[N]; };

#define SHARED(pointer) (unsigned)__cvta_generic_to_shared(pointer)

template <bool Barrier> static __device__ __forceinline__ void sum(int *data)
{
  extern __shared__ __align__(16) int partial[];
  int value = data[blockIdx.x % 2 * 64 + threadIdx.x % 64];
  for (int delta = 16; delta; delta /= 2)
    value += __shfl_down_sync(~0u, value, delta);
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = value;
  if (Barrier)
    __syncthreads();
  if (threadIdx.x == 0)
    data[128 + blockIdx.x % 2] = partial[0] + partial[1];
}

extern "C" __global__ void __launch_bounds__(256, 2) sum_with_barrier(int *data) { sum<true>(data); }
extern "C" __global__ void sum_without_barrier(int *data) { sum<false>(data); }

// The copies fill the last of their four words with zero.
template <bool Wait> static __device__ __forceinline__ void copy(int *data)
{
  extern __shared__ __align__(16) int words[];
  for (int n = 0; n < 8; n += 4) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(SHARED(words + n)), "l"(data + n), "r"(12));
    asm volatile("cp.async.commit_group;");
  }
  asm volatile("cp.async.wait_group %0;" :: "n"(Wait ? 0 : 1) : "memory");
  for (int n = 0; n < 8; ++n)
    data[n] = words[n];
}

extern "C" __global__ void copy_with_wait(int *data) { copy<true>(data); }
extern "C" __global__ void copy_without_wait(int *data) { copy<false>(data); }

extern "C" __global__ void read_far(int *data) { data[0] = data[64]; }
extern "C" __global__ void write_after(int *data) { data[10] = 0; }
extern "C" __global__ void write_before(int *data) { data[-1] = 0; }
extern "C" __global__ void misaligned(int *data) { *(vector<int, 4> *)data = *(vector<int, 4> *)(data + 5); }

extern "C" __global__ void write_after_shared(int *)
{
  extern __shared__ __align__(16) int words[];
  words[4] = 0;
}

extern "C" __global__ void divergent_barrier(int *)
{
  if (threadIdx.x < 32)
    __syncthreads();
}

extern "C" __global__ void divergent_shuffle(int *data)
{
  if (threadIdx.x % 2)
    data[0] = __shfl_down_sync(~0u, 1, 1);
}

extern "C" __global__ void convert(float *data)
{
  float value = data[threadIdx.x];
  unsigned short half;
  unsigned tf32;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  asm("cvt.f32.f16 %0, %1;" : "=f"(data[threadIdx.x]) : "h"(half));
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(tf32) : "f"(value));
  data[blockDim.x + threadIdx.x] = fabsf(__uint_as_float(tf32));
}

// A product's data is A, then B, then C. Here A has 16 rows of 32 bytes, and B 16 such columns, or rows if transposed.
template <int Kind, class Sum> static __device__ __forceinline__ void mma(unsigned *data, Sum *c)
{
  extern __shared__ __align__(16) unsigned tiles[];
  unsigned lane = threadIdx.x, row = SHARED(tiles + lane % 16 * 8 + lane / 16 * 4), a[4], b[4];
  for (int n = lane; n < 256; n += 32)
    tiles[n] = data[n];
  __syncthreads();
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(row) : "memory");
  if (Kind == 0)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(b[0]), "=r"(b[2]), "=r"(b[1]), "=r"(b[3]) : "r"(row + 512) : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3]) : "r"(row + 512) : "memory");
  for (int n = 0; n < 2; ++n) {
    Sum *top = c + lane / 4 * 16 + n * 8 + lane % 4 * 2, *low = top + 128;
    if constexpr (Kind == 0)
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(top[0]), "+f"(top[1]), "+f"(low[0]), "+f"(low[1])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[n]), "r"(b[n + 2]));
    else if constexpr (Kind == 1)
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(top[0]), "+f"(top[1]), "+f"(low[0]), "+f"(low[1])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[n]), "r"(b[n + 2]));
    else
      asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+r"(top[0]), "+r"(top[1]), "+r"(low[0]), "+r"(low[1])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[n]), "r"(b[n + 2]));
  }
}

extern "C" __global__ void mma_f16_transposed(unsigned *data) { mma<0>(data, (float *)data + 256); }
extern "C" __global__ void mma_tf32(unsigned *data) { mma<1>(data, (float *)data + 256); }
extern "C" __global__ void mma_s8_u8(unsigned *data) { mma<2>(data, (int *)data + 256); }

// A has 64 rows of 128 bytes, and B 8 such columns. If transposed, A has 64 such columns instead.
template <int Kind, class Sum> static __device__ __forceinline__ void wgmma(vector<int, 4> *data, Sum *c, bool wait)
{
  extern __shared__ __align__(1024) char local[];
  for (int n = threadIdx.x; n < 72 * 8; n += 128)
    ((vector<int, 4> *)local)[n ^ (n / 8 % 8)] = data[n];
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  Sum *top = c + (threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * 8 + threadIdx.x % 4 * 2;
  Sum d[] = {top[0], top[1], top[64], top[65]};
  unsigned long a = 1ul << 62 | 64ul << 32 | 1ul << 16 | SHARED(local) / 16, b = a + 8192 / 16;
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  for (int k = 0; k < 4; ++k)
    if constexpr (Kind == 0)
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 1, 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a + k * 128), "l"(b + k * 2));
    else
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.u8 {%0, %1, %2, %3}, %4, %5, 1;"
                   : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "l"(a + k * 2), "l"(b + k * 2));
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  if (!wait)
    local[8192] += 1;
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  top[0] = d[0], top[1] = d[1], top[64] = d[2], top[65] = d[3];
}

extern "C" __global__ void wgmma_bf16_transposed(vector<int, 4> *data) { wgmma<0>(data, (float *)(data + 576), true); }
extern "C" __global__ void wgmma_s8_u8(vector<int, 4> *data) { wgmma<1>(data, (int *)(data + 576), true); }
extern "C" __global__ void wgmma_overwritten(vector<int, 4> *data) { wgmma<1>(data, (int *)(data + 576), false); }
