/* _Float16 and __bf16, as their bits. Conversions round to nearest even, and need no library. */

MDH_INLINE float mdh_float_of_bits(unsigned bits) {
  union { unsigned bits; float value; } both;
  both.bits = bits;
  return both.value;
}

MDH_INLINE float mdh_bfloat_to_float(unsigned short bits) { return mdh_float_of_bits((unsigned)bits << 16); }

MDH_INLINE unsigned short mdh_float_to_bfloat(float value) {
  union { float value; unsigned bits; } both;
  both.value = value;
  if ((both.bits & 0x7fffffff) > 0x7f800000) return both.bits >> 16 | 0x40; /* a NaN, made quiet */
  return (both.bits + 0x7fff + (both.bits >> 16 & 1)) >> 16;
}

MDH_INLINE float mdh_half_to_float(unsigned short bits) {
  unsigned sign = (bits & 0x8000u) << 16, size = bits & 0x7fff;
  if (size < 0x400) return (int)size * mdh_float_of_bits(sign | (127 - 24) << 23);
  if (size < 0x7c00) return mdh_float_of_bits(sign | ((size << 13) + ((127 - 15) << 23)));
  return mdh_float_of_bits(sign | 0x7f800000 | size << 13 | (size > 0x7c00) << 22);
}

MDH_INLINE unsigned short mdh_double_to_half(double value) {
  union { double value; unsigned long bits; } both;
  unsigned long sign, fraction;
  int exponent, dropped = 42;
  both.value = value;
  sign = both.bits >> 48 & 0x8000;
  exponent = (int)(both.bits >> 52 & 0x7ff) - 1023;
  fraction = both.bits & ((1UL << 52) - 1);
  if (exponent == 1024 && fraction) return sign | 0x7e00 | fraction >> dropped;
  if (exponent > 15) return sign | 0x7c00;
  if (exponent < -25) return sign;
  if (exponent < -14) dropped += -14 - exponent, exponent = -14;
  /* The leading one, and any carry from rounding, add to the exponent. */
  fraction |= 1UL << 52;
  fraction = (fraction + (1UL << (dropped - 1)) - 1 + (fraction >> dropped & 1)) >> dropped;
  return sign | (((unsigned long)(exponent + 14) << 10) + fraction);
}

MDH_INLINE unsigned short mdh_float_to_half(float value) { return mdh_double_to_half(value); }
