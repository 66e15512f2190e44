/* Structs, unions and arrays: as values, in memory, and with their initialisers. */
#include "data.h"

typedef struct { float x, y; } point;
typedef struct { char tag; point corner[2]; struct { short low, high; }; long weight; } box;
struct node { struct node *next; int value; };
struct tail { int count; int items[1]; };
struct span { int length; int *start; };

static box boxes[N];
static point points[N];
static struct node chain[N];
static int out[N][12];
static union { struct tail tail; int room[N + 1]; } roomy;

static point flipped(point p) { return (point){p.y, p.x}; }
static void grow(point *p, float by) { p->x += by, (*p).y -= by; }
static float along(const point *p, int axis) { return ((const float *)p)[axis]; }

int main(void)
{
    fill();
    for (int i = 0; i < N; i++)
        chain[i] = (struct node){&chain[i * 7 % N], i};
    point sum = {1, 2};
    struct span span = {N, in};
    struct { int counts[4]; } outer = {{0}};
    int *alias = outer.counts;
#pragma mdh
    for (int i = 0; i < span.length; i++) {
        point p = {.y = real[i], .x = i}, q = {real[i + 1]};
        box b = {'b', 1, 2, {3}, .high = i, 99};
        p = (point){p.y, p.x};
        b.corner[1] = i & 1 ? p : flipped(q);
        grow(&q, 2);
        grow(&b.corner[0], q.x);
        boxes[i] = b;
        points[i] = boxes[i].corner[i & 1];
        grow(&sum, flipped(points[i]).x);
        out[i][0] = along(&p, i & 1) + b.low + boxes[i].high;

        struct node at = chain[i];
        at = *at.next;
        at = *at.next;
        chain[i] = *chain[i].next;
        out[i][1] = at.value + chain[i].value;

        union { float f; unsigned bits; } pun = {real[i]};
        int window[3] = {span.start[i], 2}, grid[2][3] = {[1] = {i, [2] = 5}, [0][1] = 7}, row[] = {4, 5, 6, i};
        static const int table[] = {3, 1, 4, 1, 5};
        point pairs[40] = {1, 2, p, [39].y = 8};
        out[i][2] = pun.bits >> 20;
        out[i][3] = window[0] + window[1] + window[2] + *window;
        out[i][4] = grid[i & 1][i % 3] + row[i & 3] + sizeof row;
        out[i][5] = table[i % (sizeof table / sizeof *table)] + "digits"[i % 6];
        out[i][6] = pairs[i].x + pairs[i + 3].y;
        roomy.tail.items[i] = i;
    }
#pragma mdh
    for (int i = 0; i < N; i++) {
        outer.counts[1]++;
        out[i][7] = alias[1];
    }
    SHOW(boxes), SHOW(points), SHOW(out), SHOW(sum), SHOW(roomy), SHOW(outer);
    return 0;
}
