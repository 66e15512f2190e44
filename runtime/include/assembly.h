/* New sparse arrays. Each part of a loop fills a sheet, a fibre at a time, and the sheets are joined at the end. */

enum { MDH_FIRST_CAPACITY = 256, MDH_PART_WORK = 8192, MDH_PARTS_PER_THREAD = 16, MDH_WORD = 64 };

/* What a thread needs for a sheet. The sheets that it fills lie end to end in its scratch memory. */
struct mdh_desk {
  struct mdh_block *block;
  char *crd, *values;
  long count, capacity;
  /* A dense row, which is all zeros between fibres. */
  char *sums;
  unsigned char *seen;
  long *touched;
  unsigned long *words, *groups; /* a bit for each coordinate, and one for each word of those */
  int is_taken;
};

struct mdh_sheet {
  /* Generated code knows these by their places. */
  long count, capacity;
  char *crd, *values, *sums;
  unsigned char *seen;
  long *touched;
  long prefix[MDH_MOST_DIMENSIONS];

  struct mdh_result *result;
  long desk, first; /* its entries lie at that desk, from `first` to just below `count` */
  long *fibres; /* for each, its prefix and the count at its end */
  long fibre_count, fibre_capacity;
  long before; /* the entries of earlier sheets */
  int is_unsorted;
  char apart[64]; /* from the next thread's */
};

struct mdh_result {
  struct mdh_tensor *tensor;
  int order[MDH_MOST_DIMENSIONS];
  struct mdh_buffer crd; /* only its type */
  long work; /* the entries of the operands */
  struct mdh_sheet *sheets;
  struct mdh_desk *desks; /* one for each sheet, of which a thread takes the first that is free */
  long sheet_count;
};

MDH_INLINE long mdh_fibre_length(const struct mdh_result *result)
{
  return result->tensor->shape[result->order[result->tensor->rank - 1]];
}

MDH_APART long mdh_count_parts(char *handle, long iterations, long threads)
{
  long parts = ((struct mdh_result *)handle)->work / MDH_PART_WORK;
  long most = threads > 1 ? threads * MDH_PARTS_PER_THREAD : 1;
  parts = parts < most ? parts : most;
  return parts > iterations ? (iterations > 0 ? iterations : 1) : parts > 0 ? parts : 1;
}

MDH_APART char *mdh_add_sheets(char *handle, long count)
{
  struct mdh_result *result = (struct mdh_result *)handle;
  long first = result->sheet_count, total = first + count, number;
  mdh_check_fits(result->tensor, &result->crd, mdh_fibre_length(result) - (mdh_fibre_length(result) > 0));
  result->sheets = (struct mdh_sheet *)mdh_resize(result->tensor, result->sheets, total, sizeof *result->sheets);
  result->desks = (struct mdh_desk *)mdh_resize(result->tensor, result->desks, total, sizeof *result->desks);
  __builtin_memset(result->sheets + first, 0, count * sizeof *result->sheets);
  __builtin_memset(result->desks + first, 0, count * sizeof *result->desks);
  for (number = first; number < total; ++number)
    result->sheets[number].result = result;
  result->sheet_count = total;
  return (char *)(result->sheets + first);
}

MDH_INLINE struct mdh_desk *mdh_desk_of(const struct mdh_sheet *sheet)
{
  return sheet->result->desks + sheet->desk;
}

MDH_APART char *mdh_take_sheet(char *first, long part, long needs_row)
{
  struct mdh_sheet *sheet = (struct mdh_sheet *)first + part;
  const struct mdh_tensor *tensor = sheet->result->tensor;
  struct mdh_desk *desk;
  long length = mdh_fibre_length(sheet->result);
  while (__atomic_exchange_n(&(desk = mdh_desk_of(sheet))->is_taken, 1, __ATOMIC_ACQUIRE))
    ++sheet->desk;
  if (needs_row && !desk->sums) {
    desk->sums = (char *)mdh_zeros(tensor, length, tensor->values.size);
    desk->seen = (unsigned char *)mdh_zeros(tensor, length, 1);
    desk->touched = (long *)mdh_zeros(tensor, length + 1, sizeof(long));
    desk->words = (unsigned long *)mdh_zeros(tensor, length / MDH_WORD + 1, sizeof(long));
    desk->groups = (unsigned long *)mdh_zeros(tensor, length / MDH_WORD / MDH_WORD + 1, sizeof(long));
  }
  sheet->first = sheet->count = desk->count, sheet->capacity = desk->capacity;
  sheet->crd = desk->crd, sheet->values = desk->values;
  sheet->sums = desk->sums, sheet->seen = desk->seen, sheet->touched = desk->touched;
  return (char *)sheet;
}

