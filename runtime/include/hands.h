/* A hand is what runs shares: the program's own memory and threads (home), another rank, or a device. Whichever it is,
   it follows a script. A script is a list of pairs: a verb with its detail and a count, and then so many ranges. */

enum mdh_verb {
  MDH_IDENTIFY, /* the piece: its offset, and then its library's name */
  MDH_PLACE,    /* make room for the hull of each array; the detail is the size of the reply */
  MDH_FETCH,    /* from the device */
  MDH_LOAD,     /* to the device */
  MDH_SEND,     /* to the rank in the detail */
  MDH_RECEIVE,
  MDH_WAIT,
  MDH_SNAP,   /* remember what may be written */
  MDH_EMPTY,  /* fill the table in the detail with its identity */
  MDH_RUN,    /* on a box */
  MDH_CHANGE, /* reply with what was remembered as it is now, and with a bit for each byte that has changed */
  MDH_GIVE,   /* reply with these bytes */
  MDH_RELEASE /* nothing that it holds is needed any more */
};

enum { MDH_VERB_BITS = 8, MDH_DIRECT_BYTES = 64 << 10 };
#define MDH_GRANULE (64ul << 20)
#define MDH_HUGE_PAGE (2ul << 20)
#define MDH_MOST_RETAINED (1l << 30)

/* Memory of a hand's own, which stands for a range of the program's. */
struct mdh_window {
  struct mdh_range range;
  void *memory;
  struct mdh_window *next;
};

struct mdh_hand;

/* What a hand needs of a device, which is its seat. Only units with kernels have one. */
struct mdh_seating {
  const void *driver;
  const char *name;
  long place;
  const char *(*open)(struct mdh_hand *, long position); /* a failure's word, or null */
  const char *(*prepare)(struct mdh_hand *, void *program);
  int (*place_windows)(struct mdh_hand *, struct mdh_set ranges, int is_exclusive);
  void (*copy)(struct mdh_hand *, struct mdh_set, int is_upload, int with_home);
  int (*launch)(struct mdh_hand *, const struct mdh_piece *, const void *slots, struct mdh_set hulls);
};

struct mdh_tally {
  long bytes, kernels, items;
};

struct mdh_hand {
  int is_home, is_local;
  struct mdh_window *replicas; /* in address space, of which only the pages that it uses exist */
  struct mdh_set mapped;
  const struct mdh_seating *seating;
  void *device; /* null unless it is seated */
  void *programs;
  struct mdh_window *windows;
  long capacity, largest_window;
  double speed;
  char *reply;
  long reply_bytes, reply_room;
  struct mdh_run run;
  struct mdh_tally tally;
};

extern void *mdh_map(void *, unsigned long, int, int, int, long) __asm__("mmap");
extern int mdh_unmap(void *, unsigned long) __asm__("munmap");
extern int mdh_advise(void *, unsigned long, int) __asm__("madvise");

enum { MDH_READ_AND_WRITE = 3, MDH_PRIVATE_UNRESERVED = 0x4022, MDH_HUGE_PAGES = 14 };

MDH_APART void mdh_order(struct mdh_set *script, enum mdh_verb verb, long detail, struct mdh_set ranges)
{
  long n;
  mdh_push(script, verb | (unsigned long)detail << MDH_VERB_BITS, ranges.count);
  for (n = 0; n < ranges.count; ++n)
    mdh_push(script, ranges.at[n].start, ranges.at[n].end);
}

MDH_INLINE void mdh_order_if_any(struct mdh_set *script, enum mdh_verb verb, long detail, struct mdh_set ranges)
{
  if (ranges.count)
    mdh_order(script, verb, detail, ranges);
}

MDH_APART struct mdh_window *mdh_window_at(struct mdh_window *window, unsigned long address)
{
  while (window && address - window->range.start >= (unsigned long)mdh_length(window->range))
    window = window->next;
  return window;
}

