/* Host code as mdhcc writes it. It follows the runtime, `region.h`, and definitions of DRIVER and `code`. */

static const struct mdh_kernel kernels[] = {{"walk", 16, 0}};
static struct mdh_program program = {DRIVER, code, MDH_NEEDS_FLOAT | MDH_NEEDS_DOUBLE, 1, kernels};

static void describe(struct mdh_array *array, long *box, const int *base, const struct shape *shape, int options)
{
  int n;
  box[0] = 1, box[1] = 0, box[2] = 4, box[3] = 3;
  array->base = (char *)base, array->first = 0, array->last = options & DOUBTFUL ? 4 + 65536 : 4;
  for (n = 0; n < 3; ++n) {
    box[4 + 2 * n] = shape->counts[n], box[5 + 2 * n] = 4 * shape->strides[n];
    *(shape->strides[n] < 0 ? &array->first : &array->last) += 4 * shape->strides[n] * (shape->counts[n] - 1);
  }
  if (!(shape->counts[0] && shape->counts[1] && shape->counts[2]))
    array->first = array->last = 0;
  array->flags = options & DOUBTFUL ? 4 | MDH_DOUBTFUL : 4;
  array->reads = array->writes = options & VAGUE ? 0 : box;
}

/* Each group is a band, where the rows ascend evenly. */
static int walk(struct mdh_offload *job, struct mdh_array *out, struct mdh_array *in, const struct shape *shape)
{
  struct mdh_argument arguments[8] = {{0}};
  long groups = (shape->counts[0] * shape->counts[1] + 15) / 16;
  int n;
  arguments[0].value = out, arguments[1].value = in;
  for (n = 0; n < 2 && shape->counts[0] == 1 && shape->strides[2] == 1; ++n)
    arguments[n].reach = 4 * (15 * shape->strides[1] + shape->counts[2]), arguments[n].step = 64 * shape->strides[1];
  for (n = 0; n < 6; ++n)
    arguments[2 + n].value = n < 3 ? &shape->counts[n] : &shape->strides[n - 3], arguments[2 + n].size = 8;
  return mdh_launch(job, 0, groups, groups, arguments, 8);
}

static void walk_twice(struct mdh_offload *job, struct mdh_array *arrays, struct mdh_array *scratch,
                       const struct shape *shape)
{
  int first;
  if (mdh_scratch(job, scratch, 1) && mdh_scratch(job, scratch, arrays[1].last) &&
      walk(job, scratch, &arrays[1], shape) && mdh_read(job, scratch, &first, sizeof first) && first)
    walk(job, &arrays[0], scratch, shape);
}

__attribute__((MDH_ATTRIBUTES)) int add_one(int *out, const int *in, struct shape shape, int options)
{
  struct mdh_run run;
  struct mdh_offload job;
  struct mdh_array arrays[2], scratch = {0};
  long box[10], i, j, k;
  mdh_begin(&run);
  describe(&arrays[0], box, out, &shape, options), arrays[0].flags |= MDH_WRITTEN;
  describe(&arrays[1], box, in, &shape, options), arrays[1].flags |= MDH_READ;
  if (mdh_open(&job, &run, "region.c:1", &program, arrays, 2)) {
    if (options & IN_TWO_STEPS)
      walk_twice(&job, arrays, &scratch, &shape);
    else
      walk(&job, &arrays[0], &arrays[1], &shape);
  }
  if (mdh_close(&job))
    return 1;
  for (i = 0; i < shape.counts[0]; ++i)
    for (j = 0; j < shape.counts[1]; ++j)
      for (k = 0; k < shape.counts[2]; ++k) {
        long at = i * shape.strides[0] + j * shape.strides[1] + k * shape.strides[2];
        ((mdh_i32_at *)out)[at] = ((const mdh_i32_at *)in)[at] + (options & IN_TWO_STEPS ? 2 : 1);
      }
  return !mdh_finished(&run, "region.c:1", "generic");
}
