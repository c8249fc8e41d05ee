#include "kinds/art/select/ranking.h"

#include "base/budget.h"

void ranking_fini(struct ranking *ranking)
{
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        vec_free(&ranking->contests[kind].places);
        vec_free(&ranking->contests[kind]);
    }
    arena_fini(&ranking->arena);
    *ranking = (struct ranking){0};
}

static int64_t limit_from(int64_t option)
{
    return option == NOT_SET ? INT64_MAX : option;
}

static struct load limit_of(const struct output_options *options, enum item_kind kind)
{
    if (kind == ITEM_METHOD) {
        return (struct load){.lines = limit_from(options->budget_methods),
                             .bytes = limit_from(options->budget_bytes)};
    }
    return (struct load){.lines = limit_from(options->budget_preloaded), .bytes = INT64_MAX};
}

/*
 * The last rank acts as a threshold. So a line of the baseline gains --margin, and any other loses
 * --entry-margin. For the order, that is the same as a bonus of both for the baseline's lines.
 */
static int64_t margin_bonus(struct judge *judge, const struct named_line *line, enum item_kind kind)
{
    const struct output_options *options = &judge->criteria->options;
    int64_t margins = options->margin + options->entry_margin;
    struct item item = line_item(judge->totals, line, 0, kind);

    if (margins == 0 || !judge_finds_in_baseline(judge, &item)) {
        return 0;
    }
    return margins * judge_top(judge, kind);
}

/*
 * On a small fleet, thousands of an app's methods have every device's vote. Startup code then goes
 * first. The contenders are sorted by name, which breaks the remaining ties.
 */
static int compare_places(const void *left, const void *right)
{
    const struct contest_place *a = left;
    const struct contest_place *b = right;
    int order = COMPARE(b->score, a->score);

    order = order ? order : COMPARE(b->startup_votes, a->startup_votes);
    return order ? order : COMPARE(a->contender, b->contender);
}

/* Returns false if memory runs out. */
static bool put_in_order(struct budget_contest *contest, struct judge *judge,
                         const struct named_lines *lines, enum item_kind kind)
{
    for (size_t i = 0; i < lines->count; i++) {
        const struct named_line *line = &lines->at[i];
        if (!line_is_for(line, kind)) {
            continue;
        }
        struct contender contender = {.line = line,
                                      .votes = line_votes(judge->totals, line),
                                      .bytes = line_code_bytes(judge->totals, line)};
        int64_t score = contender.votes * SHARE_WHOLE + margin_bonus(judge, line, kind);
        struct contest_place place = {score, line_startup_votes(judge->totals, line),
                                      contest->count};
        if (!vec_push(contest, contender) || !vec_push(&contest->places, place)) {
            return false;
        }
    }
    vec_sort(&contest->places, compare_places);
    return true;
}

/* Returns false if memory runs out. */
static bool make_ranks(struct ranking *ranking, const struct dex_totals *totals,
                       enum item_kind kind)
{
    uint32_t **of_unit = arena_array(&ranking->arena, totals->units.count, sizeof *of_unit);

    for (size_t i = 0; of_unit && i < totals->units.count; i++) {
        size_t count = items_of_kind(&totals->units.at[i].sum.items, kind);
        of_unit[i] = arena_array(&ranking->arena, count, sizeof **of_unit);
        if (!of_unit[i]) {
            return false;
        }
    }
    ranking->ranks.of_unit[kind] = of_unit;
    return of_unit != NULL;
}

static enum entry entry_of(struct judge *judge, const struct named_line *line, enum item_kind kind)
{
    enum entry entry = ENTRY_NONE;

    for (size_t i = 0; i < line->count; i++) {
        struct finding finding = finding_of_item(judge, line_item(judge->totals, line, i, kind));
        if (finding.selected && finding.verdict.ruling != RULING_BUDGET) {
            return ENTRY_FORCED;
        }
        entry = finding.selected ? ENTRY_COMPETES : entry;
    }
    return entry;
}

static void add_to(struct load *load, const struct contender *contender)
{
    load->lines++;
    load->bytes += contender->bytes;
    load->votes += contender->votes;
}

static void set_rank(struct ranks *ranks, const struct contender *contender, enum item_kind kind)
{
    const struct named_line *line = contender->line;

    for (size_t i = 0; i < line->count; i++) {
        const struct listed_item *listed = &line->items[i];
        if (listed->item.at != NOWHERE) {
            ranks->of_unit[kind][listed->unit][listed->item.at] = contender->rank;
        }
    }
}

