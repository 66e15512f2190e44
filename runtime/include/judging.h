/* Whether two results of MDH_VERIFY differ by more than rounding explains. docs/trust.md states the rule. */

enum { MDH_MARGIN = 4, MDH_ULPS = 64, MDH_BANDS = 256, MDH_BAND_BITS = 8, MDH_BANDS_ABOVE = 2 };

/* An array or a variable. */
struct mdh_watched {
  const char *name;
  int size, real_size, is_signed, is_temp;
};

/* For one of the watched. Its results fall into bands by magnitude, so that a huge one excuses nothing in the rest. */
struct mdh_findings {
  long double tolerances[MDH_BANDS];
  long counts[MDH_BANDS], median_band;
  long compared, wrong, tipped; /* the last are those that rounding upwards has carried beyond the tolerance */
  char first[256];
};

MDH_RARE long double mdh_number(const struct mdh_watched *watched, const char *bytes)
{
  int shift = watched->size < 8 ? 64 - 8 * watched->size : 0;
  switch (watched->real_size) {
  case 4: return *(mdh_f32_at *)bytes;
  case 8: return *(mdh_f64_at *)bytes;
  case 16: return *(mdh_f128_at *)bytes;
  default: break;
  }
  return watched->is_signed ? (long double)((long)(*(mdh_u64_at *)bytes << shift) >> shift) : *(mdh_u64_at *)bytes;
}

/* By its exponent as a `double`. */
MDH_RARE long mdh_band(double number)
{
  unsigned long bits;
  __builtin_memcpy(&bits, &number, sizeof bits);
  return (long)(bits << 1 >> 53) / MDH_BAND_BITS;
}

/* Takes in a result of the loops as written, and what rounding upwards makes of it. */
MDH_RARE void mdh_measure(const struct mdh_watched *watched, struct mdh_findings *findings, long double right,
                          long double upward)
{
  long double unit = watched->real_size == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__;
  long double tolerance = MDH_MARGIN * __builtin_fabsl(upward - right) + MDH_ULPS * unit * __builtin_fabsl(right);
  long band = mdh_band(right);
  if (tolerance - tolerance != 0)
    return;
  findings->counts[band] += right != 0;
  if (tolerance > findings->tolerances[band])
    findings->tolerances[band] = tolerance;
}

/* After the last of those. Each band takes on the tolerance of the ones below. */
MDH_RARE void mdh_end_measures(struct mdh_findings *findings)
{
  long band;
  for (band = 1; band < MDH_BANDS; ++band) {
    findings->counts[band] += findings->counts[band - 1];
    if (findings->tolerances[band] < findings->tolerances[band - 1])
      findings->tolerances[band] = findings->tolerances[band - 1];
  }
  while (2 * findings->counts[findings->median_band] < findings->counts[MDH_BANDS - 1])
    ++findings->median_band;
}

/* Where an overflow begins depends on the grouping, so all that is not finite counts as equal. */
MDH_RARE int mdh_differ(const struct mdh_watched *watched, const struct mdh_findings *findings, const char *found,
                        const char *right)
{
  long double a = mdh_number(watched, found), b = mdh_number(watched, right);
  long own = mdh_band(b), band = (own > findings->median_band ? own : findings->median_band) + MDH_BANDS_ABOVE;
  if (!watched->real_size)
    return __builtin_memcmp(found, right, watched->size) != 0;
  return (a - a == 0 || b - b == 0) &&
         !(__builtin_fabsl(a - b) <= findings->tolerances[band < MDH_BANDS ? band : MDH_BANDS - 1]);
}
