#include "kinds/art/questions/reason.h"

enum {
    MAX_CHANGES = 3 /* a threshold, and the methods' two budgets */
};

/* Options that together would admit an item. */
struct admission {
    struct {
        const char *option;
        double value;
    } at[MAX_CHANGES];
    size_t count;
};

static void add_change(struct admission *admission, const char *option, double value)
{
    admission->at[admission->count].option = option;
    admission->at[admission->count].value = value;
    admission->count++;
}

static const char *threshold_option(const struct criteria *criteria, const struct item *item)
{
    if (criteria->for_app) {
        return "min_device_share";
    }
    if (item->kind != ITEM_CLASS) {
        return item->kind == ITEM_METHOD ? "method_threshold" : "preloaded_class_threshold";
    }
    return dex_class_is_clean(&item->unit->dex->dex, item->index) ? "clean_class_threshold"
                                                                  : "class_threshold";
}

static bool lacks_votes(enum ruling ruling)
{
    return ruling == RULING_BELOW_THRESHOLD || ruling == RULING_BELOW_ENTRY_MARGIN;
}

/*
 * Sets the threshold to the highest that the item has the votes for, as it has for 0. The judge is
 * asked, since margins and special packages have a say.
 */
static void lower_threshold(struct catalog *catalog, const struct item *item, int64_t *threshold)
{
    int64_t enough = 0;
    int64_t too_high = *threshold;

    while (too_high - enough > 1) {
        *threshold = (enough + too_high) / 2;
        if (lacks_votes(judge_item(&catalog->judge, item).ruling)) {
            too_high = *threshold;
        } else {
            enough = *threshold;
        }
    }
    *threshold = enough;
}

static void add_budgets(struct catalog *catalog, const struct item *item,
                        struct admission *admission)
{
    struct load limit = catalog->ranking.contests[item->kind].limit;
    struct load needed =
        ranking_needed_by(&catalog->ranking, item->kind, catalog_name(catalog, item));

    if (needed.lines > limit.lines) {
        add_change(admission, item->kind == ITEM_METHOD ? "budget_methods" : "budget_preloaded",
                   (double)needed.lines);
    }
    if (needed.bytes > limit.bytes) {
        add_change(admission, "budget_bytes", (double)needed.bytes);
    }
}

/* It is empty if no threshold or budget is what keeps the item out. */
static struct admission find_admission(struct catalog *catalog, const struct finding *finding)
{
    const struct item *item = &finding->item;
    struct admission admission = {0};

    if (finding->verdict.ruling == RULING_OVER_BUDGET) {
        add_budgets(catalog, item, &admission);
    }
    if (!lacks_votes(finding->verdict.ruling) ||
        !choice_takes_options(catalog->subject, catalog->choice)) {
        return admission;
    }
    const char *option = threshold_option(&catalog->criteria, item);
    int64_t *threshold = catalog_threshold(catalog, option);
    int64_t given = *threshold;

    lower_threshold(catalog, item, threshold);
    ranking_refill(&catalog->ranking, &catalog->judge);
    struct finding lowered = finding_of_item(&catalog->judge, *item);
    bool is_over_budget = lowered.verdict.ruling == RULING_OVER_BUDGET;
    if (lowered.selected || is_over_budget) {
        add_change(&admission, option, share_percent(*threshold));
    }
    if (is_over_budget) {
        add_budgets(catalog, item, &admission);
    }
    *threshold = given;
    ranking_refill(&catalog->ranking, &catalog->judge);
    return admission;
}

static void describe_admission(const struct admission *admission, cJSON *list, struct buffer *text)
{
    for (size_t i = 0; i < admission->count; i++) {
        cJSON *change = json_object(list, NULL);
        json_text(change, "option", admission->at[i].option);
        json_number(change, "value", admission->at[i].value);
        buffer_printf(text, " %s %.10g", option_name_of(admission->at[i].option).text,
                      admission->at[i].value);
    }
    if (admission->count > 0) {
        buffer_text(text, " would admit it.");
    }
}

static void append_threshold(const struct catalog *catalog, const struct finding *finding,
                             struct buffer *text)
{
    const struct verdict *verdict = &finding->verdict;
    const char *top = finding->item.kind == ITEM_METHOD ? "the top method's " : "the top class's ";
    bool for_app = catalog->criteria.for_app;

    buffer_printf(text, ", and the threshold is %lld (%g%% of %s%lld%s).",
                  (long long)share_needed(verdict->top, verdict->threshold),
                  share_percent(verdict->threshold), for_app ? "" : top, (long long)verdict->top,
                  for_app ? " devices" : "");
}

static void append_own_votes(const struct catalog *catalog, const struct finding *finding,
                             struct buffer *text)
{
    const struct own_votes *own = finding->verdict.own;

    /* Figures about a rare package could give it away. */
    if (subject_hides(catalog->subject, own->package)) {
        buffer_u8(text, '.');
        return;
    }
    buffer_printf(text, ". %s used it on %u of its %lld devices, and the threshold is %lld (%g%%).",
                  own->package->name, item_own_votes(&finding->item, own),
                  (long long)own->package->devices,
                  (long long)share_needed(own->package->devices, own->threshold),
                  share_percent(own->threshold));
}

static void append_figures(const struct catalog *catalog, const struct finding *finding,
                           struct buffer *text)
{
    const struct verdict *verdict = &finding->verdict;

    buffer_printf(text, "%s: %s. It has %lld vote%s", finding->selected ? "In" : "Out",
                  ruling_reason(verdict->ruling), (long long)verdict->votes,
                  verdict->votes == 1 ? "" : "s");
    if (verdict->rank > 0) {
        buffer_printf(text, " and rank %lld, and the last rank that fits is %lld.",
                      (long long)verdict->rank,
                      (long long)catalog->ranking.ranks.last[finding->item.kind]);
    } else if (verdict->ruling == RULING_SPECIAL_SHARE) {
        append_own_votes(catalog, finding, text);
    } else {
        append_threshold(catalog, finding, text);
    }
}

bool reason_describe(struct catalog *catalog, const struct finding *finding, cJSON *object,
                     struct error *error)
{
    const struct verdict *verdict = &finding->verdict;
    struct buffer text = {0};

    json_number(object, "threshold_percent", share_percent(verdict->threshold));
    json_integer(object, "votes_needed", share_needed(verdict->top, verdict->threshold));
    json_id(object, "rank", verdict->rank);
    if (output_budgets(&catalog->criteria.options, finding->item.kind)) {
        json_integer(object, "rank_needed", catalog->ranking.ranks.last[finding->item.kind]);
    } else {
        json_text(object, "rank_needed", NULL);
    }
    append_figures(catalog, finding, &text);
    struct admission admission = find_admission(catalog, finding);
    describe_admission(&admission, json_array(object, "admitted_by"), &text);
    json_text(object, "explanation", buffer_string(&text));

    bool ok = buffer_check(&text, error);
    buffer_fini(&text);
    return ok;
}