/* Where the hand has this address in the host's memory. */
MDH_APART char *mdh_own(const struct mdh_hand *hand, unsigned long address)
{
  const struct mdh_window *window = hand->is_home ? 0 : mdh_window_at(hand->replicas, address);
  return window ? (char *)window->memory + (address - window->range.start) : (char *)address;
}

/* Widens the range over the windows that it meets, and moves those to a list of their own. */
MDH_APART struct mdh_window *mdh_take_windows(struct mdh_window **link, struct mdh_range *range)
{
  struct mdh_window *taken = 0, *window;
  while ((window = *link))
    if (mdh_ranges_meet(window->range, *range))
      *link = window->next, window->next = taken, taken = window;
    else
      link = &window->next;
  for (window = taken; window; window = window->next)
    mdh_widen(range, window->range);
  return taken;
}

MDH_APART void mdh_add_window(struct mdh_window **list, struct mdh_range range, void *memory)
{
  struct mdh_window *window = (struct mdh_window *)mdh_regrown(0, sizeof *window);
  window->range = range, window->memory = memory, window->next = *list, *list = window;
}

MDH_APART void mdh_free_replicas(struct mdh_window *window)
{
  while (window) {
    struct mdh_window *next = window->next;
    mdh_unmap(window->memory, mdh_length(window->range));
    __builtin_free(window);
    window = next;
  }
}

/* With a margin, since vectors may read a little beyond a share. Addresses keep their alignment. */
MDH_APART void mdh_replicate(struct mdh_hand *hand, struct mdh_range hull)
{
  struct mdh_window *old = mdh_window_at(hand->replicas, hull.start), *window;
  struct mdh_range range;
  unsigned long length, skipped;
  char *memory;
  long n;
  range.start = hull.start > MDH_HUGE_PAGE ? hull.start - MDH_HUGE_PAGE : 0, range.end = hull.end + MDH_HUGE_PAGE;
  if (old && old->range.start <= range.start && old->range.end >= range.end)
    return;
  range.start -= range.start % MDH_GRANULE, range.end += -range.end % MDH_GRANULE;
  old = mdh_take_windows(&hand->replicas, &range), length = mdh_length(range);
  memory = (char *)mdh_map(0, length + MDH_HUGE_PAGE, MDH_READ_AND_WRITE, MDH_PRIVATE_UNRESERVED, -1, 0);
  if (memory == (char *)-1)
    mdh_give_up("<spread>", "a worker has run out of address space");
  skipped = -(unsigned long)memory % MDH_HUGE_PAGE;
  mdh_unmap(memory, skipped), mdh_unmap(memory + skipped + length, MDH_HUGE_PAGE - skipped);
  mdh_advise(memory += skipped, length, MDH_HUGE_PAGES);
  for (n = 0; n < hand->mapped.count && !hand->device; ++n)
    for (window = old; window; window = window->next) {
      struct mdh_range part = hand->mapped.at[n];
      part.start = part.start > window->range.start ? part.start : window->range.start;
      part.end = part.end < window->range.end ? part.end : window->range.end;
      if (part.start < part.end)
        __builtin_memcpy(memory + (part.start - range.start),
                         (char *)window->memory + (part.start - window->range.start), mdh_length(part));
    }
  mdh_free_replicas(old);
  mdh_add_window(&hand->replicas, range, memory);
}

MDH_APART void mdh_place(struct mdh_hand *hand, struct mdh_set hulls, long reply_bytes)
{
  long n;
  if (reply_bytes > hand->reply_room)
    hand->reply = (char *)mdh_regrown(hand->reply, hand->reply_room = reply_bytes);
  hand->reply_bytes = reply_bytes;
  for (n = 0; n < hulls.count && !hand->is_home; ++n)
    if (hulls.at[n].end) {
      mdh_replicate(hand, hulls.at[n]);
      mdh_update(&hand->mapped, MDH_UNION, mdh_viewed(&hulls.at[n], 1));
    }
  if (hand->device && !hand->is_local) {
    struct mdh_set windows = mdh_sorted(hulls.at, hulls.count);
    if (!hand->seating->place_windows(hand, windows, 0))
      mdh_give_up("<spread>", "a rank's device has run out of memory");
    mdh_clear(&windows);
  }
}