MDH_APART void mdh_leave_sheet(char *pointer)
{
  struct mdh_sheet *sheet = (struct mdh_sheet *)pointer;
  mdh_desk_of(sheet)->count = sheet->count;
  __atomic_store_n(&mdh_desk_of(sheet)->is_taken, 0, __ATOMIC_RELEASE);
}

/* A block from an earlier run is used whole. */
MDH_APART void mdh_grow_sheet(char *pointer)
{
  struct mdh_sheet *sheet = (struct mdh_sheet *)pointer;
  const struct mdh_result *result = sheet->result;
  struct mdh_desk *desk = mdh_desk_of(sheet), old = *desk;
  long size = result->tensor->values.size, wanted = old.capacity ? 4 * old.capacity : MDH_FIRST_CAPACITY + result->work;
  if (!(desk->values = mdh_reserve(&desk->block, wanted * (size + result->crd.size))))
    mdh_reject(result->tensor, "there is no memory for %ld entries", wanted);
  desk->capacity = desk->block->size / (size + result->crd.size), desk->crd = desk->values + desk->capacity * size;
  if (old.capacity) {
    __builtin_memcpy(desk->values, old.values, old.capacity * size);
    __builtin_memcpy(desk->crd, old.crd, old.capacity * result->crd.size);
    __builtin_free(old.block);
  }
  sheet->capacity = desk->capacity, sheet->crd = desk->crd, sheet->values = desk->values;
}

/* Compares two prefixes. */
MDH_INLINE int mdh_precedes(const long *first, const long *second, int rank)
{
  int at = 0;
  while (at < rank - 1 && first[at] == second[at])
    ++at;
  return at < rank - 1 && first[at] < second[at];
}

MDH_INLINE void mdh_note_fibre(struct mdh_sheet *sheet, long count)
{
  const struct mdh_tensor *tensor = sheet->result->tensor;
  long *fibre;
  int at, rank = tensor->rank;
  if (sheet->fibre_count == sheet->fibre_capacity) {
    sheet->fibre_capacity = 2 * sheet->fibre_capacity + MDH_FIRST_CAPACITY;
    sheet->fibres = (long *)mdh_resize(tensor, sheet->fibres, sheet->fibre_capacity, rank * sizeof(long));
  }
  fibre = sheet->fibres + sheet->fibre_count++ * rank;
  for (at = 0; at < rank - 1; ++at)
    fibre[at] = sheet->prefix[at];
  fibre[rank - 1] = sheet->count = count;
  sheet->is_unsorted |= fibre > sheet->fibres && !mdh_precedes(fibre - rank, fibre, rank);
}

/* The sheet now has `count` entries. `falls` says whether a coordinate was no greater than the one before. */
MDH_APART void mdh_close_fibre(char *pointer, long count, long falls)
{
  struct mdh_sheet *sheet = (struct mdh_sheet *)pointer;
  sheet->is_unsorted |= falls != 0;
  mdh_note_fibre(sheet, count);
}

/* Clears a word, and extends the list by its coordinates. The first two cost no branch, so one more may be written. */
MDH_INLINE long mdh_list_bits(unsigned long *words, long word, long *list, long count)
{
  unsigned long bits = words[word], last = 1UL << (MDH_WORD - 1);
  words[word] = 0;
  list[count] = word * MDH_WORD + __builtin_ctzl(bits | last), count += bits != 0, bits &= bits - 1;
  list[count] = word * MDH_WORD + __builtin_ctzl(bits | last), count += bits != 0, bits &= bits - 1;
  for (; bits; bits &= bits - 1)
    list[count++] = word * MDH_WORD + __builtin_ctzl(bits);
  return count;
}

