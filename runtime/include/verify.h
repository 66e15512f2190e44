/* MDH_VERIFY=1 runs a region in turns, each from the same inputs: the generated code; if it computes in floating point,
   the user's loops rounding upwards, which shows how far rounding errors carry; and the user's loops as they are.
   The region's entry visits the elements that it may store to: first to mark them, and at the end to compare them. */

enum mdh_turn { MDH_INPUTS, MDH_GENERATED, MDH_UPWARD, MDH_ORIGINAL, MDH_TURNS };
enum mdh_visit { MDH_NO_VISIT, MDH_MARKING, MDH_MEASURING, MDH_COMPARING };
enum mdh_rounding { MDH_NO_ROUNDING, MDH_ROUNDS_VALUES, MDH_ROUNDS_SUBSCRIPTS /* and may stray if it does so upwards */ };
enum { MDH_SHADOWED = 4096, MDH_BUCKETS = 1 << 12, MDH_MOST_SHADOWS = 1 << 19 };

typedef int mdh_entry(volatile void *values);

struct mdh_verified {
  const char *place, *obstacle;
  mdh_entry *entry;
  long bytes; /* of its values */
  const struct mdh_watched *watched;
  int count;
  enum mdh_rounding rounding;
  int has_warned;
};

/* A page of the program's, as each turn has left it. */
struct mdh_shadow {
  char *start;
  struct mdh_shadow *next, *next_in_bucket;
  char visits[MDH_SHADOWED]; /* for each byte its last one, or none if the region cannot store there */
  char after[MDH_TURNS][MDH_SHADOWED];
};

struct mdh_verification {
  struct mdh_verified *region;
  enum mdh_turn turn;
  enum mdh_visit visit;
  unsigned long control;
  long pages, has_begun;
  char *values;          /* the entry's argument, as it was at first */
  char *variables;       /* the user's, after the last turn */
  char *first_variables; /* and before the first */
  struct mdh_findings *findings; /* for each of the watched */
  struct mdh_shadow *shadows, *buckets[MDH_BUCKETS];
};

MDH_PER_THREAD struct mdh_verification *mdh_verification;

/* The caller names no variable of ours, which an OpenMP construct around it could forbid by `default(none)`. */
MDH_WITHIN_CALLER int mdh_is_verifying(mdh_entry *entry)
{
  return __builtin_expect(__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED) & MDH_VERIFY, 0) && mdh_verification &&
         mdh_verification->region->entry == entry;
}

MDH_INLINE char *mdh_variables(void)
{
  return mdh_verification->variables;
}

/* The user's loops may call a function that has a region of its own. */
MDH_INLINE int mdh_runs_as_written(void)
{
  return mdh_verification && !mdh_verification->visit && mdh_verification->turn > MDH_GENERATED;
}

MDH_RARE int mdh_may_warn(struct mdh_verified *region)
{
  return !__atomic_exchange_n(&region->has_warned, 1, __ATOMIC_RELAXED);
}

MDH_RARE void mdh_cannot_verify(struct mdh_verified *region, const char *reason)
{
  if (mdh_may_warn(region))
    mdh_dprintf(MDH_STDERR, "mdh: %s: warning: the region is not verified: %s\n", region->place, reason);
}

MDH_RARE void mdh_end_verification(void)
{
  struct mdh_shadow *shadow;
  while ((shadow = mdh_verification->shadows))
    mdh_verification->shadows = shadow->next, __builtin_free(shadow);
  __builtin_free(mdh_verification), mdh_verification = 0;
}

MDH_RARE int mdh_wants_watches(struct mdh_verified *region, volatile void *values)
{
  struct mdh_verification *job = mdh_verification;
  long room = (region->bytes + 63) / 64 * 64, findings = region->count * sizeof *job->findings;
  if (job)
    return job->visit != MDH_NO_VISIT;
  if (region->obstacle)
    return mdh_cannot_verify(region, region->obstacle), 0;
  if (!(job = (struct mdh_verification *)__builtin_calloc(1, sizeof *job + 16 + findings + 3 * room)))
    return mdh_cannot_verify(region, "there is no memory for it"), 0;
  job->findings = (struct mdh_findings *)((char *)(job + 1) + -sizeof *job % 16);
  job->first_variables = (char *)job->findings + findings, job->variables = job->first_variables + room;
  job->values = (char *)__builtin_memcpy(job->variables + room, (void *)values, region->bytes);
  job->region = region, job->visit = MDH_MARKING, job->control = mdh_float_control(), mdh_verification = job;
  return 1;
}

