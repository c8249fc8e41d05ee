/* Divides the measured Java time by whether a selection has the method that spent it. */
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"
#include "kinds/art/select/timing_join.h"

enum coverage_standing {
    STANDING_COVERED,
    STANDING_PARTLY,
    STANDING_MISSED,
    STANDING_NATIVE,
    STANDING_ELSEWHERE,
    STANDING_COUNT
};

static const char *const standing_names[STANDING_COUNT] = {"covered", "partly", "missed", "native",
                                                           "elsewhere"};

struct overload {
    const struct timed *timed;
    const char *name;
    struct catalog *catalog;
    struct finding finding;
    bool has_code;
};

/* One measured name. Its overloads are those that have code, or are selected anyway. */
struct measured_name {
    const struct timed *timed;
    size_t first; /* among the overloads of all names */
    size_t overloads;
    size_t selected;
};

struct coverage {
    const struct timing *timing;
    struct arena *arena;
    VEC(struct overload) overloads;
    VEC(struct measured_name) names;
};

static bool add_overloads(struct coverage *coverage, struct searched_dex dex, struct error *error)
{
    struct join join = {.timing = coverage->timing, .dex = &dex.unit->dex->dex};

    while (join_next(&join)) {
        if (join.timed->weights[WEIGHT_SELF_SAMPLES] == 0) {
            continue;
        }
        struct item item = item_at(dex.unit, ITEM_METHOD, join.method);
        struct overload overload = {
            .timed = join.timed,
            .name = arena_text(coverage->arena, catalog_name(dex.catalog, &item)),
            .catalog = dex.catalog,
            .has_code = dex_method_code(join.dex, join.method).size > 0,
        };
        overload.finding = finding_of_item(&dex.catalog->judge, item);
        if (!overload.name || !arena_push(coverage->arena, &coverage->overloads, overload)) {
            return join_close(&join, error_no_memory(error), error);
        }
    }
    return join_close(&join, true, error);
}

/* Of one method in several dex files, a selected copy comes first. */
static int compare_overloads(const void *left, const void *right)
{
    const struct overload *a = left;
    const struct overload *b = right;
    int order = COMPARE(a->timed, b->timed);

    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : COMPARE(b->finding.selected, a->finding.selected);
    order = order ? order : COMPARE(b->finding.verdict.votes, a->finding.verdict.votes);
    return order ? order : strcmp(a->finding.item.unit->dex->key, b->finding.item.unit->dex->key);
}

static enum coverage_standing standing_of(const struct measured_name *name)
{
    if (name->selected == 0) {
        return name->overloads ? STANDING_MISSED : STANDING_NATIVE;
    }
    return name->selected < name->overloads ? STANDING_PARTLY : STANDING_COVERED;
}

/* Keeps the overloads that count, each once, and gives each name its run of them. */
static bool group_by_name(struct coverage *coverage, struct error *error)
{
    struct overload previous = {.name = ""};
    size_t kept = 0;

    vec_sort(&coverage->overloads, compare_overloads);
    for (size_t i = 0; i < coverage->overloads.count; i++) {
        struct overload overload = coverage->overloads.at[i];
        if (overload.timed != previous.timed &&
            !arena_push(coverage->arena, &coverage->names,
                        (struct measured_name){.timed = overload.timed, .first = kept})) {
            return error_no_memory(error);
        }
        struct measured_name *name = vec_last(&coverage->names);
        if ((overload.has_code || overload.finding.selected) &&
            strcmp(overload.name, previous.name) != 0) {
            coverage->overloads.at[kept++] = overload;
            name->overloads++;
            name->selected += overload.finding.selected;
        }
        previous = overload;
    }
    coverage->overloads.count = kept;
    return true;
}

static void describe_shares(const struct coverage *coverage, cJSON *object)
{
    const struct timing *timing = coverage->timing;
    uint64_t weights[STANDING_COUNT] = {[STANDING_ELSEWHERE] = timing->all.weights[WEIGHT_SELF]};
    int64_t counts[STANDING_COUNT] = {0};

    /* All starts as "elsewhere", and moves when a dex file has the name. */
    for (size_t i = 0; i < timing->methods.count; i++) {
        counts[STANDING_ELSEWHERE] += timing->methods.at[i].weights[WEIGHT_SELF_SAMPLES] > 0;
    }
    for (size_t i = 0; i < coverage->names.count; i++) {
        const struct measured_name *name = &coverage->names.at[i];
        weights[standing_of(name)] += name->timed->weights[WEIGHT_SELF];
        weights[STANDING_ELSEWHERE] -= name->timed->weights[WEIGHT_SELF];
        counts[standing_of(name)]++;
        counts[STANDING_ELSEWHERE]--;
    }
    for (size_t i = 0; i < STANDING_COUNT; i++) {
        cJSON *share = json_object(object, standing_names[i]);
        json_integer(share, "names", counts[i]);
        json_unsigned(share, "weight", weights[i]);
        json_number(share, "percent", timing_percent(timing, weights[i]));
    }
}

static int compare_weights(const void *left, const void *right)
{
    const struct timed *a = ((const struct measured_name *)left)->timed;
    const struct timed *b = ((const struct measured_name *)right)->timed;
    int order = COMPARE(b->weights[WEIGHT_SELF], a->weights[WEIGHT_SELF]);

    return order ? order : COMPARE(a, b);
}

static void list_misses(struct coverage *coverage, struct question *question)
{
    cJSON *misses = json_array(question->answer, "misses");

    vec_sort(&coverage->names, compare_weights);
    for (size_t i = 0; i < coverage->names.count; i++) {
        const struct measured_name *name = &coverage->names.at[i];
        if (name->selected == name->overloads || !page_takes(&question->page)) {
            continue;
        }
        cJSON *miss = json_object(misses, NULL);
        json_text(miss, "name", name->timed->name);
        json_text(miss, "standing", standing_names[standing_of(name)]);
        measure_describe_method(coverage->timing, name->timed, miss);
        cJSON *list = json_array(miss, "overloads");
        for (size_t j = 0; j < name->overloads; j++) {
            const struct overload *overload = &coverage->overloads.at[name->first + j];
            finding_describe(overload->catalog, &overload->finding, json_object(list, NULL));
        }
    }
    page_describe(&question->page, question->answer);
}

static bool answer_coverage(struct search *search, struct error *error)
{
    struct subject *subject = search->subject;
    const struct measurement *measurement = &choices_of(&subject->inputs)->measurement;
    struct measure_request request = weights_request(&subject->inputs);
    struct coverage coverage = {.timing = &measurement->timing, .arena = &search->arena};

    if (!subject_measure(subject, error)) {
        return false;
    }
    if (!coverage.timing->event) {
        return measure_explain_absence(measurement, &request, error);
    }
    for (size_t i = 0; i < search->dex_files.count; i++) {
        if (!add_overloads(&coverage, search->dex_files.at[i], error)) {
            return false;
        }
    }
    if (!group_by_name(&coverage, error)) {
        return false;
    }
    describe_shares(&coverage, json_object(subject->question->answer, "shares"));
    list_misses(&coverage, subject->question);
    return true;
}

bool art_coverage(struct subject *subject, struct error *error)
{
    return search_answer(subject, answer_coverage, error);
}
