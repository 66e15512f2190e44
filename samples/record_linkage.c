/* Record linkage: for each new record, the stored record that resembles it most.
 *
 * No library has this. The second slot names the program's own function, which need only be associative:
 * `better` keeps the earlier of two equal matches, and so does the optimised code. */
#include "sample.h"

enum { FIELDS = 8 };

typedef struct {
    float score;
    int index;
} Match;

static Match better(Match earlier, Match later)
{
    return later.score > earlier.score ? later : earlier;
}

void link_records(int news, int olds, int fresh[news][FIELDS], int stored[olds][FIELDS], const float weight[FIELDS],
                  Match match[news])
{
#pragma mdh ( , better:best )
    for (int i = 0; i < news; ++i) {
        Match best = {-1, -1};
        for (int j = 0; j < olds; ++j) {
            float score = 0;
            for (int f = 0; f < FIELDS; ++f)
                if (fresh[i][f] == stored[j][f])
                    score += weight[f];
            best = better(best, (Match){score, j});
        }
        match[i] = best;
    }
}

enum { NEWS = 2000, OLDS = 20000 };
static int fresh[NEWS][FIELDS], stored[OLDS][FIELDS];
static const float weight[FIELDS] = {9, 7, 6, 4, 4, 2, 1, 1};
static Match match[NEWS];

int main(void)
{
    FILL(int, fresh, 12);
    FILL(int, stored, 12);
    TIME(link_records(NEWS, OLDS, fresh, stored, weight, match));
    print_digest(match, sizeof match);
}
