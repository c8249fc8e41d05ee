/*
 * Fills a selection's budgets: --budget-methods, --budget-bytes and --budget-preloaded.
 *
 * The judge first says which lines are forced in, and which may compete for the rest of the budget.
 * Those are put in order, and each gets its rank. From then on the judge admits them up to the last
 * rank that fits. A zeroed ranking is empty, and must not move once filled. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_RANKING_H
#define FLEETPROF_KINDS_ART_SELECT_RANKING_H

#include "kinds/art/select/lines.h"

/* Lines of one kind, the dex code of those that are methods, and their votes. */
struct load {
    int64_t lines;
    int64_t bytes;
    int64_t votes; /* no limit has these */
};

enum entry {
    ENTRY_NONE, /* it is out whatever the budget */
    ENTRY_FORCED,
    ENTRY_COMPETES,
    ENTRY_TAKEN /* it has competed, and fits */
};

struct contender {
    const struct named_line *line;
    int64_t votes;
    int64_t bytes;
    enum entry entry;
    uint32_t rank; /* 0 unless it competes */
};

struct contest_place {
    int64_t score; /* the votes, and the margins' bonus, times SHARE_WHOLE */
    int64_t startup_votes;
    size_t contender;
};

/* The filling of one file. */
struct budget_contest {
    /* By name. Judging them in that order reads the totals in theirs, which is far quicker. */
    VEC_FIELDS(struct contender);
    VEC(struct contest_place) places; /* the best first */
    struct load limit;                /* INT64_MAX where there is none */
    struct load forced;
    struct load taken;   /* with the forced lines */
    int64_t left_out;    /* lines that competed, and did not fit */
    int64_t least_votes; /* of the last line that competed and was taken; 0 if none was */
};

/* Whether the forced lines alone are over the limit. */
static inline bool contest_overflows(const struct budget_contest *contest)
{
    return contest->forced.lines > contest->limit.lines ||
           contest->forced.bytes > contest->limit.bytes;
}

struct ranking {
    struct budget_contest contests[ITEM_KIND_COUNT]; /* empty for a kind without a budget */
    struct ranks ranks;
    struct arena arena;
};

/*
 * Ranks the lines by the judge's totals and criteria, and gives the judge the ranks. The ranking
 * borrows the lines, which must be all of them. Call it again after the votes have changed.
 */
bool ranking_make(struct ranking *ranking, struct judge *judge, const struct named_lines *lines,
                  struct error *error);
/* Enough after a threshold has changed, since that keeps the order. */
void ranking_refill(struct ranking *ranking, struct judge *judge);
void ranking_fini(struct ranking *ranking);

/* Fills it again up to so many lines. The judge's ranks are stale until ranking_refill(). */
struct load contest_retake(struct budget_contest *contest, int64_t lines);

bool ranking_overflows(const struct ranking *ranking);
/* A budget that has room for this line, which competes, and for all that come before it. */
struct load ranking_needed_by(const struct ranking *ranking, enum item_kind kind, const char *name);

#endif
