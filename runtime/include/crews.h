/* Carries out plans: on home, on this process's devices, each from a thread of its own, and on the other ranks. */

extern int mdh_start_thread(unsigned long *, const void *, void *(*)(void *), void *) __asm__("pthread_create");
extern int mdh_join_thread(unsigned long, void **) __asm__("pthread_join");

enum { MDH_MOST_REMEMBERED = 192 };

/* Calls the function on each of some records, all at once as far as threads can be had. */
MDH_APART void mdh_side_by_side(void *(*function)(void *), void *records, long count, long size)
{
  unsigned long threads[count + 1];
  long started = 0, n;
  while (started < count - 1 && !mdh_start_thread(&threads[started], 0, function, (char *)records + started * size))
    ++started;
  for (n = started; n < count; ++n)
    function((char *)records + n * size);
  while (started--)
    mdh_join_thread(threads[started], 0);
}

struct mdh_errand {
  struct mdh_hand *hand;
  struct mdh_set list;
  const struct mdh_piece *piece;
  const void *slots;
};

MDH_APART void *mdh_fetch_errand(void *argument)
{
  struct mdh_errand *errand = (struct mdh_errand *)argument;
  mdh_copy_if_seated(errand->hand, errand->list, 0, 1);
  return 0;
}

MDH_APART void *mdh_follow_errand(void *argument)
{
  struct mdh_errand *errand = (struct mdh_errand *)argument;
  mdh_follow(errand->hand, errand->list, errand->piece, errand->slots);
  return 0;
}

/* For each seat whose list is not empty. */
MDH_APART void mdh_send_seats(struct mdh_crew *crew, void *(*function)(void *), const struct mdh_set *lists,
                              const struct mdh_piece *piece, const void *slots)
{
  struct mdh_errand errands[crew->seats + 1], *errand = errands;
  long h;
  for (h = 1; h <= crew->seats; ++h)
    if (lists[h].count)
      errand->hand = &crew->hands[h], errand->list = lists[h], errand->piece = piece, errand->slots = slots, ++errand;
  mdh_side_by_side(function, errands, errand - errands, sizeof *errands);
}

MDH_APART void mdh_announce(const struct mdh_crew *crew, struct mdh_plan *plan, const void *slots)
{
  struct mdh_command command = {0};
  long h, inline_bytes;
  command.plan = plan->number, command.is_new = !plan->is_known, command.control = mdh_float_control();
  command.hand = crew->seating ? 1 + crew->seating->place : 0;
  command.slot_bytes = plan->cut ? plan->cut->piece->bytes : 0;
  inline_bytes = command.slot_bytes < (long)sizeof command.slots ? command.slot_bytes : (long)sizeof command.slots;
  if (inline_bytes)
    __builtin_memcpy(command.slots, slots, inline_bytes);
  mdh_broadcast(crew->world, &command, sizeof command);
  if (command.slot_bytes > inline_bytes)
    mdh_broadcast(crew->world, (void *)slots, command.slot_bytes);
  for (h = crew->seats + 1; h < crew->holders && !plan->is_known; ++h) {
    struct mdh_set *script = &plan->scripts[h];
    mdh_post(crew->world, 0, h - crew->seats, &script->count, sizeof script->count);
    mdh_post(crew->world, 0, h - crew->seats, script->at, script->count * sizeof *script->at);
  }
  mdh_complete(crew->world);
  plan->is_known = 1;
}

MDH_APART void mdh_reserve_outputs(struct mdh_crew *crew, const struct mdh_cut *cut)
{
  if (cut->piece->run && cut->count * cut->piece->output_bytes > crew->outputs_room)
    crew->outputs = (char *)mdh_regrown(crew->outputs, crew->outputs_room = cut->count * cut->piece->output_bytes);
}

/* In the order of the shares. Home's own reply has been taken by the time that its memory serves the ranks'. */
MDH_APART void mdh_take_replies(struct mdh_crew *crew, const struct mdh_cut *cut)
{
  struct mdh_hand *home = crew->hands;
  long n;
  mdh_reserve_outputs(crew, cut);
  for (n = 0; n < cut->count; ++n) {
    const struct mdh_share *share = &cut->shares[n];
    long bytes = mdh_reply_bytes(cut->piece, share), rank = share->holder - crew->seats;
    if (bytes && rank > 0) {
      mdh_place(home, mdh_viewed(0, 0), bytes);
      mdh_exchange(crew->world, 1, rank, home->reply, bytes);
    }
    if (bytes)
      mdh_take_reply(cut->piece, share, crew->hands[rank > 0 ? 0 : share->holder].reply,
                     crew->outputs + n * cut->piece->output_bytes);
  }
}

