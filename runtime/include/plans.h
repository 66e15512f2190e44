/* Who holds which bytes, and the scripts that follow from that for a step. Holder 0 is home. Then come the devices of
   this process, and then the other ranks. A loop over time soon repeats its states, and then replays its plans. */

/* For each holder but home. A byte is owned where home's copy is out of date. */
struct mdh_holding {
  struct mdh_set valid, owned, placed;
};

struct mdh_state {
  struct mdh_holding *holdings;
  struct mdh_state *next;
};

struct mdh_plan {
  const struct mdh_cut *cut; /* null if it only gathers */
  const struct mdh_state *before, *after;
  struct mdh_set *scripts, *fetched; /* for each holder; what a local device gives home first */
  long number, bytes, messages;
  int has_ranks, is_known; /* whether the other ranks have a part in it, and have their scripts */
  struct mdh_plan *next;
};

struct mdh_crew {
  void *no_device; /* a resident's memory points here, and a device's starts with its device */
  const struct mdh_seating *seating;
  struct mdh_world *world;
  const char *failure; /* to open its devices */
  long holders, seats, first_worker, workers;
  struct mdh_hand *hands; /* home, each seat, and a second one at each seat's device for streaming */
  double *marks;          /* for mdh_find_box, if the seats differ in speed */
  const struct mdh_state *state;
  struct mdh_state *states;
  struct mdh_cut *cuts;
  struct mdh_plan *plans;
  long remembered, messages;
  struct mdh_set watched, fragile; /* what the cuts' surveys have read, and also what they have probed */
  char *outputs;
  long outputs_room;
};

enum { MDH_WIDEST_HALO = 8 };

MDH_INLINE int mdh_is_seat(const struct mdh_crew *crew, long holder)
{
  return holder > 0 && holder <= crew->seats;
}

MDH_APART void mdh_free_holdings(const struct mdh_crew *crew, struct mdh_holding *holdings)
{
  long h;
  for (h = 0; h < crew->holders; ++h)
    mdh_clear(&holdings[h].valid), mdh_clear(&holdings[h].owned), mdh_clear(&holdings[h].placed);
  __builtin_free(holdings);
}

MDH_INLINE int mdh_sets_equal(struct mdh_set a, struct mdh_set b)
{
  return a.count == b.count && (!a.count || !__builtin_memcmp(a.at, b.at, a.count * sizeof *a.at));
}

/* Equal states are one object. It takes the holdings over. */
MDH_APART const struct mdh_state *mdh_state_of(struct mdh_crew *crew, struct mdh_holding *holdings)
{
  struct mdh_state *state;
  for (state = crew->states; state; state = state->next) {
    const struct mdh_holding *a = state->holdings, *b = holdings;
    while (b < holdings + crew->holders && mdh_sets_equal(a->valid, b->valid) && mdh_sets_equal(a->owned, b->owned) &&
           mdh_sets_equal(a->placed, b->placed))
      ++a, ++b;
    if (b == holdings + crew->holders)
      return mdh_free_holdings(crew, holdings), state;
  }
  state = (struct mdh_state *)mdh_regrown(0, sizeof *state);
  state->holdings = holdings, state->next = crew->states, ++crew->remembered;
  return crew->states = state;
}

MDH_APART struct mdh_holding *mdh_copied_holdings(const struct mdh_crew *crew)
{
  struct mdh_holding *copy = (struct mdh_holding *)mdh_zeros(crew->holders, sizeof *copy);
  long h;
  for (h = 1; h < crew->holders && crew->state; ++h) {
    const struct mdh_holding *old = &crew->state->holdings[h];
    mdh_update(&copy[h].valid, MDH_UNION, old->valid), mdh_update(&copy[h].owned, MDH_UNION, old->owned);
    mdh_update(&copy[h].placed, MDH_UNION, old->placed);
  }
  return copy;
}

MDH_APART void mdh_free_plan(const struct mdh_crew *crew, struct mdh_plan *plan)
{
  long h;
  for (h = 0; h < crew->holders; ++h)
    mdh_clear(&plan->scripts[h]), mdh_clear(&plan->fetched[h]);
  __builtin_free(plan->scripts), __builtin_free(plan->fetched), __builtin_free(plan);
}