/* A replica's pages stay for the next region, unless they are many. */
MDH_APART void mdh_release_hand(struct mdh_hand *hand)
{
  if (hand->device)
    hand->seating->place_windows(hand, mdh_viewed(0, 0), 1);
  if (mdh_bytes_in(hand->mapped) > MDH_MOST_RETAINED) {
    mdh_free_replicas(hand->replicas), hand->replicas = 0;
    mdh_clear(&hand->mapped);
  }
}

/* Those of the ranges that are shorter than `limit`. With no buffer, it only counts their bytes. */
MDH_APART long mdh_pack(const struct mdh_hand *hand, struct mdh_set set, long limit, char *buffer, int is_unpacking)
{
  long bytes = 0, n;
  for (n = 0; n < set.count; ++n) {
    long length = mdh_length(set.at[n]);
    if (length >= limit)
      continue;
    if (buffer && is_unpacking)
      __builtin_memcpy(mdh_own(hand, set.at[n].start), buffer + bytes, length);
    else if (buffer)
      __builtin_memcpy(buffer + bytes, mdh_own(hand, set.at[n].start), length);
    bytes += length;
  }
  return bytes;
}

/* Long ranges are messages of their own, and the others are packed into one. */
MDH_INLINE long mdh_packing_limit(struct mdh_set set)
{
  return set.count > 1 ? MDH_DIRECT_BYTES : 0;
}

MDH_APART long mdh_messages_for(struct mdh_set set)
{
  long messages = 0, packed = 0, n;
  for (n = 0; n < set.count; ++n)
    if (mdh_length(set.at[n]) < mdh_packing_limit(set))
      packed += mdh_length(set.at[n]);
    else
      messages += (mdh_length(set.at[n]) - 1) / MDH_LONGEST_MESSAGE + 1;
  return messages + (packed + MDH_LONGEST_MESSAGE - 1) / MDH_LONGEST_MESSAGE;
}

struct mdh_parcel {
  struct mdh_parcel *next;
  struct mdh_set unpacked; /* empty if it is sent */
};

MDH_APART void mdh_post_set(const struct mdh_hand *hand, int is_received, long peer, struct mdh_set set,
                            struct mdh_parcel **parcels)
{
  long limit = mdh_packing_limit(set), bytes = mdh_pack(hand, set, limit, 0, 0), n;
  struct mdh_parcel *parcel;
  for (n = 0; n < set.count; ++n)
    if (mdh_length(set.at[n]) >= limit)
      mdh_post(mdh_process->world, is_received, peer, mdh_own(hand, set.at[n].start), mdh_length(set.at[n]));
  if (!bytes)
    return;
  parcel = (struct mdh_parcel *)mdh_regrown(0, sizeof *parcel + bytes);
  parcel->next = *parcels, parcel->unpacked = mdh_viewed(set.at, is_received ? set.count : 0), *parcels = parcel;
  if (!is_received)
    mdh_pack(hand, set, limit, (char *)(parcel + 1), 0);
  mdh_post(mdh_process->world, is_received, peer, parcel + 1, bytes);
}

MDH_APART void mdh_await_parcels(const struct mdh_hand *hand, struct mdh_parcel **parcels)
{
  struct mdh_parcel *parcel;
  mdh_complete(mdh_process->world);
  while ((parcel = *parcels)) {
    mdh_pack(hand, parcel->unpacked, mdh_packing_limit(parcel->unpacked), (char *)(parcel + 1), 1);
    *parcels = parcel->next;
    __builtin_free(parcel);
  }
}

