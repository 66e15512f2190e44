/* What all generated code needs: the attributes of its functions, and its types. */

#ifdef __clang__
#define MDH_ATTRIBUTES __unused__, __no_profile_instrument_function__, __min_vector_width__(512), \
    __no_sanitize__("pointer-overflow", "function", "unsigned-integer-overflow", "unsigned-shift-base", \
                    "implicit-conversion", "float-divide-by-zero")
#define MDH_RARE_ATTRIBUTES MDH_ATTRIBUTES
#else
/* The user's -O level and floating-point flags end here. */
#define MDH_SEMANTICS "no-fast-math", "no-math-errno", "fp-contract=off", "no-single-precision-constant"
/* gcc 12 can rewrite an address as an offset from null, and then drop a call that seems to store to null. */
#define MDH_WORKAROUNDS "no-delete-null-pointer-checks"
/* Loops that gain from vectors have them already. */
#define MDH_IDLE_PASSES "no-tree-vectorize", "no-tree-loop-distribute-patterns"
#define MDH_AT_LEVEL(level) __unused__, __no_profile_instrument_function__, \
    __no_sanitize__("pointer-overflow", "float-divide-by-zero"), __optimize__(level, MDH_SEMANTICS, MDH_WORKAROUNDS, MDH_IDLE_PASSES)
#define MDH_ATTRIBUTES MDH_AT_LEVEL("O2")
/* To optimise what runs only under MDH_VERIFY and its like would take as long as a small kernel does. */
#define MDH_RARE_ATTRIBUTES MDH_AT_LEVEL("O0")
#endif
#define MDH_APART static __attribute__((MDH_ATTRIBUTES, __noinline__))
#define MDH_RARE static __attribute__((MDH_RARE_ATTRIBUTES, __noinline__, __cold__))
#define MDH_INLINE static __inline__ __attribute__((MDH_ATTRIBUTES, __always_inline__))
/* This one has the options of the user's code, so that it can become a part of it. */
#define MDH_WITHIN_CALLER static __inline__ __attribute__((__unused__, __no_profile_instrument_function__))

/* People link `cc -shared` without -fPIC, which a program's own model rules out. clang keeps to that one anyway. */
#ifdef __PIE__
#define MDH_PER_THREAD static __thread __attribute__((__tls_model__("initial-exec")))
#else
#define MDH_PER_THREAD static __thread
#endif

/* A type that ends in _at lies in the user's memory: at any alignment, and whatever it was declared as. */
#define MDH_SCALAR(tag, type) typedef type mdh_##tag##_at __attribute__((__aligned__(1), __may_alias__));
#define MDH_VECTOR(tag, type, lanes) \
  typedef type mdh_##tag##x##lanes __attribute__((__vector_size__(lanes * sizeof(type)))); \
  MDH_SCALAR(tag##x##lanes, mdh_##tag##x##lanes)
#define MDH_TYPES(tag, type, few, more, most) \
  MDH_SCALAR(tag, type) MDH_VECTOR(tag, type, few) MDH_VECTOR(tag, type, more) MDH_VECTOR(tag, type, most)

MDH_TYPES(char, char, 16, 32, 64)
MDH_TYPES(i8, signed char, 16, 32, 64)
MDH_TYPES(u8, unsigned char, 16, 32, 64)
MDH_TYPES(i16, short, 8, 16, 32)
MDH_TYPES(u16, unsigned short, 8, 16, 32)
MDH_TYPES(i32, int, 4, 8, 16)
MDH_TYPES(u32, unsigned, 4, 8, 16)
MDH_TYPES(i64, long long, 2, 4, 8)
MDH_TYPES(u64, unsigned long long, 2, 4, 8)
MDH_TYPES(f32, float, 4, 8, 16)
MDH_TYPES(f64, double, 2, 4, 8)
MDH_SCALAR(i128, __int128)
MDH_SCALAR(u128, unsigned __int128)
MDH_SCALAR(f128, long double)
MDH_SCALAR(c64, float _Complex)
MDH_SCALAR(c128, double _Complex)
MDH_SCALAR(c256, long double _Complex)
MDH_SCALAR(pointer, char *)

#ifdef __x86_64__
#define MDH_FMIN_IS_CALL 1
#else
#define MDH_FMIN_IS_CALL 0
#endif

/* A unit that knows nothing of devices may still be called in the data block of another that it is linked with. */
extern void mdh_evict_for_others(void) __attribute__((__weak__, __visibility__("hidden")));

MDH_INLINE void mdh_evict_if_linked(void)
{
  if (mdh_evict_for_others)
    mdh_evict_for_others();
}