/* All but the present state. */
MDH_APART void mdh_forget_plans(struct mdh_crew *crew)
{
  struct mdh_holding *present = mdh_copied_holdings(crew);
  struct mdh_plan *plan;
  struct mdh_cut *cut;
  struct mdh_state *state;
  while ((plan = crew->plans))
    crew->plans = plan->next, mdh_free_plan(crew, plan);
  while ((cut = crew->cuts))
    crew->cuts = cut->next, mdh_free_cut(cut);
  while ((state = crew->states))
    crew->states = state->next, mdh_free_holdings(crew, state->holdings), __builtin_free(state);
  mdh_clear(&crew->watched), mdh_clear(&crew->fragile);
  crew->remembered = 0, crew->state = mdh_state_of(crew, present);
}

/* A plan in the making. */
struct mdh_draft {
  struct mdh_crew *crew;
  struct mdh_plan *plan;
  struct mdh_holding *holdings;
  struct mdh_set *missing;  /* for each holder */
  struct mdh_set *incoming; /* what it receives from other ranks */
  int *exchanges;
};

MDH_APART void mdh_route(struct mdh_draft *draft, long from, long to, struct mdh_set set)
{
  struct mdh_plan *plan = draft->plan;
  long seats = draft->crew->seats;
  if (!set.count)
    return;
  if (from && seats)
    mdh_order(&plan->scripts[from], MDH_FETCH, 0, set);
  mdh_order(&plan->scripts[from], MDH_SEND, to ? to - seats : 0, set);
  mdh_order(&plan->scripts[to], MDH_RECEIVE, from ? from - seats : 0, set);
  mdh_update(&draft->incoming[to], MDH_UNION, set);
  draft->exchanges[from] = draft->exchanges[to] = 1;
  plan->bytes += mdh_bytes_in(set), plan->messages += mdh_messages_for(set);
}

/* Ranks send to each other. What a local device gives or takes passes through home. */
MDH_APART void mdh_route_all(struct mdh_draft *draft)
{
  const struct mdh_crew *crew = draft->crew;
  struct mdh_set *at_home = &draft->missing[0], part;
  long from, to;
  for (to = 1; to <= crew->seats; ++to)
    mdh_update(at_home, MDH_UNION, draft->missing[to]);
  for (to = crew->seats + 1; to < crew->holders; ++to) {
    struct mdh_set rest = mdh_combined(draft->missing[to], MDH_UNION, mdh_viewed(0, 0));
    for (from = 1; from < crew->holders; ++from)
      if (mdh_hulls_meet(rest, draft->holdings[from].owned)) {
        part = mdh_combined(rest, MDH_MEET, draft->holdings[from].owned);
        if (mdh_is_seat(crew, from))
          mdh_update(at_home, MDH_UNION, part);
        else
          mdh_route(draft, from, to, part), mdh_update(&rest, MDH_MINUS, part);
        mdh_clear(&part);
      }
    mdh_route(draft, 0, to, rest);
    mdh_clear(&rest);
  }
  for (from = 1; from < crew->holders; ++from) {
    part = mdh_combined(draft->holdings[from].owned, MDH_MEET, *at_home);
    if (mdh_is_seat(crew, from))
      mdh_update(&draft->plan->fetched[from], MDH_UNION, part);
    else
      mdh_route(draft, from, 0, part);
    mdh_update(&draft->holdings[from].owned, MDH_MINUS, part);
    mdh_clear(&part);
  }
}

/* The share's box without so many iterations at each end that is cut. Returns whether any are left. */
MDH_APART int mdh_find_interior(struct mdh_span_of_loop *inner, const struct mdh_cut *cut,
                                const struct mdh_share *share, long depth)
{
  const struct mdh_span_of_loop *whole = mdh_box_of(cut->key);
  long d;
  for (d = 0; d < MDH_DIMENSIONS; ++d) {
    struct mdh_span_of_loop own = share->box[d];
    long before = own.first > whole[d].first ? depth : 0;
    long after = own.first + own.count < whole[d].first + whole[d].count ? depth : 0;
    inner[d].first = own.first + before, inner[d].count = own.count - before - after;
    if (inner[d].count < own.count / 2)
      return 0;
  }
  return 1;
}

/* The least depth at which the interior needs nothing that is on its way; or zero. */
MDH_APART long mdh_halo_depth(const struct mdh_cut *cut, const struct mdh_share *share, struct mdh_set incoming)
{
  long depth;
  for (depth = 1; depth <= MDH_WIDEST_HALO; depth *= 2) {
    struct mdh_share inner = {{{0}}};
    int is_clear;
    if (!mdh_find_interior(inner.box, cut, share, depth))
      break;
    mdh_survey(&inner, cut->piece, cut->key);
    is_clear = !mdh_sets_meet(inner.sets[MDH_NEEDED], incoming);
    mdh_forget_share(&inner);
    if (is_clear)
      return depth;
  }
  return 0;
}

