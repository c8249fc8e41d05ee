/* Finds the items of one name, with votes or without, and explains each. */
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"
#include "kinds/art/select/timing_join.h"
#include "text/text_write.h"

static bool measured_describe(const struct subject *subject, const struct item *item, cJSON *object,
                              struct error *error)
{
    const struct join start = {.timing = &subject_choices(subject)->measurement.timing,
                               .dex = &item->unit->dex->dex};
    const struct timed *timed = NULL;
    struct join join = start;
    int64_t overloads = 0;

    while (item->kind == ITEM_METHOD && !timed && join_next(&join)) {
        timed = join.method == item->index ? join.timed : NULL;
    }
    bool ok = join_close(&join, true, error);
    if (!timed) {
        json_text(object, "measured", NULL);
        return ok;
    }
    for (join = start; join_next(&join);) {
        overloads += join.timed == timed;
    }
    cJSON *figures = json_object(object, "measured");
    json_text(figures, "name", timed->name);
    json_integer(figures, "overloads", overloads);
    measure_describe_method(start.timing, timed, figures);
    return join_close(&join, ok, error);
}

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

static bool explain_item(struct catalog *catalog, struct item item, cJSON *object,
                         struct error *error)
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

struct inquiry {
    struct search search;
    cJSON *items;
    int64_t found;
};

/* A dex file that merely refers to a name has nothing to say of it. */
static bool consider(struct inquiry *inquiry, struct catalog *catalog, struct item item,
                     bool defined, struct error *error)
{
    if ((!defined && item.at == NOWHERE && !item.included) ||
        !name_pattern_is(&inquiry->search.pattern, catalog_name(catalog, &item)) ||
        inquiry->found++ >= MAX_EXPLAINED) {
        return true;
    }
    if (!explain_item(catalog, item, json_object(inquiry->items, NULL), error)) {
        return false;
    }
    if (item.kind == ITEM_METHOD || !catalog->choice->preloaded_file) {
        return true;
    }
    item.kind = ITEM_PRELOADED;
    return explain_item(catalog, item, json_object(inquiry->items, NULL), error);
}

static bool look_in(struct inquiry *inquiry, struct catalog *catalog, const struct dex_total *unit,
                    struct error *error)
{
    const struct dex *dex = &unit->dex->dex;
    bool ok = true;

    for (uint32_t type = 0; ok && type < dex->id.type_ids; type++) {
        uint32_t method;
        uint32_t end;
        bool named = name_pattern_starts_with(&inquiry->search.pattern, dex_type(dex, type));
        if (named) {
            ok = consider(inquiry, catalog, item_at(unit, ITEM_CLASS, type),
                          dex_defines_type(dex, type), error);
        } else if (!dex_mapping(dex)) {
            continue;
        }
        for (dex_class_methods(dex, type, &method, &end); ok && method < end; method++) {
            if (named || dex_method_moved(dex, method)) {
                ok = consider(inquiry, catalog, item_at(unit, ITEM_METHOD, method),
                              dex_defines_method(dex, method), error);
            }
        }
    }
    for (uint32_t i = 0; ok && i < unit->sum.items.names.count; i++) {
        ok = consider(inquiry, catalog, item_at(unit, ITEM_CLASS, TYPE_NAMED + i), false, error);
    }
    return ok;
}

static bool is_searched(const struct search *search, size_t place)
{
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (search->catalogs.at[i].choice->in_scope[place]) {
            return true;
        }
    }
    return false;
}

/* The classes without votes, and the methods of the class that was named. */
static bool offer_defined(struct name_pattern *pattern, const struct dex *dex,
                          struct nearest *nearest, struct error *error)
{
    struct buffer name = {0};

    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        uint32_t method = 0;
        uint32_t end = 0;
        if (!dex_defines_type(dex, type)) {
            continue;
        }
        nearest_offer(nearest, name_pattern_respell(pattern, dex_type(dex, type)));
        if (name_pattern_starts_with(pattern, dex_type(dex, type))) {
            dex_class_methods(dex, type, &method, &end);
        }
        for (; method < end; method++) {
            name.size = 0;
            dex_append_method(dex, method, &name);
            if (dex_defines_method(dex, method) && buffer_string(&name)) {
                nearest_offer(nearest, name_pattern_respell(pattern, buffer_string(&name)));
            }
        }
    }
    bool ok = buffer_check(&name, error);
    buffer_fini(&name);
    return ok;
}

static bool explain_absence(struct search *search, const struct subject *subject,
                            struct error *error)
{
    const struct dex_set *code = &subject->inputs.code.own;
    const char *typed = subject->question->text;
    struct nearest nearest;

    for (size_t place = 0; place < code->count; place++) {
        const struct dex *dex = &code->at[place].dex;
        for (uint32_t type = 0; !is_searched(search, place) && type < dex->id.type_ids; type++) {
            if (dex_defines_type(dex, type) &&
                name_pattern_starts_with(&search->pattern, dex_type(dex, type))) {
                return error_set(error, ERROR_NOT_FOUND, "%.255s is in %s, which %s", typed,
                                 code->at[place].jar,
                                 subject->question->file ? "that file does not cover"
                                                         : "these options leave out");
            }
        }
    }
    bool ok = search_nearest(search, typed, &nearest, error);
    for (size_t place = 0; ok && place < code->count; place++) {
        ok = offer_defined(&search->pattern, &code->at[place].dex, &nearest, error);
    }
    if (!ok) {
        return false;
    }
    error_format(error, ERROR_NOT_FOUND, "the registered code has no method or class \"%.200s\"",
                 typed);
    return nearest_suggest(&nearest, error);
}

static bool look_everywhere(struct inquiry *inquiry, bool partial, struct error *error)
{
    bool ok = true;

    inquiry->search.pattern.partial = partial;
    for (size_t i = 0; ok && i < inquiry->search.catalogs.count; i++) {
        struct catalog *catalog = &inquiry->search.catalogs.at[i];
        for (size_t j = 0; ok && j < catalog->totals.units.count; j++) {
            ok = look_in(inquiry, catalog, &catalog->totals.units.at[j], error);
        }
    }
    inquiry->search.pattern.partial = false;
    return ok;
}

bool art_why(struct subject *subject, struct error *error)
{
    cJSON *answer = subject->question->answer;
    struct inquiry inquiry = {.items = json_array(answer, "items")};
    bool ok = search_open(&inquiry.search, subject, error) && measured_read(subject, error) &&
              look_everywhere(&inquiry, false, error) &&
              (inquiry.found > 0 || look_everywhere(&inquiry, true, error));

    json_integer(answer, "omitted", MAX(inquiry.found - MAX_EXPLAINED, 0));
    ok = ok && (inquiry.found > 0 || explain_absence(&inquiry.search, subject, error));
    return search_close(&inquiry.search, ok, error);
}
