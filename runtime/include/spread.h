/* One run of a region across ranks or devices: mdh_open_spread, any number of mdh_step, and mdh_close_spread. */

enum { MDH_OVER_RANKS = 1, MDH_AS_TOLD = 2 };

struct mdh_spread {
  char *outputs; /* of the last step's shares */
  /* The rest is the runtime's. */
  struct mdh_run *run;
  struct mdh_crew *crew;
  const char *place;
  long workers, steps, slices, most_shares, grid[MDH_DIMENSIONS];
  struct mdh_set scratch;
  int error;
};

MDH_APART long mdh_listed_devices(void)
{
  const char *text = mdh_getenv("MDH_DEVICES");
  long count = 1;
  while (text && *text)
    count += *text++ == ',';
  return count;
}

/* Where the seats' speeds differ. */
MDH_APART double *mdh_marks_of(const struct mdh_crew *crew)
{
  double *marks = (double *)mdh_zeros(crew->seats + 1, sizeof *marks);
  int are_even = 1;
  long h;
  for (h = 1; h <= crew->seats; ++h)
    marks[h] = marks[h - 1] + crew->hands[h].speed, are_even &= crew->hands[h].speed == crew->hands[1].speed;
  for (h = 1; h <= crew->seats; ++h)
    marks[h] /= marks[crew->seats];
  return are_even ? __builtin_free(marks), (double *)0 : marks;
}

/* There is one for each kind of worker. Under MPI, each rank has one device. */
MDH_APART struct mdh_crew *mdh_crew_for(struct mdh_world *world, const struct mdh_seating *seating)
{
  struct mdh_crew **kept = &mdh_process->crews[world != 0][seating ? 1 + seating->place : 0], *crew = *kept;
  long h;
  if (crew)
    return crew;
  mdh_pinned(&mdh_everything);
  crew = *kept = (struct mdh_crew *)mdh_zeros(1, sizeof *crew);
  crew->seating = seating, crew->world = world, crew->first_worker = seating != 0;
  crew->seats = !seating ? 0 : world ? 1 : mdh_listed_devices();
  crew->holders = crew->seats + (world ? world->size : 1);
  crew->hands = (struct mdh_hand *)mdh_zeros(1 + 2 * crew->seats, sizeof *crew->hands);
  crew->hands->is_home = 1;
  for (h = 1; h <= 2 * crew->seats; ++h)
    crew->hands[h].is_local = 1, crew->hands[h].seating = seating;
  for (h = 1; h <= crew->seats && !crew->failure; ++h)
    crew->failure = seating->open(&crew->hands[h], h - 1);
  crew->marks = crew->failure ? 0 : mdh_marks_of(crew);
  mdh_forget_plans(crew);
  return crew;
}

MDH_APART int mdh_is_forced(int flags)
{
  const char *text = mdh_getenv("MDH_DISTRIBUTE");
  return flags & MDH_AS_TOLD || (text && !__builtin_strcmp(text, "always"));
}

/* How many workers take part; or zero. What is spread already stays so, however small this region is. */
MDH_APART long mdh_workers_for(const struct mdh_crew *crew, const struct mdh_costs *costs, int flags, int lacks_memory)
{
  long all = crew->holders - crew->first_worker, ranks;
  const struct mdh_resident *resident;
  int in_block = 0;
  for (resident = mdh_process->residents; resident; resident = resident->next) {
    if (resident->memory == (const struct mdh_memory *)crew)
      return crew->workers;
    in_block |= resident->block != 0;
  }
  if (!crew->world && !(flags & MDH_AS_TOLD) && mdh_steps_are_too_small(costs))
    return 0;
  if (lacks_memory || mdh_is_forced(flags))
    return all;
  if (!crew->world)
    return mdh_devices_pay(costs, crew) ? all : 0;
  ranks = mdh_ranks_that_pay(costs, all, crew->seats ? crew->hands[1].speed : mdh_threads(), in_block);
  return ranks > 1 ? ranks : 0;
}

MDH_APART const char *mdh_prepare_crew(struct mdh_crew *crew, void *program)
{
  struct mdh_resident *resident;
  const char *failure = 0;
  long h;
  for (h = 1; h <= crew->seats && !failure; ++h)
    failure = crew->seating->prepare(&crew->hands[h], program);
  for (resident = mdh_process->residents; resident && !failure; resident = resident->next)
    if (resident->memory != (struct mdh_memory *)crew)
      mdh_bring_back(resident, 1);
  return failure;
}

MDH_INLINE int mdh_lacks_memory(const struct mdh_run *run)
{
  return run->reason && !__builtin_strcmp(run->reason, "memory");
}