/* By insertion, or by setting and finding bits, whichever takes fewer steps. */
MDH_APART void mdh_sort_touched(const struct mdh_desk *desk, long count, long length)
{
  unsigned long *words = desk->words, *groups = desk->groups;
  long *touched = desk->touched, at, to, group, filled = 0;
  if (count < 1 << 20 && count * count / 4 < count + length / MDH_WORD / MDH_WORD) {
    for (at = 1; at < count; ++at) {
      long own = touched[at];
      for (to = at; to && touched[to - 1] > own; --to)
        touched[to] = touched[to - 1];
      touched[to] = own;
    }
    return;
  }
  for (at = 0; at < count; ++at)
    words[(unsigned long)touched[at] / MDH_WORD] |= 1UL << (unsigned long)touched[at] % MDH_WORD;
  if (2 * count >= length / MDH_WORD) {
    for (at = 0; filled < count; ++at)
      filled = mdh_list_bits(words, at, touched, filled);
    return;
  }
  for (at = 0; at < count; ++at) {
    unsigned long word = (unsigned long)touched[at] / MDH_WORD;
    groups[word / MDH_WORD] |= 1UL << word % MDH_WORD;
  }
  for (group = 0; filled < count; groups[group++] = 0) {
    unsigned long members;
    for (members = groups[group]; members; members &= members - 1)
      filled = mdh_list_bits(words, group * MDH_WORD + __builtin_ctzl(members), touched, filled);
  }
}

MDH_INLINE long mdh_move_sums(struct mdh_sheet *sheet, long touched, int index_size, int kind, int size)
{
  const struct mdh_desk row = *mdh_desk_of(sheet);
  char *crd = sheet->crd, *values = sheet->values;
  long count = sheet->count, at;
  for (at = 0; at < touched; ++at) {
    long own = row.touched[at];
    mdh_put_index(crd, index_size, count, own);
    mdh_copy_value(values + count * size, row.sums + own * size, size);
    count += !mdh_is_zero(row.sums + own * size, kind, size);
    __builtin_memset(row.sums + own * size, 0, size), row.seen[own] = 0;
  }
  return count;
}

/* The dense row has `touched` sums. */
MDH_APART void mdh_flush_fibre(char *pointer, long touched)
{
  struct mdh_sheet *sheet = (struct mdh_sheet *)pointer;
  const struct mdh_buffer *values = &sheet->result->tensor->values;
  int index_size = sheet->result->crd.size;
  long count;
  while (sheet->capacity < sheet->count + touched)
    mdh_grow_sheet(pointer);
  mdh_sort_touched(mdh_desk_of(sheet), touched, mdh_fibre_length(sheet->result));
  if (index_size == 4 && values->kind == MDH_FLOAT && values->size == 8)
    count = mdh_move_sums(sheet, touched, 4, MDH_FLOAT, 8);
  else if (index_size == 4 && values->kind == MDH_FLOAT)
    count = mdh_move_sums(sheet, touched, 4, MDH_FLOAT, 4);
  else
    count = mdh_move_sums(sheet, touched, index_size, values->kind, values->size);
  if (count > sheet->count)
    mdh_note_fibre(sheet, count);
}

/* Whether the sheets, end to end, are the rows of a format like CSR already. */
MDH_APART int mdh_are_rows(const struct mdh_result *result)
{
  const struct mdh_tensor_level *levels = result->tensor->levels;
  const struct mdh_sheet *sheet;
  long last = -1;
  if (result->tensor->depth != 2 || result->tensor->rank != 2 || levels[0].kind != MDH_DENSE ||
      levels[1].kind != MDH_COMPRESSED || levels[0].dimension != result->order[0])
    return 0;
  for (sheet = result->sheets; sheet < result->sheets + result->sheet_count; ++sheet) {
    if (sheet->is_unsorted || (sheet->fibre_count && sheet->fibres[0] <= last))
      return 0;
    last = sheet->fibre_count ? sheet->fibres[2 * sheet->fibre_count - 2] : last;
  }
  return last < levels[0].size;
}