/* It adds the page if need be. Null if there is no room. */
MDH_APART struct mdh_shadow *mdh_shadow_of(struct mdh_verification *job, const char *address)
{
  char *start = (char *)((unsigned long)address & -MDH_SHADOWED);
  struct mdh_shadow **bucket = &job->buckets[(unsigned long)address / MDH_SHADOWED % MDH_BUCKETS], *shadow = *bucket;
  while (shadow && shadow->start != start)
    shadow = shadow->next_in_bucket;
  if (shadow)
    return shadow;
  if (job->pages++ >= MDH_MOST_SHADOWS || !(shadow = (struct mdh_shadow *)__builtin_calloc(1, sizeof *shadow)))
    return job->pages = MDH_MOST_SHADOWS + 1, shadow;
  shadow->start = start, shadow->next = job->shadows, shadow->next_in_bucket = *bucket;
  return job->shadows = *bucket = shadow;
}

/* Through the kernel, since a page may not exist, and a sanitizer may have fenced off parts of one. */
MDH_RARE int mdh_copy_page(char *to, char *from)
{
  struct mdh_span here, there;
  here.start = to, there.start = from, here.size = there.size = MDH_SHADOWED;
  return mdh_read_process(mdh_getpid(), &here, 1, &there, 1, 0) == MDH_SHADOWED;
}

/* Notes what the turn has left, and unless it is the last, puts the inputs back. Returns whether any differ from what
   the generated code has left. */
MDH_APART int mdh_end_turn(struct mdh_verification *job)
{
  struct mdh_shadow *shadow;
  int differs = 0, n;
  for (shadow = job->shadows; shadow; shadow = shadow->next) {
    char *now = shadow->after[job->turn], *input = shadow->after[MDH_INPUTS];
    for (mdh_copy_page(now, shadow->start), n = 0; n < MDH_SHADOWED && job->turn; ++n)
      if (shadow->visits[n] && job->turn == MDH_ORIGINAL)
        differs |= now[n] != shadow->after[MDH_GENERATED][n];
      else if (shadow->visits[n] && now[n] != input[n])
        shadow->start[n] = input[n];
  }
  job->turn = (enum mdh_turn)(job->turn + 1);
  return differs;
}

MDH_RARE enum mdh_turn mdh_first_turn_as_written(const struct mdh_verification *job)
{
  return job->region->rounding == MDH_ROUNDS_VALUES ? MDH_UPWARD : MDH_ORIGINAL;
}

MDH_RARE void mdh_compare(struct mdh_verification *job, int number, char (*after)[32], int rank, const long *subscripts)
{
  const struct mdh_watched *watched = &job->region->watched[number];
  struct mdh_findings *findings = &job->findings[number];
  const char *upward = after[mdh_first_turn_as_written(job)];
  int part = watched->real_size ? watched->real_size : watched->size, at, length;
  int digits = watched->real_size == 4 ? 9 : watched->real_size == 8 ? 17 : 20;
  for (at = 0; at < watched->size; at += part) {
    long double right = mdh_number(watched, after[MDH_ORIGINAL] + at);
    if (job->visit == MDH_COMPARING) {
      ++findings->compared;
      findings->tipped += mdh_differ(watched, findings, upward + at, after[MDH_ORIGINAL] + at);
      if (!mdh_differ(watched, findings, after[MDH_GENERATED] + at, after[MDH_ORIGINAL] + at) || findings->wrong++)
        continue;
      for (length = 0; rank-- && length < 128; ++subscripts)
        length += mdh_snprintf(findings->first + length, 32, "[%ld]", *subscripts);
      mdh_snprintf(findings->first + length, 96, " is %.*Lg, but the loops as written make it %.*Lg", digits,
                   mdh_number(watched, after[MDH_GENERATED] + at), digits, right);
    } else if (__builtin_memcmp(after[MDH_INPUTS] + at, after[MDH_ORIGINAL] + at, part))
      mdh_measure(watched, findings, right, mdh_number(watched, upward + at));
  }
}