MDH_INLINE void mdh_copy_if_seated(struct mdh_hand *hand, struct mdh_set set, int is_upload, int with_home)
{
  if (hand->device)
    hand->seating->copy(hand, set, is_upload, with_home);
}

/* Where the device turns the piece down, the CPU runs it on the replica. */
MDH_APART void mdh_run_box(struct mdh_hand *hand, const struct mdh_piece *piece, const void *slots,
                           const struct mdh_range *box, struct mdh_set hulls)
{
  long own[piece->bytes / sizeof(long) + 1], n;
  char **bases = (char **)((char *)own + __builtin_offsetof(struct mdh_slots, bases));
  struct mdh_set windows = {0};
  __builtin_memcpy(own, slots, piece->bytes);
  __builtin_memcpy(own, box, MDH_DIMENSIONS * sizeof *box);
  if (hand->device && hand->seating->launch(hand, piece, own, hulls))
    return;
  for (n = 0; n < piece->arrays; ++n)
    bases[n] += (unsigned long)mdh_own(hand, hulls.at[n].start) - hulls.at[n].start;
  if (hand->device)
    windows = mdh_sorted(hulls.at, hulls.count);
  mdh_copy_if_seated(hand, windows, 0, 0);
  piece->run(&hand->run, own, hand->reply);
  mdh_copy_if_seated(hand, windows, 1, 0);
  mdh_clear(&windows);
}

MDH_INLINE long mdh_change_bytes(long bytes)
{
  return bytes + (bytes + 7) / 8;
}

/* `content` has what the set held before, and gets what it holds now. */
MDH_APART void mdh_mark_changes(const struct mdh_hand *hand, struct mdh_set set, char *content)
{
  long bytes = mdh_bytes_in(set), at = 0, n, k;
  char *marks = (char *)__builtin_memset(content + bytes, 0, (bytes + 7) / 8);
  for (n = 0; n < set.count; at += mdh_length(set.at[n++])) {
    const char *now = mdh_own(hand, set.at[n].start);
    for (k = 0; k < mdh_length(set.at[n]); ++k)
      if (k + 8 <= mdh_length(set.at[n]) && !__builtin_memcmp(content + at + k, now + k, 8))
        k += 7;
      else if (content[at + k] != now[k])
        content[at + k] = now[k], marks[(at + k) / 8] |= 1 << (at + k) % 8;
  }
}

/* At home. No byte is stored that the loops have not changed: it may be another thread's, or read-only. */
MDH_APART void mdh_apply_changes(struct mdh_set set, const char *content)
{
  const char *marks = content + mdh_bytes_in(set);
  long at = 0, n, k;
  for (n = 0; n < set.count; at += mdh_length(set.at[n++]))
    for (k = 0; k < mdh_length(set.at[n]); ++k)
      if (!marks[(at + k) / 8])
        k += 7 - (at + k) % 8;
      else if (marks[(at + k) / 8] >> (at + k) % 8 & 1)
        ((char *)set.at[n].start)[k] = content[at + k];
}