MDH_APART void mdh_copy_sheets(const void *shared, long first, long last, long worker)
{
  const struct mdh_result *result = (const struct mdh_result *)shared;
  const struct mdh_buffer *crd = &result->tensor->levels[1].crd, *values = &result->tensor->values;
  const struct mdh_sheet *sheet;
  for (sheet = result->sheets + first; sheet < result->sheets + last; ++sheet) {
    const struct mdh_desk *desk = mdh_desk_of(sheet);
    long count = sheet->count - sheet->first;
    if (!count)
      continue;
    __builtin_memcpy(crd->at + sheet->before * crd->size, desk->crd + sheet->first * crd->size, count * crd->size);
    __builtin_memcpy(values->at + sheet->before * values->size, desk->values + sheet->first * values->size,
                     count * values->size);
  }
}

MDH_APART void mdh_join_rows(struct mdh_run *run, struct mdh_result *result, long total)
{
  struct mdh_tensor *tensor = result->tensor;
  struct mdh_buffer *pos = &tensor->levels[1].pos, *crd = &tensor->levels[1].crd;
  const struct mdh_sheet *sheet;
  long row = 0, count = 0, *fibre;
  mdh_check_fits(tensor, pos, total);
  pos->at = (char *)mdh_resize(tensor, 0, tensor->levels[0].size + 1, pos->size);
  crd->at = (char *)mdh_resize(tensor, 0, total, crd->size);
  tensor->values.at = (char *)mdh_resize(tensor, 0, total, tensor->values.size);
  mdh_parallel(run, mdh_copy_sheets, result, result->sheet_count, total / MDH_PART_WORK, 0);
  for (sheet = result->sheets; sheet < result->sheets + result->sheet_count; ++sheet)
    for (fibre = sheet->fibres; fibre < sheet->fibres + 2 * sheet->fibre_count; fibre += 2) {
      while (row <= fibre[0])
        mdh_put_index(pos->at, pos->size, row++, count);
      count = sheet->before + fibre[1] - sheet->first;
    }
  while (row <= tensor->levels[0].size)
    mdh_put_index(pos->at, pos->size, row++, count);
}

MDH_APART void mdh_list_sheet(const struct mdh_sheet *sheet, struct mdh_entries *entries)
{
  const struct mdh_result *result = sheet->result;
  const struct mdh_tensor *tensor = result->tensor;
  struct mdh_buffer crd = result->crd;
  long coordinates[MDH_MOST_DIMENSIONS], at = sheet->first, *fibre;
  int number, last = tensor->rank - 1;
  crd.at = mdh_desk_of(sheet)->crd;
  for (fibre = sheet->fibres; fibre < sheet->fibres + tensor->rank * sheet->fibre_count; fibre += tensor->rank)
    for (; at < fibre[last]; ++at) {
      for (number = 0; number <= last; ++number) {
        long own = coordinates[result->order[number]] = number < last ? fibre[number] : mdh_index(&crd, at);
        if (own < 0 || own >= tensor->shape[result->order[number]])
          mdh_reject(tensor, "subscript %d is %ld, which is outside its shape", result->order[number], own);
      }
      mdh_add_entry(entries, coordinates, mdh_desk_of(sheet)->values + at * tensor->values.size);
    }
}

/* The tensor's buffers then belong to the user. */
MDH_APART void mdh_deliver(struct mdh_run *run, struct mdh_result *result)
{
  struct mdh_entries entries;
  long number, total = 0;
  for (number = 0; number < result->sheet_count; ++number)
    result->sheets[number].before = total, total += result->sheets[number].count - result->sheets[number].first;
  if (mdh_are_rows(result))
    mdh_join_rows(run, result, total);
  else {
    mdh_begin_entries(&entries, result->tensor, total);
    for (number = 0; number < result->sheet_count; ++number)
      mdh_list_sheet(result->sheets + number, &entries);
    mdh_build_tensor(&entries, 0);
  }
  for (number = 0; number < result->sheet_count; ++number) {
    struct mdh_desk *desk = result->desks + number;
    mdh_release(&desk->block), __builtin_free(result->sheets[number].fibres);
    __builtin_free(desk->sums), __builtin_free(desk->seen), __builtin_free(desk->touched);
    __builtin_free(desk->words), __builtin_free(desk->groups);
  }
  __builtin_free(result->sheets), __builtin_free(result->desks);
}
