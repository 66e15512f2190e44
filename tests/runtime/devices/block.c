/* A data block and its host code, in a unit that has no driver. It follows the runtime and `region.h`. */

void with_data(int *a, int *b, long count, void (*body)(void))
{
  struct mdh_section sections[2];
  sections[0].start = a, sections[1].start = b, sections[0].bytes = sections[1].bytes = 4 * count;
  {
    void *block __attribute__((__cleanup__(mdh_leave_data))) = mdh_enter_data("block.c:1", 2, sections);
    body();
  }
}

__attribute__((MDH_ATTRIBUTES)) int peek(int *address)
{
  return *(int *)mdh_on_host((char *)address);
}

void evict(void)
{
  mdh_evict();
}