/* Tells the trace of the code that runs instead. */
MDH_APART int mdh_stay(struct mdh_run *run, int flags, const char *reason)
{
  if (flags & MDH_OVER_RANKS)
    run->is_one_rank = 1, run->reason = reason;
  return 0;
}

/* Returns 0, having changed nothing, if the region is to run in this process, on one device at most. After that device
   has lacked memory, it is asked again, and then streams. */
MDH_APART int mdh_open_spread(struct mdh_spread *job, struct mdh_run *run, const char *place, int flags,
                              const struct mdh_seating *seating, void *program, const struct mdh_costs *costs)
{
  struct mdh_world *world = flags & MDH_OVER_RANKS ? mdh_ranks() : 0;
  int lacks_memory = mdh_lacks_memory(run), error = *mdh_errno();
  const char *failure;
  if (!world && !lacks_memory && !(seating && mdh_listed_devices() > 1))
    return mdh_stay(run, flags, mdh_known_process() && mdh_process->world ? mdh_process->world->absence : 0);
  if (!mdh_stack_suffices() || !mdh_lock())
    return *mdh_errno() = error, mdh_stay(run, flags, "stack");
  __builtin_memset(job, 0, sizeof *job);
  job->run = run, job->place = place, job->error = error;
  failure = seating && (mdh_process->forked || mdh_process->exiting || mdh_process->has_loans) ? "no-driver" : 0;
  if (world && world->absence) /* another thread has dismissed the ranks meanwhile */
    failure = world->absence;
  if (!failure)
    job->crew = mdh_crew_for(world, seating), failure = job->crew->failure;
  if (!failure && !(job->workers = mdh_workers_for(job->crew, costs, flags, lacks_memory)))
    failure = "small";
  if (failure || (failure = mdh_prepare_crew(job->crew, program)))
    return mdh_unlock(), *mdh_errno() = error, mdh_stay(run, flags, failure);
  if (job->workers != job->crew->workers)
    mdh_forget_plans(job->crew);
  mdh_count_use(world, 1);
  job->crew->workers = job->workers, job->crew->messages = 0;
  job->crew->hands->run.threads = 1, job->crew->hands->run.reason = 0;
  return 1;
}

MDH_APART struct mdh_cut *mdh_cut_at_home(const struct mdh_piece *piece, const void *slots)
{
  static const long whole[MDH_DIMENSIONS] = {1, 1, 1};
  return mdh_new_cut(piece, slots, whole, 0, 0);
}

/* Home runs a piece that has no iterations to cut, or whose arrays are not all there, or that fits no device. */
MDH_APART struct mdh_cut *mdh_chosen_cut(struct mdh_crew *crew, const struct mdh_piece *piece, const void *slots)
{
  int is_cut = piece->wanted[0] != MDH_NOT_CUT || piece->wanted[MDH_FOLDED] != MDH_NOT_CUT;
  struct mdh_cut *cut = is_cut ? mdh_best_cut(crew, piece, slots, crew->workers) : 0;
  if (cut && crew->seats && !mdh_fits_whole(crew, cut)) {
    mdh_free_cut(cut);
    if (!(cut = mdh_sliced(crew, piece, slots)))
      crew->hands->run.reason = "memory";
  }
  if (cut && !mdh_is_readable(cut->all[MDH_UNSURE]))
    mdh_free_cut(cut), cut = 0, crew->hands->run.reason = "footprint";
  cut = cut ? cut : mdh_cut_at_home(piece, slots);
  cut->is_unknown = !mdh_presumptions_hold(cut);
  return cut;
}

/* A survey that reads indices needs them at home. */
MDH_APART const struct mdh_cut *mdh_cut_for(struct mdh_crew *crew, const struct mdh_piece *piece, const void *slots)
{
  struct mdh_cut *cut = crew->cuts;
  while (cut && (cut->piece != piece || __builtin_memcmp(cut->key, slots, piece->key_bytes)))
    cut = cut->next;
  if (cut)
    return cut;
  if (piece->reads_indices)
    mdh_gather(crew, mdh_viewed(&mdh_everything, 1), mdh_viewed(0, 0));
  cut = mdh_chosen_cut(crew, piece, slots);
  cut->next = crew->cuts, crew->cuts = cut, ++crew->remembered;
  mdh_update(&crew->watched, MDH_UNION, cut->all[MDH_INDICES]);
  mdh_update(&crew->fragile, MDH_UNION, cut->all[MDH_INDICES]);
  mdh_update(&crew->fragile, MDH_UNION, cut->all[MDH_UNSURE]);
  return cut;
}

