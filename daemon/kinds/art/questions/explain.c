#include "kinds/art/questions/explain.h"

#include "kinds/art/questions/measured.h"
#include "text/text_write.h"

static void state_reason(const struct catalog *catalog, const struct finding *finding,
                         cJSON *object)
{
    const struct verdict *verdict = &finding->verdict;
    int64_t needed = share_needed(verdict->top, verdict->threshold);
    double percent = (double)verdict->threshold / (double)SHARE_PERCENT;
    const char *top = finding->item.kind == ITEM_METHOD ? "the top method's " : "the top class's ";

    json_number(object, "threshold_percent", percent);
    json_integer(object, "votes_needed", needed);
    json_printf(object, "explanation",
                "%s: %s. It has %lld vote%s, and the threshold is %lld (%g%% of %s%lld%s).",
                finding->selected ? "In" : "Out", ruling_reason(verdict->ruling),
                (long long)verdict->votes, verdict->votes == 1 ? "" : "s", (long long)needed,
                percent, catalog->criteria.for_app ? "" : top, (long long)verdict->top,
                catalog->criteria.for_app ? " devices" : "");
}

static void list_flags(const struct item *item, cJSON *object)
{
    static const char *const names[LETTER_COUNT] = {"hot", "startup", "post_startup"};

    for (size_t bit = 0; item->kind == ITEM_METHOD && bit < LETTER_COUNT; bit++) {
        json_integer(object, names[bit],
                     item->at == NOWHERE ? 0 : item->unit->sum.method_votes.at[item->at].flag[bit]);
    }
}

static const char *name_receiver(const struct catalog *catalog, const struct dex_total *unit,
                                 uint32_t type)
{
    struct named_items source = {&catalog->subject->inputs.code.own, &unit->dex->dex,
                                 &unit->sum.items};
    const char *name = named_type(&source, type);

    switch (type) {
    case RECEIVER_NONE:
        return "(none)";
    case RECEIVER_MEGAMORPHIC:
        return "(megamorphic)";
    case RECEIVER_MISSING_TYPES:
        return "(missing types)";
    default:
        return name ? name : "(of an unknown dex file)";
    }
}

static void list_receivers(const struct catalog *catalog, const struct finding *finding,
                           cJSON *list)
{
    const struct item *item = &finding->item;
    const struct tally *sum = &item->unit->sum;
    const struct facts *calls = &sum->items.facts[FACTS_CALLS];

    for (size_t i = 0; item->kind == ITEM_METHOD && item->at != NOWHERE && i < calls->count; i++) {
        if (fact_method(calls->at[i]) == item->index) {
            cJSON *entry = json_object(list, NULL);
            json_integer(entry, "dex_pc", fact_pc(calls->at[i]));
            json_text(entry, "type", name_receiver(catalog, item->unit, fact_type(calls->at[i])));
            json_integer(entry, "votes", sum->fact_votes[FACTS_CALLS].at[i]);
            json_bool(entry, "kept",
                      finding->selected && (finding->verdict.flags & METHOD_HOT) &&
                          judge_receiver(&catalog->criteria, item, i));
        }
    }
}

struct support {
    const struct package *package;
    int64_t votes;
};

struct supports {
    VEC_FIELDS(struct support);
};

static int compare_supports(const void *left, const void *right)
{
    const struct support *a = left;
    const struct support *b = right;
    return a->votes != b->votes ? COMPARE(b->votes, a->votes) : COMPARE(a->package, b->package);
}

/* A column numbers its named types apart from the sum. */
static size_t find_in_column(const struct item *item, const struct items *items)
{
    uint32_t index = item->kind == ITEM_METHOD
                         ? item->index
                         : items_renumber(&item->unit->sum.items, item->index, items);
    return items_find(items, item->kind, index);
}

static bool count_support(const struct merge_counts *counts, const struct item *item,
                          struct supports *supports, struct error *error)
{
    struct tally tally = {0};
    bool ok = true;

    for (size_t i = 0; ok && item->at != NOWHERE && i < item->unit->columns.count; i++) {
        const struct column *column = item->unit->columns.at[i];
        const struct package *package = &counts->packages.at[column->package];
        ok = tally_decode(buffer_span(&column->tally), &tally, error);
        size_t at = ok ? find_in_column(item, &tally.items) : NOWHERE;
        if (at == NOWHERE) {
            continue;
        }
        ok = (supports->count > 0 && vec_last(supports)->package == package) ||
             vec_push(supports, (struct support){package, 0}) || error_no_memory(error);
        if (ok) {
            vec_last(supports)->votes += tally_votes(&tally, item->kind, at);
        }
    }
    tally_fini(&tally);
    vec_sort(supports, compare_supports);
    return ok;
}

static bool list_packages(const struct subject *subject, const struct item *item, cJSON *object,
                          struct error *error)
{
    struct supports supports = {0};
    cJSON *list = json_array(object, "by_package");
    int64_t hidden = 0;
    bool ok = count_support(&subject->counts, item, &supports, error);

    for (size_t i = 0; i < supports.count; i++) {
        const struct package *package = supports.at[i].package;
        if (subject_hides(subject, package)) {
            hidden++;
            continue;
        }
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "name", subject_package_name(subject, package));
        json_integer(entry, "votes", supports.at[i].votes);
        json_integer(entry, "devices", package->devices);
    }
    json_integer(object, "hidden_packages", hidden);
    vec_free(&supports);
    return ok;
}

bool explain_item(struct catalog *catalog, struct item item, cJSON *object, struct error *error)
{
    struct finding finding = catalog_judge_item(catalog, item);
    struct buffer spare = {0};

    finding_describe(catalog, &finding, &spare, object);
    state_reason(catalog, &finding, object);
    json_integer(object, "code_bytes",
                 item.kind == ITEM_METHOD
                     ? (int64_t)dex_method_code(&item.unit->dex->dex, item.index).size
                     : 0);
    list_flags(&item, json_object(object, "flag_votes"));
    list_receivers(catalog, &finding, json_array(object, "receivers"));
    bool ok = buffer_check(&spare, error) &&
              list_packages(catalog->subject, &item, object, error) &&
              measured_describe(catalog->subject, &item, object, error);
    buffer_fini(&spare);
    return ok;
}
