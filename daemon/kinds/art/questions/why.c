/*
 * Finds the items of one name, with votes or without, and gives the evidence behind each verdict.
 * If no item has the name, the error says which jar has it, or suggests similar names.
 */
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/reason.h"
#include "kinds/art/questions/search.h"
#include "kinds/art/select/timing_join.h"
#include "text/text_write.h"

/* Adds `measured`, which is null if no simpleperf sample has the method's name. */
static bool describe_measured(const struct subject *subject, const struct item *item, cJSON *object,
                              struct error *error)
{
    const struct join start = {.timing = &choices_of(&subject->inputs)->measurement.timing,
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
            cJSON *row = json_object(list, NULL);
            json_integer(row, "dex_pc", fact_pc(calls->at[i]));
            json_text(row, "type", name_receiver(catalog, item->unit, fact_type(calls->at[i])));
            json_integer(row, "votes", sum->fact_votes[FACTS_CALLS].at[i]);
            json_bool(row, "kept",
                      finding->selected && (finding->verdict.flags & METHOD_HOT) &&
                          judge_receiver(&catalog->criteria, item, i));
        }
    }
}

struct package_share {
    const struct package *package; /* NULL if it did not vote for the item */
    int64_t votes;
};

static int compare_votes(const void *left, const void *right)
{
    const struct package_share *a = left;
    const struct package_share *b = right;
    return a->votes != b->votes ? COMPARE(b->votes, a->votes) : COMPARE(a->package, b->package);
}

static bool list_packages(struct catalog *catalog, const struct item *item, cJSON *object,
                          struct error *error)
{
    const struct subject *subject = catalog->subject;
    size_t count = subject->counts.packages.count;
    struct package_share *shares = arena_array(&catalog->arena, count, sizeof *shares);
    struct tally *tally = &catalog->decoded;
    cJSON *list = json_array(object, "by_package");
    int64_t hidden = 0;

    if (!shares) {
        return error_no_memory(error);
    }
    for (size_t i = 0; item->at != NOWHERE && i < item->unit->columns.count; i++) {
        const struct column *column = item->unit->columns.at[i];
        if (!tally_decode(buffer_span(&column->tally), tally, error)) {
            return false;
        }
        /* A column has its own numbers for named types. */
        uint32_t index = item->kind == ITEM_METHOD
                             ? item->index
                             : items_renumber(&item->unit->sum.items, item->index, &tally->items);
        size_t at = items_find(&tally->items, item->kind, index);
        if (at != NOWHERE) {
            shares[column->package].package = &subject->counts.packages.at[column->package];
            shares[column->package].votes += tally_votes(tally, item->kind, at);
        }
    }
    qsort(shares, count, sizeof *shares, compare_votes);
    for (const struct package_share *share = shares; share < shares + count; share++) {
        if (share->package && subject_hides(subject, share->package)) {
            hidden++;
        } else if (share->package) {
            cJSON *row = json_object(list, NULL);
            json_text(row, "name", subject_package_name(subject, share->package));
            json_integer(row, "votes", share->votes);
            json_integer(row, "devices", share->package->devices);
        }
    }
    json_integer(object, "hidden_packages", hidden);
    return true;
}

static bool explain_item(struct catalog *catalog, struct item item, cJSON *object,
                         struct error *error)
{
    struct finding finding = finding_of_item(&catalog->judge, item);

    finding_describe(catalog, &finding, object);
    if (!reason_describe(catalog, &finding, object, error)) {
        return false;
    }
    json_integer(object, "code_bytes",
                 item.kind == ITEM_METHOD
                     ? (int64_t)dex_method_code(&item.unit->dex->dex, item.index).size
                     : 0);
    list_flags(&item, json_object(object, "flag_votes"));
    list_receivers(catalog, &finding, json_array(object, "receivers"));
    if (!list_packages(catalog, &item, object, error)) {
        return false;
    }
    return describe_measured(catalog->subject, &item, object, error);
}

struct explanations {
    struct name_pattern *pattern;
    cJSON *items;
    int64_t found; /* which may be more than were explained */
};

