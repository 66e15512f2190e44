/* A step that is too large for its devices, as slices that pass through them. Each device has two hands, so that one
   copies while the other's kernels run. The hands take slices as they become free, and so by their speed. */

enum { MDH_MOST_SLICES_OF_A_STEP = 1 << 16, MDH_MOST_PASSES = 64, MDH_TURN_US = 20 };

struct mdh_stream {
  struct mdh_crew *crew;
  const struct mdh_cut *cut;
  const void *slots;
  long taken, merged;
};

struct mdh_streamer {
  struct mdh_stream *stream;
  struct mdh_hand *hand;
};

/* For the windows of one hand. The rest is for the kernels' scratch, and for windows to grow. */
MDH_APART long mdh_budget(const struct mdh_crew *crew, int streams)
{
  long least = crew->hands[1].capacity, h;
  for (h = 2; h <= crew->seats; ++h)
    least = crew->hands[h].capacity < least ? crew->hands[h].capacity : least;
  return streams ? least / 4 * 3 / streams : least / 3 * 2;
}

/* OpenCL may allow one buffer only a quarter of a device's memory. */
MDH_APART int mdh_fits(const struct mdh_crew *crew, const struct mdh_share *share, int streams)
{
  struct mdh_set windows = mdh_windows_of(share);
  int fits = mdh_bytes_in(windows) <= mdh_budget(crew, streams);
  long h, n;
  for (h = 1; h <= crew->seats; ++h)
    for (n = 0; n < windows.count; ++n)
      fits &= mdh_length(windows.at[n]) <= crew->hands[h].largest_window;
  mdh_clear(&windows);
  return fits;
}

MDH_APART int mdh_fits_whole(const struct mdh_crew *crew, const struct mdh_cut *cut)
{
  long n = 0;
  while (n < cut->count && mdh_fits(crew, &cut->shares[n], 0))
    ++n;
  return n == cut->count;
}

/* Each array counts for itself as well, since the windows of those that lie in one another do not shrink at first. */
MDH_APART long mdh_bulk(const struct mdh_share *share)
{
  long bytes = mdh_window_bytes(share), n;
  for (n = 0; n < share->hulls.count; ++n)
    bytes += mdh_length(share->hulls.at[n]);
  return bytes;
}

/* Along whichever dimension shrinks it most. Where none does, as at an edge that wraps round, along the first. */
MDH_APART struct mdh_cut *mdh_halves(const struct mdh_cut *cut, const struct mdh_share *share)
{
  long bytes = mdh_bulk(share), bar = bytes - bytes / 64, d;
  struct mdh_cut *best = 0;
  for (d = 0; d < MDH_DIMENSIONS; ++d) {
    long grid[MDH_DIMENSIONS] = {1, 1, 1};
    struct mdh_cut *halves;
    if (cut->piece->wanted[d] == MDH_NOT_CUT || share->box[d].count < 2)
      continue;
    grid[d] = 2, halves = mdh_cut_of_box(cut->piece, cut->key, share->box, grid, 1, 0);
    bytes = (mdh_bulk(&halves->shares[0]) + mdh_bulk(&halves->shares[1])) / 2;
    if ((!best || bytes < bar) && mdh_shares_are_apart(halves))
      mdh_free_cut(best), best = halves, bar = bytes < bar ? bytes : bar;
    else
      mdh_free_cut(halves);
  }
  return best;
}

/* Moves the share to the cut, in as many slices as it takes. Returns whether the `most` are enough. */
MDH_APART int mdh_add_slices(const struct mdh_crew *crew, struct mdh_cut *cut, struct mdh_share *share, long most)
{
  struct mdh_cut *halves;
  long d;
  int fits;
  if (!mdh_fits(crew, share, cut->streams)) {
    halves = mdh_halves(cut, share);
    fits = halves && mdh_add_slices(crew, cut, &halves->shares[0], most) &&
           mdh_add_slices(crew, cut, &halves->shares[1], most);
    return mdh_free_cut(halves), fits;
  }
  for (d = 0; d < MDH_DIMENSIONS; ++d)
    if (share->box[d].count > 0 && mdh_box_of(cut->key)[d].count / share->box[d].count > cut->grid[d])
      cut->grid[d] = mdh_box_of(cut->key)[d].count / share->box[d].count;
  if (!(cut->count & (cut->count - 1)))
    cut->shares = (struct mdh_share *)mdh_regrown(cut->shares, (2 * cut->count + 1) * sizeof *share);
  cut->shares[cut->count++] = *share, __builtin_memset(share, 0, sizeof *share);
  return cut->count <= most && cut->count <= MDH_MOST_SLICES_OF_A_STEP;
}

