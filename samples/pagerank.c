/* PageRank on a graph whose first pages have thousands of links, and most pages only a few.
 *
 * Each page scatters its rank along its links. Threads get equal shares of the links, not of the pages, and each adds
 * into a copy of its own. Ranks are fixed-point numbers, so no order of the sums changes a bit. */
#include "sample.h"

enum { PAGES = 200000, MOST_LINKS = 20 * PAGES, STEPS = 10 };

static int first_link[PAGES + 1], target[MOST_LINKS];
static uint32_t rank[PAGES], incoming[PAGES];

static void spread(int pages)
{
#pragma mdh
    {
        for (int page = 0; page < pages; ++page)
            incoming[page] = 0;
        for (int page = 0; page < pages; ++page) {
            uint32_t share = rank[page] / (uint32_t)(first_link[page + 1] - first_link[page]);
            for (int link = first_link[page]; link < first_link[page + 1]; ++link)
                incoming[target[link]] += share;
        }
        for (int page = 0; page < pages; ++page)
            rank[page] = 1536 + incoming[page] - incoming[page] / 8;
    }
}

static void rank_pages(void)
{
    for (int page = 0; page < PAGES; ++page)
        rank[page] = 12288;
    for (int step = 0; step < STEPS; ++step)
        spread(PAGES);
}

int main(void)
{
    int links = 0;
    for (int page = 0; page < PAGES; first_link[++page] = links)
        for (int left = 1 + draw(8) + PAGES / (page + 20); left > 0; --left)
            target[links++] = (draw(1000) * 1000 + draw(1000)) % (1 + page + draw(PAGES / 4)) % PAGES;
    TIME(rank_pages());
    print_digest(rank, sizeof rank);
}