static bool explain_if_named(struct explanations *why, struct catalog *catalog, struct item item,
                             bool defined, struct error *error)
{
    /* Skip a dex file that merely refers to the name. */
    bool is_relevant = defined || item.at != NOWHERE || item.included;

    if (!is_relevant || !name_pattern_is(why->pattern, catalog_name(catalog, &item))) {
        return true;
    }
    why->found++;
    if (why->found > MAX_EXPLAINED) {
        return true;
    }
    if (!explain_item(catalog, item, json_object(why->items, NULL), error)) {
        return false;
    }
    if (item.kind == ITEM_METHOD || !catalog->choice->preloaded_file) {
        return true;
    }
    item.kind = ITEM_PRELOADED;
    return explain_item(catalog, item, json_object(why->items, NULL), error);
}

static bool explain_in_dex(struct explanations *why, struct catalog *catalog,
                           const struct dex_total *unit, struct error *error)
{
    const struct dex *dex = &unit->dex->dex;
    bool ok = true;

    for (uint32_t type = 0; ok && type < dex->id.type_ids; type++) {
        uint32_t method;
        uint32_t end;
        bool named = name_pattern_starts_with(why->pattern, dex_type(dex, type));
        if (named) {
            ok = explain_if_named(why, catalog, item_at(unit, ITEM_CLASS, type),
                                  dex_defines_type(dex, type), error);
        } else if (!dex_mapping(dex)) {
            continue;
        }
        /* A minifier may have moved a method of the named class into this one. */
        for (dex_class_methods(dex, type, &method, &end); ok && method < end; method++) {
            if (named || dex_method_moved(dex, method)) {
                ok = explain_if_named(why, catalog, item_at(unit, ITEM_METHOD, method),
                                      dex_defines_method(dex, method), error);
            }
        }
    }
    for (uint32_t i = 0; ok && i < unit->sum.items.names.count; i++) {
        ok =
            explain_if_named(why, catalog, item_at(unit, ITEM_CLASS, TYPE_NAMED + i), false, error);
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

/* Offers the classes, even those without votes, and the methods of the class that was named. */
static void offer_defined(struct search *search, const struct dex *dex, struct buffer *name)
{
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        uint32_t method = 0;
        uint32_t end = 0;
        if (!dex_defines_type(dex, type)) {
            continue;
        }
        search_offer(search, dex_type(dex, type));
        if (name_pattern_starts_with(&search->pattern, dex_type(dex, type))) {
            dex_class_methods(dex, type, &method, &end);
        }
        for (; method < end; method++) {
            name->size = 0;
            dex_append_method(dex, method, name);
            if (dex_defines_method(dex, method) && buffer_string(name)) {
                search_offer(search, buffer_string(name));
            }
        }
    }
}

static bool explain_absence(struct search *search, struct error *error)
{
    const struct subject *subject = search->subject;
    const struct dex_set *code = &subject->inputs.code.own;
    const char *typed = subject->question->text;

    if (!search_nearest(search, error)) {
        return false;
    }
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
        offer_defined(search, dex, &search->catalogs.at[0].spare);
    }
    error_format(error, ERROR_NOT_FOUND, "the registered code has no method or class \"%.200s\"",
                 typed);
    return nearest_suggest(&search->nearest, error);
}

static bool answer_why(struct search *search, struct error *error)
{
    cJSON *answer = search->subject->question->answer;
    struct explanations why = {&search->pattern, json_array(answer, "items"), 0};

    if (!subject_measure(search->subject, error)) {
        return false;
    }
    /* If the whole name finds nothing, it may have been typed without its Java package. */
    for (int partial = 0; partial <= 1 && why.found == 0; partial++) {
        search->pattern.partial = partial;
        for (size_t i = 0; i < search->dex_files.count; i++) {
            struct searched_dex dex = search->dex_files.at[i];
            if (!explain_in_dex(&why, dex.catalog, dex.unit, error)) {
                return false;
            }
        }
    }
    search->pattern.partial = false;
    if (why.found == 0) {
        return explain_absence(search, error);
    }
    json_integer(answer, "omitted", MAX(why.found - MAX_EXPLAINED, 0));
    return true;
}

bool art_why(struct subject *subject, struct error *error)
{
    return search_answer(subject, answer_why, error);
}