/* Whether all of the step's windows fit beside those that the devices have. The local ones are then made. */
MDH_APART int mdh_make_room(struct mdh_crew *crew, const struct mdh_cut *cut)
{
  int fits = 1;
  long n;
  for (n = 0; n < cut->count && fits && crew->seats && cut->shares[n].holder; ++n) {
    long holder = cut->shares[n].holder;
    struct mdh_set windows = mdh_windows_of(&cut->shares[n]), placed = crew->state->holdings[holder].placed;
    fits = mdh_bytes_in(placed) + mdh_bytes_outside(windows, placed) <= mdh_budget(crew, 0) &&
           (!mdh_is_seat(crew, holder) || crew->seating->place_windows(&crew->hands[holder], windows, 0));
    mdh_clear(&windows);
  }
  return fits;
}

MDH_APART void mdh_count_step(struct mdh_spread *job, const struct mdh_cut *cut)
{
  long shares = cut->count == 1 && !cut->shares->holder ? 0 : cut->count;
  job->steps += shares > 0, job->slices += cut->streams ? shares : 0;
  if (shares > job->most_shares)
    job->most_shares = shares, __builtin_memcpy(job->grid, cut->grid, sizeof job->grid);
  if (mdh_bytes_outside(cut->all[MDH_SCRATCH], job->scratch))
    mdh_update(&job->scratch, MDH_UNION, cut->all[MDH_SCRATCH]);
}

/* Returns how many shares have left outputs. With 0, home has what the statement needs, and the caller runs it. */
MDH_APART long mdh_step(struct mdh_spread *job, const struct mdh_piece *piece, const void *slots)
{
  struct mdh_crew *crew = job->crew;
  const struct mdh_cut *cut;
  long shares, h;
  if (crew->remembered > MDH_MOST_REMEMBERED)
    mdh_forget_plans(crew);
  if (!piece->survey || (cut = mdh_cut_for(crew, piece, slots))->is_unknown) {
    mdh_retreat(crew), mdh_forget_plans(crew);
    return *mdh_errno() = job->error, 0;
  }
  if (!cut->streams && !mdh_make_room(crew, cut) && (mdh_retreat(crew), !mdh_make_room(crew, cut))) {
    for (h = 1; h <= crew->seats; ++h) /* something else has taken the devices' memory */
      mdh_release_hand(&crew->hands[h]), crew->hands[h].capacity /= 2;
    return mdh_forget_plans(crew), mdh_step(job, piece, slots);
  }
  if (cut->streams)
    mdh_stream(crew, cut, slots);
  else
    mdh_carry_out(crew, mdh_plan_for(crew, cut), slots);
  mdh_count_step(job, cut);
  shares = piece->run ? cut->count : 0, job->outputs = crew->outputs;
  if (mdh_sets_meet(cut->changed, crew->watched))
    mdh_forget_plans(crew);
  return *mdh_errno() = job->error, shares;
}

MDH_APART void mdh_trace_spread(const struct mdh_spread *job, struct mdh_tally tally, const char *reason)
{
  const struct mdh_crew *crew = job->crew;
  long workers = job->most_shares < job->workers ? job->most_shares : job->workers;
  char details[128];
  if (crew->world)
    mdh_snprintf(details, sizeof details, "ranks=%ld messages=%ld threads=%ld",
                 workers && !job->slices ? workers : 1, crew->messages, crew->hands->run.threads);
  else
    mdh_snprintf(details, sizeof details, "devices=%ld kernels=%ld items=%ld", workers, tally.kernels, tally.items);
  mdh_dprintf(MDH_STDERR, "mdh: %s: %s time=%.1fus %s grid=%ldx%ldx%ld steps=%ld slices=%ld bytes=%ld%s%s\n",
              job->place, crew->world ? "mpi" : tally.kernels ? crew->seating->name : "openmp",
              mdh_microseconds() - job->run->start, details, job->grid[0], job->grid[1], job->grid[2], job->steps,
              job->slices, tally.bytes, reason ? " reason=" : "", reason ? reason : "");
}

MDH_APART void mdh_close_spread(struct mdh_spread *job)
{
  struct mdh_crew *crew = job->crew;
  const char *reason = 0;
  struct mdh_tally tally;
  long h;
  mdh_settle_crew(crew, job->scratch);
  mdh_clear(&job->scratch);
  for (h = 0; h <= 2 * crew->seats; crew->hands[h++].run.reason = 0)
    reason = reason ? reason : crew->hands[h].run.reason;
  tally = mdh_take_tally(crew);
  if (mdh_traces())
    mdh_trace_spread(job, tally, reason);
  mdh_count_use(crew->world, -1);
  mdh_unlock();
  *mdh_errno() = job->error;
}