/* The interior runs while the halos travel, and then the rim. */
MDH_APART void mdh_order_overlapped(struct mdh_set *script, const struct mdh_cut *cut, const struct mdh_share *share,
                                    long depth)
{
  struct mdh_span_of_loop inner[MDH_DIMENSIONS], rest[MDH_DIMENSIONS];
  long d;
  mdh_find_interior(inner, cut, share, depth);
  mdh_order_box(script, inner);
  mdh_order(script, MDH_WAIT, 0, mdh_viewed(0, 0));
  __builtin_memcpy(rest, share->box, sizeof rest);
  for (d = 0; d < MDH_DIMENSIONS; rest[d] = inner[d], ++d) {
    long end = rest[d].first + rest[d].count;
    if ((rest[d].count = inner[d].first - rest[d].first))
      mdh_order_box(script, rest);
    rest[d].first = inner[d].first + inner[d].count;
    if ((rest[d].count = end - rest[d].first))
      mdh_order_box(script, rest);
  }
}

/* All overlap or none, since MPI moves little while a rank computes, and a rank that waits would wait for that. No
   share stores to what another one needs, but a vague need may say so, and that must not change on its way. */
MDH_APART int mdh_find_depths(const struct mdh_draft *draft, long *depths)
{
  const struct mdh_cut *cut = draft->plan->cut;
  long n;
  if (draft->crew->seats || cut->count < 2 || cut->piece->reads_indices || cut->piece->output_bytes ||
      cut->grid[MDH_FOLDED] > 1 || cut->all[MDH_BLIND].count)
    return 0;
  for (n = 0; n < cut->count; ++n) {
    struct mdh_set incoming = draft->incoming[cut->shares[n].holder];
    if (!incoming.count || mdh_sets_meet(incoming, cut->changed) ||
        !(depths[n] = mdh_halo_depth(cut, &cut->shares[n], incoming)))
      return 0;
  }
  return 1;
}

MDH_APART void mdh_order_work(struct mdh_draft *draft)
{
  const struct mdh_cut *cut = draft->plan->cut;
  long count = cut ? cut->count : 0, *depths = (long *)mdh_zeros(count, sizeof *depths), h;
  int overlaps = cut && mdh_find_depths(draft, depths);
  for (h = 0; h < draft->crew->holders; ++h) {
    long n = cut ? h - cut->shares[0].holder : -1;
    struct mdh_set *script = &draft->plan->scripts[h];
    if (overlaps && n >= 0 && n < count) {
      mdh_order_overlapped(script, cut, &cut->shares[n], depths[n]);
      continue;
    }
    if (draft->exchanges[h])
      mdh_order(script, MDH_WAIT, 0, mdh_viewed(0, 0));
    if (h && draft->crew->seats)
      mdh_order_if_any(script, MDH_LOAD, 0, draft->missing[h]);
    if (n >= 0 && n < count && cut->piece->run)
      mdh_order_share(script, &cut->shares[n]);
  }
  __builtin_free(depths);
}

/* A relative name is from where the program was when it loaded the library. */
MDH_APART void mdh_order_identity(struct mdh_set *script, const struct mdh_piece *piece)
{
  struct mdh_whereabouts place = mdh_pinned(piece);
  struct mdh_range pairs[2 * MDH_LONGEST_PATH / sizeof(struct mdh_range)] = {{0}};
  const char *file = __builtin_strrchr(place.library, '/');
  char *name = (char *)pairs;
  if (file && !mdh_library_info(mdh_open_library(place.library, MDH_BIND_LAZILY), MDH_LIBRARY_FOLDER, name))
    __builtin_strcat(name, file);
  else
    __builtin_strcpy(name, place.library);
  mdh_order(script, MDH_IDENTIFY, place.offset, mdh_viewed(pairs, __builtin_strlen(name) / sizeof *pairs + 1));
}

