// CUDA's keywords and built-in functions, included ahead of every translated source.
#pragma once
#include "instructions.h"

namespace emulation {

template <class T> T load(const void *place)
{
  T value;
  __builtin_memcpy((void *)&value, place, sizeof value);
  return value;
}

template <unsigned long... N> struct Positions {};

template <class... Parameters, unsigned long... N>
void call(void (*kernel)(Parameters...), void **values, Positions<N...>)
{
  kernel(load<Parameters>(values[N])...);
}

template <class... Parameters> void call(void (*kernel)(Parameters...), void **values)
{
  call(kernel, values, Positions<__integer_pack(sizeof...(Parameters))...>());
}

template <class... Parameters> constexpr unsigned SIZES[] = {sizeof(Parameters)..., 0};
template <class... Parameters> constexpr const unsigned *sizes(void (*)(Parameters...)) { return SIZES<Parameters...>; }

template <class T> T shuffle_any(int line, unsigned mask, T value, unsigned source, unsigned width = 32)
{
  unsigned long word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  word = shuffle(line, mask, word, threadIdx.x % 32 / width * width + source % width);
  return load<T>(&word);
}

template <class T> T shuffle_down(int line, unsigned mask, T value, unsigned delta, unsigned width = 32)
{
  unsigned own = threadIdx.x % width;
  return shuffle_any(line, mask, value, own + delta < width ? own + delta : own, width);
}

} // namespace emulation

extern "C" bool emulation_runs_on(int capability)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  return capability == 90;
#else
  return capability >= __CUDA_ARCH__ / 10;
#endif
}

#define EMULATION_KERNEL(name, bound)                            \
  extern "C" const emulation::Kernel emulation_kernel_##name = { \
      #name, bound, emulation::sizes(name), [](void **values) { emulation::call(name, values); }};
// An operand of the wrong size does not compile.
#define EMULATION_OUTPUT(type, place) ((void)sizeof(char[sizeof place == sizeof(type) ? 1 : -1]), &place)

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

using emulation::blockDim, emulation::blockIdx, emulation::gridDim, emulation::threadIdx;

#define __syncthreads() emulation::barrier(__LINE__)
#define __syncwarp() (void)emulation::shuffle(__LINE__, ~0u, 0, 0)
#define __shfl_sync(mask, ...) emulation::shuffle_any(__LINE__, mask, __VA_ARGS__)
#define __shfl_down_sync(mask, ...) emulation::shuffle_down(__LINE__, mask, __VA_ARGS__)

inline unsigned long __cvta_generic_to_shared(const void *pointer) { return emulation::shared_address(pointer); }
inline void __threadfence() {}
template <class T> T __ldg(const T *place) { return *place; }

// Threads take turns only at barriers and warp instructions, so any update is atomic.
template <class T> T atomicExch(T *place, T value)
{
  T old = *place;
  *place = value;
  return old;
}
template <class T> T atomicCAS(T *place, T guess, T value) { return atomicExch(place, *place == guess ? value : *place); }
template <class T, class U> T atomicAdd(T *place, U value) { return atomicExch<T>(place, *place + (T)value); }
template <class T> T atomicAnd(T *place, T value) { return atomicExch(place, *place & value); }
template <class T> T atomicOr(T *place, T value) { return atomicExch(place, *place | value); }
template <class T> T atomicXor(T *place, T value) { return atomicExch(place, *place ^ value); }
template <class T> T atomicMin(T *place, T value) { return atomicExch(place, value < *place ? value : *place); }
template <class T> T atomicMax(T *place, T value) { return atomicExch(place, value > *place ? value : *place); }
// As in the hardware's global memory, denormal operands and results become zero.
inline float atomicAdd(float *place, float value)
{
  auto flushed = [](float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? x * 0 : x; };
  return atomicExch(place, flushed(flushed(*place) + flushed(value)));
}

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
  unsigned long bytes = (unsigned long)high << 32 | low;
  unsigned result = 0;
  for (int n = 0; n < 4; ++n)
    result |= (bytes >> 8 * (selector >> 4 * n & 7) & 255) << 8 * n;
  return result;
}

template <class T> auto abs(T x) { return x <= 0 ? 0 - x : +x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }
template <class T, class U> auto min(T x, U y) { return y < x || x != x ? y : x; }
template <class T, class U> auto max(T x, U y) { return y > x || x != x ? y : x; }
template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }

// As in CUDA, the name without a suffix is overloaded for `float`.
#define MATH(name)                                                                 \
  template <class... T> auto name##f(T... x) { return __builtin_##name##f(x...); } \
  template <class... T> auto name(T... x)                                          \
  {                                                                                \
    if constexpr ((__is_same(T, float) && ...))                                    \
      return __builtin_##name##f(x...);                                            \
    else                                                                           \
      return __builtin_##name(x...);                                               \
  }
MATH(acos) MATH(acosh) MATH(asin) MATH(asinh) MATH(atan) MATH(atan2) MATH(atanh) MATH(cbrt) MATH(ceil) MATH(copysign)
MATH(cos) MATH(cosh) MATH(erf) MATH(erfc) MATH(exp) MATH(exp10) MATH(exp2) MATH(expm1) MATH(fabs) MATH(fdim) MATH(floor)
MATH(fma) MATH(fmax) MATH(fmin) MATH(fmod) MATH(hypot) MATH(ilogb) MATH(ldexp) MATH(lgamma) MATH(llrint) MATH(llround)
MATH(log) MATH(log10) MATH(log1p) MATH(log2) MATH(logb) MATH(lrint) MATH(lround) MATH(nearbyint) MATH(nextafter)
MATH(pow) MATH(remainder) MATH(rint) MATH(round) MATH(scalbln) MATH(scalbn) MATH(sin) MATH(sinh) MATH(sqrt) MATH(tan)
MATH(tanh) MATH(tgamma) MATH(trunc)
#undef MATH