/* A reply starts with the piece's outputs. */
MDH_APART void mdh_follow(struct mdh_hand *hand, struct mdh_set script, const struct mdh_piece *piece,
                          const void *slots)
{
  struct mdh_parcel *parcels = 0;
  struct mdh_set hulls = {0};
  long replied = piece ? piece->output_bytes : 0, at, n;
  hand->reply_bytes = 0;
  for (at = 0; at < script.count; at += 1 + script.at[at].end) {
    struct mdh_set set = mdh_viewed(script.at + at + 1, script.at[at].end);
    long verb = script.at[at].start % (1 << MDH_VERB_BITS), detail = script.at[at].start >> MDH_VERB_BITS;
    switch (verb) {
    case MDH_PLACE: mdh_place(hand, hulls = set, detail); break;
    case MDH_FETCH:
    case MDH_LOAD: mdh_copy_if_seated(hand, set, verb == MDH_LOAD, hand->is_local); break;
    case MDH_SEND:
    case MDH_RECEIVE: mdh_post_set(hand, verb == MDH_RECEIVE, detail, set, &parcels); break;
    case MDH_WAIT: mdh_await_parcels(hand, &parcels); break;
    case MDH_RUN: mdh_run_box(hand, piece, slots, set.at, hulls); break;
    case MDH_RELEASE: mdh_release_hand(hand); break;
    case MDH_EMPTY:
      for (n = 0; n < set.count; ++n)
        piece->tables[detail].clear(mdh_own(hand, set.at[n].start), mdh_length(set.at[n]) / piece->tables[detail].unit);
      mdh_copy_if_seated(hand, set, 1, 0);
      break;
    case MDH_SNAP:
    case MDH_GIVE:
      mdh_copy_if_seated(hand, set, 0, 0);
      replied += mdh_pack(hand, set, ~0ul >> 1, hand->reply + replied, 0) * (verb == MDH_GIVE);
      break;
    case MDH_CHANGE:
      mdh_copy_if_seated(hand, set, 0, 0);
      mdh_mark_changes(hand, set, hand->reply + replied);
      replied += mdh_change_bytes(mdh_bytes_in(set));
    }
  }
}

MDH_APART long mdh_reply_bytes(const struct mdh_piece *piece, const struct mdh_share *share)
{
  long bytes = piece->output_bytes, n;
  for (n = MDH_PARTIAL; n < MDH_SETS && share->holder; ++n)
    bytes += mdh_bytes_in(share->sets[n]);
  return bytes + (share->holder ? mdh_change_bytes(mdh_bytes_in(share->sets[MDH_BLIND])) : 0);
}

MDH_INLINE void mdh_order_box(struct mdh_set *script, const struct mdh_span_of_loop *box)
{
  struct mdh_range pairs[MDH_DIMENSIONS];
  mdh_order(script, MDH_RUN, 0,
            mdh_viewed((struct mdh_range *)__builtin_memcpy(pairs, box, sizeof pairs), MDH_DIMENSIONS));
}

/* Once it has all that it needs. Home works in place, and its share is the first to merge. */
MDH_APART void mdh_order_share(struct mdh_set *script, const struct mdh_share *share)
{
  long n;
  if (share->holder)
    mdh_order_if_any(script, MDH_SNAP, 0, share->sets[MDH_BLIND]);
  for (n = 0; n < MDH_MOST_TABLES && share->holder; ++n)
    mdh_order_if_any(script, MDH_EMPTY, n, share->sets[MDH_PARTIAL + n]);
  mdh_order_box(script, share->box);
  if (share->holder)
    mdh_order_if_any(script, MDH_CHANGE, 0, share->sets[MDH_BLIND]);
  for (n = 0; n < MDH_MOST_TABLES && share->holder; ++n)
    mdh_order_if_any(script, MDH_GIVE, 0, share->sets[MDH_PARTIAL + n]);
}

MDH_APART void mdh_take_reply(const struct mdh_piece *piece, const struct mdh_share *share, char *reply, char *outputs)
{
  long n, k;
  if (piece->output_bytes)
    __builtin_memcpy(outputs, reply, piece->output_bytes), reply += piece->output_bytes;
  if (!share->holder || !reply)
    return;
  mdh_apply_changes(share->sets[MDH_BLIND], reply);
  reply += mdh_change_bytes(mdh_bytes_in(share->sets[MDH_BLIND]));
  for (n = 0; n < MDH_MOST_TABLES; ++n)
    for (k = 0; k < share->sets[MDH_PARTIAL + n].count; ++k) {
      struct mdh_range range = share->sets[MDH_PARTIAL + n].at[k];
      piece->tables[n].merge((char *)range.start, reply, mdh_length(range) / piece->tables[n].unit);
      reply += mdh_length(range);
    }
}