/*
 * Takes lines from the top until one does not fit. Smaller ones that tie with it still get what
 * bytes are left, but no line gets in ahead of one that is used more.
 */
static void take_the_best(struct budget_contest *contest)
{
    int64_t least_score = 0;

    contest->taken = contest->forced;
    contest->least_votes = 0;
    for (size_t i = 0; i < contest->count && contest->places.at[i].score >= least_score; i++) {
        struct contest_place place = contest->places.at[i];
        struct contender *contender = &contest->at[place.contender];
        if (contender->entry != ENTRY_COMPETES) {
            continue;
        }
        if (contest->taken.lines >= contest->limit.lines) {
            return;
        }
        if (contender->bytes > contest->limit.bytes - contest->taken.bytes) {
            least_score = place.score;
            continue;
        }
        contender->entry = ENTRY_TAKEN;
        add_to(&contest->taken, contender);
        contest->least_votes = contender->votes;
    }
}

struct load contest_retake(struct budget_contest *contest, int64_t lines)
{
    for (size_t i = 0; i < contest->count; i++) {
        if (contest->at[i].entry == ENTRY_TAKEN) {
            contest->at[i].entry = ENTRY_COMPETES;
        }
    }
    contest->limit.lines = lines;
    take_the_best(contest);
    return contest->taken;
}

/* The forced lines come before the first rank, and those that were taken before the rest. */
static void give_ranks(struct budget_contest *contest)
{
    uint32_t last_in = (uint32_t)contest->forced.lines;
    uint32_t last_out = (uint32_t)contest->taken.lines;

    for (size_t i = 0; i < contest->count; i++) {
        struct contender *contender = &contest->at[contest->places.at[i].contender];
        contender->rank = 0;
        if (contender->entry == ENTRY_TAKEN) {
            contender->rank = ++last_in;
        } else if (contender->entry == ENTRY_COMPETES) {
            contender->rank = ++last_out;
        }
    }
    contest->left_out = last_out - contest->taken.lines;
}

static void fill(struct budget_contest *contest, struct ranks *ranks, struct judge *judge,
                 enum item_kind kind)
{
    contest->forced = (struct load){0};
    for (size_t i = 0; i < contest->count; i++) {
        struct contender *contender = &contest->at[i];
        contender->entry = entry_of(judge, contender->line, kind);
        if (contender->entry == ENTRY_FORCED) {
            add_to(&contest->forced, contender);
        }
    }
    take_the_best(contest);
    give_ranks(contest);
    for (size_t i = 0; i < contest->count; i++) {
        set_rank(ranks, &contest->at[i], kind);
    }
    ranks->last[kind] = contest->taken.lines;
}

void ranking_refill(struct ranking *ranking, struct judge *judge)
{
    /* Without ranks, the judge admits all that may compete. */
    judge->ranks = NULL;
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        if (ranking->ranks.of_unit[kind]) {
            fill(&ranking->contests[kind], &ranking->ranks, judge, kind);
        }
    }
    judge->ranks = &ranking->ranks;
}

bool ranking_make(struct ranking *ranking, struct judge *judge, const struct named_lines *lines,
                  struct error *error)
{
    const struct output_options *options = &judge->criteria->options;

    ranking_fini(ranking);
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        struct budget_contest *contest = &ranking->contests[kind];
        if (!output_budgets(options, kind)) {
            continue;
        }
        contest->limit = limit_of(options, kind);
        if (!put_in_order(contest, judge, lines, kind)) {
            return error_no_memory(error);
        }
        if (!make_ranks(ranking, judge->totals, kind)) {
            return error_no_memory(error);
        }
    }
    ranking_refill(ranking, judge);
    return budget_check(error);
}

bool ranking_overflows(const struct ranking *ranking)
{
    return contest_overflows(&ranking->contests[ITEM_METHOD]) ||
           contest_overflows(&ranking->contests[ITEM_PRELOADED]);
}

struct load ranking_needed_by(const struct ranking *ranking, enum item_kind kind, const char *name)
{
    const struct budget_contest *contest = &ranking->contests[kind];
    struct load needed = contest->forced;

    for (size_t i = 0; i < contest->count; i++) {
        const struct contender *contender = &contest->at[contest->places.at[i].contender];
        if (contender->entry == ENTRY_COMPETES || contender->entry == ENTRY_TAKEN) {
            add_to(&needed, contender);
        }
        if (strcmp(contender->line->name, name) == 0) {
            break;
        }
    }
    return needed;
}