/* For two hands at each device, or else for one. Null if the slices never fit. */
MDH_APART struct mdh_cut *mdh_sliced(const struct mdh_crew *crew, const struct mdh_piece *piece, const void *slots)
{
  static const long uncut[MDH_DIMENSIONS] = {1, 1, 1};
  int streams;
  for (streams = 2; streams; --streams) {
    struct mdh_cut *cut = mdh_empty_cut(piece, slots), *whole = mdh_new_cut(piece, slots, uncut, 1, 0);
    /* A gather from all over a large array would fit only in slices of an iteration or two. */
    long most = MDH_MOST_PASSES * (mdh_bulk(whole->shares) / (mdh_budget(crew, streams) + 1) + 1);
    int fits;
    cut->streams = streams, fits = mdh_add_slices(crew, cut, whole->shares, most);
    mdh_free_cut(whole);
    if (fits && (mdh_unite_shares(cut), mdh_shares_are_apart(cut)))
      return cut;
    mdh_free_cut(cut);
  }
  return 0;
}

/* What the hand's last slice has left in the windows that this one has too, such as the second factor of a product. */
MDH_APART struct mdh_set mdh_left_behind(const struct mdh_cut *cut, const struct mdh_share *last,
                                         struct mdh_set windows)
{
  struct mdh_set kept = {0}, old = mdh_windows_of(last);
  long n, k;
  for (n = 0; n < windows.count; ++n)
    for (k = 0; k < old.count; ++k)
      if (mdh_sets_equal(mdh_viewed(&windows.at[n], 1), mdh_viewed(&old.at[k], 1)))
        mdh_push(&kept, old.at[k].start, old.at[k].end);
  mdh_update(&kept, MDH_MEET, last->sets[MDH_NEEDED]), mdh_update(&kept, MDH_MINUS, cut->changed);
  mdh_clear(&old);
  return kept;
}

/* Returns whether the device had room. If not, home runs the slice when its turn comes. */
MDH_APART int mdh_run_slice(const struct mdh_streamer *streamer, const struct mdh_share *share,
                            const struct mdh_share *last)
{
  const struct mdh_cut *cut = streamer->stream->cut;
  struct mdh_set windows = mdh_windows_of(share), script = {0}, kept = {0}, missing;
  int has_room = streamer->hand->seating->place_windows(streamer->hand, windows, 1);
  if (last)
    kept = mdh_left_behind(cut, last, windows);
  missing = mdh_combined(share->sets[MDH_NEEDED], MDH_MINUS, kept);
  mdh_order(&script, MDH_PLACE, mdh_reply_bytes(cut->piece, share), share->hulls);
  mdh_order(&script, MDH_LOAD, 0, missing);
  mdh_order_share(&script, share);
  mdh_order(&script, MDH_FETCH, 0, share->sets[MDH_STORED]);
  if (has_room)
    mdh_follow(streamer->hand, script, cut->piece, streamer->stream->slots);
  mdh_clear(&windows), mdh_clear(&script), mdh_clear(&kept), mdh_clear(&missing);
  return has_room;
}

MDH_APART void *mdh_take_slices(void *argument)
{
  const struct mdh_streamer *streamer = (const struct mdh_streamer *)argument;
  struct mdh_stream *stream = streamer->stream;
  const struct mdh_piece *piece = stream->cut->piece;
  const struct mdh_share *last = 0;
  struct mdh_hand *home = stream->crew->hands;
  long n;
  while ((n = __atomic_fetch_add(&stream->taken, 1, __ATOMIC_RELAXED)) < stream->cut->count) {
    struct mdh_share share = stream->cut->shares[n];
    struct mdh_set script = {0};
    last = mdh_run_slice(streamer, &share, last) ? &stream->cut->shares[n] : 0;
    while (__atomic_load_n(&stream->merged, __ATOMIC_ACQUIRE) != n)
      mdh_sleep(MDH_TURN_US);
    if (!last) {
      share.holder = 0, home->run.reason = "memory";
      mdh_order(&script, MDH_PLACE, piece->output_bytes, share.hulls), mdh_order_share(&script, &share);
      mdh_follow(home, script, piece, stream->slots), mdh_clear(&script);
    }
    mdh_take_reply(piece, &share, (last ? streamer->hand : home)->reply,
                   stream->crew->outputs + n * piece->output_bytes);
    __atomic_store_n(&stream->merged, n + 1, __ATOMIC_RELEASE);
  }
  mdh_release_hand(streamer->hand);
  return 0;
}

/* Home has all the data before, and after. */
MDH_APART void mdh_stream(struct mdh_crew *crew, const struct mdh_cut *cut, const void *slots)
{
  struct mdh_streamer streamers[2 * crew->seats], *streamer = streamers;
  struct mdh_stream stream = {0};
  long h;
  mdh_retreat(crew);
  mdh_reserve_outputs(crew, cut);
  stream.crew = crew, stream.cut = cut, stream.slots = slots;
  for (h = 1; h <= cut->streams * crew->seats; ++h) {
    struct mdh_hand *hand = &crew->hands[h];
    if ((hand->device || !crew->seating->open(hand, h - crew->seats - 1)) &&
        !crew->seating->prepare(hand, cut->piece->program))
      streamer->stream = &stream, streamer->hand = hand, ++streamer;
  }
  mdh_side_by_side(mdh_take_slices, streamers, streamer - streamers, sizeof *streamers);
}
