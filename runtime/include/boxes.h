/* The bytes that a region reads or writes. Generated code lists them as strided boxes:
   {boxes, and for each box: start, size of an element, rank, and `rank` pairs of a count and a stride}.
   All are in bytes from the array's base. Strides may be zero or negative, may overlap, and come in any order. */

enum { MDH_MOST_LEVELS = 16 };

/* What starting a copy and starting a row cost, as the bytes that would move in that time. */
enum { MDH_COPY_COST = 64 << 10, MDH_ROW_COST = 64 };

struct mdh_level {
  long count, stride;
};

/* Rows of `width` bytes. The strides ascend, and are all longer than a row. There is always a first level. */
struct mdh_box {
  unsigned long start;
  long width; /* 0 if the box is empty */
  long rank;  /* above MDH_MOST_LEVELS if it cannot be described */
  struct mdh_level levels[MDH_MOST_LEVELS];
};

/* The sum of some lists of boxes. */
struct mdh_footprint {
  struct mdh_range hull;
  int vague; /* only the hull is known */
  double rows, cost;
};

MDH_APART void mdh_insert_level(struct mdh_box *box, long count, long stride)
{
  long at = box->rank++;
  if (at >= MDH_MOST_LEVELS)
    return;
  if (stride < 0)
    box->start += (count - 1) * stride, stride = -stride;
  for (; at && box->levels[at - 1].stride > stride; --at)
    box->levels[at] = box->levels[at - 1];
  box->levels[at].count = count, box->levels[at].stride = stride;
}

/* A level that leaves no gap lengthens the row. One that continues the level below it lengthens that. */
MDH_APART void mdh_merge_levels(struct mdh_box *box)
{
  long kept = 0, n;
  for (n = 0; n < box->rank; ++n) {
    struct mdh_level level = box->levels[n], *below = &box->levels[kept ? kept - 1 : 0];
    if (!kept && level.stride <= box->width)
      box->width += (level.count - 1) * level.stride;
    else if (kept && level.stride % below->stride == 0 && level.stride / below->stride <= below->count)
      below->count += (level.count - 1) * (level.stride / below->stride);
    else
      box->levels[kept++] = level;
  }
  if (!kept)
    box->levels[kept].count = 1, box->levels[kept++].stride = box->width;
  box->rank = kept;
}

/* Returns where the next box is listed. */
MDH_APART const long *mdh_read_box(const long *listed, const char *base, struct mdh_box *box)
{
  const long *pair, *end = listed + 3 + 2 * listed[2];
  box->start = (unsigned long)base + listed[0], box->width = listed[1], box->rank = 0;
  for (pair = listed + 3; pair < end; pair += 2)
    if (pair[0] <= 0)
      box->width = 0;
  for (pair = listed + 3; box->width && pair < end; pair += 2)
    if (pair[0] > 1 && pair[1])
      mdh_insert_level(box, pair[0], pair[1]);
  if (box->rank <= MDH_MOST_LEVELS)
    mdh_merge_levels(box);
  return end;
}

/* An empty range has no end. */
MDH_APART void mdh_widen(struct mdh_range *range, struct mdh_range part)
{
  if (part.end && (!range->end || part.start < range->start))
    range->start = part.start;
  if (part.end > range->end)
    range->end = part.end;
}

MDH_APART void mdh_add_box(struct mdh_footprint *footprint, const struct mdh_box *box)
{
  struct mdh_range hull;
  double rows = 1;
  long n;
  hull.start = box->start, hull.end = box->start + box->width;
  for (n = 0; n < box->rank; ++n)
    rows *= box->levels[n].count, hull.end += (box->levels[n].count - 1) * box->levels[n].stride;
  mdh_widen(&footprint->hull, hull);
  footprint->rows += rows;
  footprint->cost += rows / box->levels[0].count * MDH_COPY_COST + rows * (MDH_ROW_COST + box->width);
}

/* With no list, any byte of `hull` may be meant. */
MDH_APART void mdh_add_boxes(struct mdh_footprint *footprint, const long *list, const char *base, struct mdh_range hull)
{
  struct mdh_box box;
  int vague = !list;
  long left;
  for (left = list ? *list++ : 0; left > 0; --left) {
    list = mdh_read_box(list, base, &box);
    if (box.rank > MDH_MOST_LEVELS)
      vague = 1;
    else if (box.width)
      mdh_add_box(footprint, &box);
  }
  if (vague)
    footprint->vague = 1, mdh_widen(&footprint->hull, hull);
}

/* Whether copying box by box is faster than moving the hull that many times. */
MDH_APART int mdh_boxes_pay(const struct mdh_footprint *footprint, int times)
{
  double hull_cost = MDH_COPY_COST + MDH_ROW_COST + (double)mdh_length(footprint->hull);
  return !footprint->vague && footprint->cost <= times * hull_cost;
}