MDH_APART void mdh_carry_out(struct mdh_crew *crew, struct mdh_plan *plan, const void *slots)
{
  const struct mdh_piece *piece = plan->cut ? plan->cut->piece : 0;
  mdh_count_use(crew->world, 1);
  if (plan->has_ranks)
    mdh_announce(crew, plan, slots);
  mdh_send_seats(crew, mdh_fetch_errand, plan->fetched, 0, 0);
  mdh_follow(crew->hands, plan->scripts[0], piece, slots);
  mdh_send_seats(crew, mdh_follow_errand, plan->scripts, piece, slots);
  if (piece && piece->run)
    mdh_take_replies(crew, plan->cut);
  crew->hands->tally.bytes += plan->bytes, crew->messages += plan->messages;
  crew->state = plan->after;
  mdh_count_use(crew->world, -1);
}

MDH_APART void mdh_gather(struct mdh_crew *crew, struct mdh_set gathered, struct mdh_set dropped)
{
  struct mdh_plan *plan = mdh_new_plan(crew, 0, gathered, dropped);
  mdh_carry_out(crew, plan, 0);
  mdh_free_plan(crew, plan);
}

static const struct mdh_range mdh_everything = {0, ~0ul >> 1};

/* Home gets all, and nobody else keeps anything. */
MDH_APART void mdh_retreat(struct mdh_crew *crew)
{
  mdh_gather(crew, mdh_viewed(&mdh_everything, 1), mdh_viewed(&mdh_everything, 1));
}

/* Plan 0 is for those that are not remembered. */
MDH_APART struct mdh_plan *mdh_plan_for(struct mdh_crew *crew, const struct mdh_cut *cut)
{
  struct mdh_plan *plan = crew->plans;
  while (plan && (plan->cut != cut || plan->before != crew->state))
    plan = plan->next;
  if (!plan) {
    plan = mdh_new_plan(crew, cut, mdh_viewed(0, 0), mdh_viewed(0, 0));
    plan->number = crew->plans ? crew->plans->number + 1 : 1;
    plan->next = crew->plans, crew->plans = plan, ++crew->remembered;
  }
  return plan;
}

/* What all hands have counted since the last time. */
MDH_APART struct mdh_tally mdh_take_tally(struct mdh_crew *crew)
{
  struct mdh_tally total = {0}, nothing = {0};
  long h;
  for (h = 0; h <= 2 * crew->seats; ++h) {
    struct mdh_tally *own = &crew->hands[h].tally;
    total.bytes += own->bytes, total.kernels += own->kernels, total.items += own->items;
    *own = nothing;
  }
  return total;
}

/* A resident's `bring_back`, while the crew holds some of it. */
MDH_APART void mdh_gather_resident(struct mdh_resident *resident, int evict)
{
  struct mdh_crew *crew = (struct mdh_crew *)resident->memory;
  double start = mdh_microseconds();
  int error = *mdh_errno();
  if (crew->world ? mdh_ranks() != 0 : !mdh_process->forked) {
    mdh_gather(crew, mdh_viewed(&resident->range, 1), mdh_viewed(&resident->range, evict));
    if (evict)
      mdh_forget_plans(crew);
  } else if (resident->stale.end)
    mdh_give_up(resident->block->place, "an array of this data block cannot be gathered");
  mdh_set_stale(resident, 0, 0);
  if (evict)
    resident->memory = 0, __atomic_fetch_sub(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
  resident->block->bytes += mdh_take_tally(crew).bytes, resident->block->time += mdh_microseconds() - start;
  __builtin_strcpy(resident->block->driver, crew->world ? "mpi" : crew->seating->name);
  *mdh_errno() = error;
}

/* At the end of a region. What lies in a data block stays where it is; of the rest, home gets all but the `scratch`. */
MDH_APART void mdh_settle_crew(struct mdh_crew *crew, struct mdh_set scratch)
{
  struct mdh_set dropped = {0}, gathered;
  struct mdh_resident *resident;
  long h;
  mdh_push(&dropped, mdh_everything.start, mdh_everything.end);
  for (resident = mdh_process->residents; resident; resident = resident->next)
    mdh_update(&dropped, MDH_MINUS, mdh_viewed(&resident->range, resident->block != 0));
  gathered = mdh_combined(dropped, MDH_MINUS, scratch);
  mdh_gather(crew, gathered, dropped);
  if (mdh_sets_meet(crew->fragile, dropped))
    mdh_forget_plans(crew);
  for (resident = mdh_process->residents; resident; resident = resident->next) {
    struct mdh_set section = mdh_viewed(&resident->range, resident->block != 0);
    int is_held = mdh_sets_meet(section, crew->fragile), is_stale = 0;
    for (h = 1; h < crew->holders; ++h) {
      is_held |= mdh_sets_meet(section, crew->state->holdings[h].valid);
      is_stale |= mdh_sets_meet(section, crew->state->holdings[h].owned);
    }
    if (is_held && !resident->memory) {
      resident->memory = (struct mdh_memory *)crew, resident->bring_back = mdh_gather_resident;
      __atomic_fetch_add(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
    }
    if (resident->memory)
      mdh_set_stale(resident, is_stale ? resident->range.start : 0, is_stale ? resident->range.end : 0);
  }
  mdh_clear(&dropped), mdh_clear(&gathered);
}