MDH_APART void mdh_watch(int number, const char *address, int rank, const long *subscripts)
{
  struct mdh_verification *job = mdh_verification;
  char after[MDH_TURNS][32] = {{0}};
  int n, turn;
  for (n = 0; n < job->region->watched[number].size; ++n) {
    struct mdh_shadow *shadow = mdh_shadow_of(job, address + n);
    long at = (unsigned long)(address + n) % MDH_SHADOWED;
    if (!shadow || (!n && shadow->visits[at] == (char)job->visit))
      return;
    for (shadow->visits[at] = job->visit, turn = 0; turn < MDH_TURNS; ++turn)
      after[turn][n] = shadow->after[turn][at];
  }
  if (job->visit != MDH_MARKING && !job->region->watched[number].is_temp)
    mdh_compare(job, number, after, rank, subscripts);
}

/* What the entry returns after a visit. After the first, the generated code has its turn. */
MDH_RARE int mdh_after_visit(volatile void *values, void (*evict)(void))
{
  struct mdh_verification *job = mdh_verification;
  char page[MDH_SHADOWED];
  int error = *mdh_errno(), can, has_run;
  if (job->visit != MDH_MARKING)
    return 0;
  can = job->pages <= MDH_MOST_SHADOWS && mdh_copy_page(page, (char *)job->buckets);
  if (can)
    mdh_end_turn(job);
  else
    mdh_cannot_verify(job->region, job->pages > MDH_MOST_SHADOWS ? "it stores too much" : "process_vm_readv is denied");
  job->visit = MDH_NO_VISIT, *mdh_errno() = error;
  has_run = job->region->entry(values);
  if (!can || !has_run)
    return mdh_end_verification(), has_run;
  if (evict)
    evict();
  __builtin_memcpy(job->variables, (void *)values, job->region->bytes);
  mdh_end_turn(job);
  return *mdh_errno() = error, 0;
}

MDH_RARE void mdh_judge(struct mdh_verification *job)
{
  struct mdh_verified *region = job->region;
  int n;
  job->visit = MDH_MEASURING, region->entry(job->values);
  for (n = 0; n < region->count; ++n)
    mdh_end_measures(&job->findings[n]);
  job->visit = MDH_COMPARING, region->entry(job->values);
  for (n = 0; n < region->count; ++n) {
    struct mdh_findings *findings = &job->findings[n];
    long excused = region->rounding == MDH_ROUNDS_SUBSCRIPTS ? findings->compared : MDH_MARGIN * findings->tipped;
    if (findings->wrong > excused) {
      mdh_dprintf(MDH_STDERR, "mdh: %s: error: %s%s (elements that differ: %ld)\n", region->place,
                  region->watched[n].name, findings->first, findings->wrong);
      __builtin_abort();
    }
    if (findings->wrong && excused >= findings->compared && mdh_may_warn(region))
      mdh_dprintf(MDH_STDERR, "mdh: %s: warning: %s%s (elements that differ: %ld), which rounding may or may not explain\n",
                  region->place, region->watched[n].name, findings->first, findings->wrong);
  }
}

/* Before the user's loops, and after each run of them. Returns whether they are to run, with the `variables` so. */
MDH_RARE int mdh_next_turn(void *variables)
{
  struct mdh_verification *job = mdh_verification;
  int error = *mdh_errno(), goes_on;
  __builtin_memcpy(job->has_begun ? job->variables : job->first_variables, variables, job->region->bytes);
  if (!job->has_begun++)
    job->turn = mdh_first_turn_as_written(job);
  else if (mdh_end_turn(job))
    mdh_judge(job);
  mdh_set_float_control(job->turn == MDH_UPWARD ? mdh_rounding_upwards(job->control) : job->control);
  if ((goes_on = job->turn < MDH_TURNS))
    __builtin_memcpy(variables, job->first_variables, job->region->bytes);
  else
    mdh_end_verification();
  return *mdh_errno() = error, goes_on;
}