/* What each share lacks. Home merges the changes and the partial results, and so needs what those go to. */
MDH_APART void mdh_open_shares(struct mdh_draft *draft)
{
  const struct mdh_cut *cut = draft->plan->cut;
  long n;
  for (n = 0; n < cut->count; ++n) {
    const struct mdh_share *share = &cut->shares[n];
    struct mdh_set *script = &draft->plan->scripts[share->holder];
    long reply_bytes = mdh_reply_bytes(cut->piece, share);
    if (share->holder > draft->crew->seats) {
      mdh_order_identity(script, cut->piece);
      draft->plan->bytes += reply_bytes, draft->plan->messages += reply_bytes > 0;
    }
    mdh_order(script, MDH_PLACE, reply_bytes, share->hulls);
    draft->missing[share->holder] = mdh_combined(share->sets[MDH_NEEDED], MDH_MINUS,
                                                 draft->holdings[share->holder].valid);
  }
  for (n = 0; n < MDH_SETS; ++n)
    if (n == MDH_BLIND || n >= MDH_PARTIAL)
      mdh_update(&draft->missing[0], MDH_UNION, cut->all[n]);
}

/* A copy of what may have been written stays valid, unless another share may have written there too. */
MDH_APART void mdh_close_shares(struct mdh_draft *draft)
{
  const struct mdh_cut *cut = draft->plan->cut;
  long blind = 0, h, n;
  for (n = 0; n < cut->count; ++n)
    blind += mdh_bytes_in(cut->shares[n].sets[MDH_BLIND]);
  for (h = 1; h < draft->crew->holders; ++h) {
    struct mdh_holding *holding = &draft->holdings[h];
    const struct mdh_share *share = (n = h - cut->shares[0].holder) >= 0 && n < cut->count ? &cut->shares[n] : 0;
    mdh_update(&holding->valid, MDH_UNION, draft->missing[h]);
    mdh_update(&holding->valid, MDH_MINUS, cut->changed), mdh_update(&holding->owned, MDH_MINUS, cut->changed);
    if (share && blind == mdh_bytes_in(cut->all[MDH_BLIND]) &&
        !mdh_sets_meet(cut->all[MDH_BLIND], cut->all[MDH_STORED]))
      mdh_update(&holding->valid, MDH_UNION, share->sets[MDH_BLIND]);
    if (share) {
      struct mdh_set windows = mdh_windows_of(share);
      mdh_update(&holding->valid, MDH_UNION, share->sets[MDH_STORED]);
      mdh_update(&holding->owned, MDH_UNION, share->sets[MDH_STORED]);
      mdh_update(&holding->placed, MDH_UNION, windows);
      mdh_clear(&windows);
    }
  }
}

MDH_APART void mdh_drop(struct mdh_draft *draft, struct mdh_set dropped)
{
  long h;
  for (h = 1; h < draft->crew->holders; ++h) {
    struct mdh_holding *holding = &draft->holdings[h];
    mdh_update(&holding->valid, MDH_MINUS, dropped), mdh_update(&holding->owned, MDH_MINUS, dropped);
    if (dropped.count && holding->placed.count && !holding->valid.count) {
      mdh_order(&draft->plan->scripts[h], MDH_RELEASE, 0, mdh_viewed(0, 0));
      mdh_clear(&holding->placed);
    }
  }
}

/* For the step of a cut. With none, home gets the `gathered` bytes, and the others then forget the `dropped` ones. */
MDH_APART struct mdh_plan *mdh_new_plan(struct mdh_crew *crew, const struct mdh_cut *cut, struct mdh_set gathered,
                                        struct mdh_set dropped)
{
  struct mdh_plan *plan = (struct mdh_plan *)mdh_zeros(1, sizeof *plan);
  struct mdh_draft draft;
  long h;
  plan->cut = cut, plan->before = crew->state;
  plan->scripts = (struct mdh_set *)mdh_zeros(crew->holders, sizeof *plan->scripts);
  plan->fetched = (struct mdh_set *)mdh_zeros(crew->holders, sizeof *plan->fetched);
  draft.crew = crew, draft.plan = plan, draft.holdings = mdh_copied_holdings(crew);
  draft.missing = (struct mdh_set *)mdh_zeros(2 * crew->holders, sizeof *draft.missing);
  draft.incoming = draft.missing + crew->holders, draft.exchanges = (int *)mdh_zeros(crew->holders, sizeof(int));
  if (cut)
    mdh_open_shares(&draft);
  mdh_update(&draft.missing[0], MDH_UNION, gathered);
  mdh_route_all(&draft);
  mdh_order_work(&draft);
  if (cut)
    mdh_close_shares(&draft);
  mdh_drop(&draft, dropped);
  plan->after = mdh_state_of(crew, draft.holdings);
  for (h = 0; h < crew->holders; ++h) {
    plan->has_ranks |= h > crew->seats && plan->scripts[h].count;
    mdh_clear(&draft.missing[h]), mdh_clear(&draft.incoming[h]);
  }
  __builtin_free(draft.missing), __builtin_free(draft.exchanges);
  return plan;
}
