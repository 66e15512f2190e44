/* Three loops, outermost first. The strides count elements. */
struct shape {
  long counts[3], strides[3];
};

enum {
  VAGUE = 1,       /* lists no boxes */
  DOUBTFUL = 2,    /* the hulls go on for another 64 KiB */
  IN_TWO_STEPS = 4 /* goes through scratch, and adds 2 */
};

/* Stores in + 1 to out: on the device, or else on the CPU. Returns whether it was the device. */
int add_one(int *out, const int *in, struct shape shape, int options);
/* Runs `body` in a data block of two arrays of `count` elements. */
void with_data(int *a, int *b, long count, void (*body)(void));
int peek(int *address);
void evict(void);
