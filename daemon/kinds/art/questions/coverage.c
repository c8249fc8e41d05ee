/* Divides the measured Java time by whether a selection has the method that spent it. */
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"
#include "kinds/art/select/timing_join.h"

enum standing {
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
struct spender {
    const struct timed *timed;
    enum standing standing;
    size_t first;
    size_t overloads;
    size_t selected;
};

struct coverage {
    const struct timing *timing;
    struct search search;
    VEC(struct overload) overloads;
    VEC(struct spender) spenders;
    struct arena names;
};

static bool judge_unit(struct coverage *coverage, struct catalog *catalog,
                       const struct dex_total *unit, struct error *error)
{
    struct join join = {.timing = coverage->timing, .dex = &unit->dex->dex};
    bool ok = true;

    while (ok && join_next(&join)) {
        if (join.timed->weights[WEIGHT_SELF_SAMPLES] == 0) {
            continue;
        }
        struct item item = item_at(unit, ITEM_METHOD, join.method);
        struct overload overload = {
            .timed = join.timed,
            .name = arena_text(&coverage->names, catalog_name(catalog, &item)),
            .catalog = catalog,
            .has_code = dex_method_code(join.dex, join.method).size > 0,
        };
        overload.finding = catalog_judge_item(catalog, item);
        ok = (overload.name && vec_push(&coverage->overloads, overload)) || error_no_memory(error);
    }
    return join_close(&join, ok, error);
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

static enum standing standing_of(const struct spender *spender)
{
    if (spender->selected == 0) {
        return spender->overloads ? STANDING_MISSED : STANDING_NATIVE;
    }
    return spender->selected < spender->overloads ? STANDING_PARTLY : STANDING_COVERED;
}

/* Keeps the overloads that count, each once, and gives each name its run of them. */
static bool list_spenders(struct coverage *coverage, struct error *error)
{
    struct overload previous = {.name = ""};
    size_t kept = 0;

    vec_sort(&coverage->overloads, compare_overloads);
    for (size_t i = 0; i < coverage->overloads.count; i++) {
        struct overload overload = coverage->overloads.at[i];
        if (overload.timed != previous.timed &&
            !vec_push(&coverage->spenders,
                      (struct spender){.timed = overload.timed, .first = kept})) {
            return error_no_memory(error);
        }
        struct spender *spender = vec_last(&coverage->spenders);
        if ((overload.has_code || overload.finding.selected) &&
            strcmp(overload.name, previous.name) != 0) {
            coverage->overloads.at[kept++] = overload;
            spender->overloads++;
            spender->selected += overload.finding.selected;
        }
        spender->standing = standing_of(spender);
        previous = overload;
    }
    coverage->overloads.count = kept;
    return true;
}

static void describe_shares(const struct coverage *coverage, cJSON *object)
{
    const struct timing *timing = coverage->timing;
    uint64_t weights[STANDING_COUNT] = {[STANDING_ELSEWHERE] = timing->all.weights[WEIGHT_SELF]};
    int64_t names[STANDING_COUNT] = {0};

    for (size_t i = 0; i < timing->methods.count; i++) {
        names[STANDING_ELSEWHERE] += timing->methods.at[i].weights[WEIGHT_SELF_SAMPLES] > 0;
    }
    for (size_t i = 0; i < coverage->spenders.count; i++) {
        const struct spender *spender = &coverage->spenders.at[i];
        weights[spender->standing] += spender->timed->weights[WEIGHT_SELF];
        weights[STANDING_ELSEWHERE] -= spender->timed->weights[WEIGHT_SELF];
        names[spender->standing]++;
        names[STANDING_ELSEWHERE]--;
    }
    for (size_t i = 0; i < STANDING_COUNT; i++) {
        cJSON *share = json_object(object, standing_names[i]);
        json_integer(share, "names", names[i]);
        json_number(share, "weight", (double)weights[i]);
        json_number(share, "percent", timing_percent(timing, weights[i]));
    }
}

static int compare_spenders(const void *left, const void *right)
{
    const struct timed *a = ((const struct spender *)left)->timed;
    const struct timed *b = ((const struct spender *)right)->timed;
    int order = COMPARE(b->weights[WEIGHT_SELF], a->weights[WEIGHT_SELF]);

    return order ? order : COMPARE(a, b);
}

static void list_misses(struct coverage *coverage, struct question *question)
{
    cJSON *misses = json_array(question->answer, "misses");

    vec_sort(&coverage->spenders, compare_spenders);
    for (size_t i = 0; i < coverage->spenders.count; i++) {
        const struct spender *spender = &coverage->spenders.at[i];
        if (spender->selected == spender->overloads || !page_takes(&question->page)) {
            continue;
        }
        cJSON *miss = json_object(misses, NULL);
        json_text(miss, "name", spender->timed->name);
        json_text(miss, "standing", standing_names[spender->standing]);
        measure_describe_method(coverage->timing, spender->timed, miss);
        cJSON *list = json_array(miss, "overloads");
        for (size_t j = 0; j < spender->overloads; j++) {
            const struct overload *overload = &coverage->overloads.at[spender->first + j];
            finding_describe(overload->catalog, &overload->finding,
                             &coverage->search.pattern.spelled, json_object(list, NULL));
        }
    }
    page_describe(&question->page, question->answer);
}

bool art_coverage(struct subject *subject, struct error *error)
{
    const struct measurement *measurement = &subject_choices(subject)->measurement;
    struct measure_request request = weights_request(&subject->inputs);
    struct coverage coverage = {.timing = &measurement->timing};
    bool ok = search_open(&coverage.search, subject, error) && measured_read(subject, error) &&
              (coverage.timing->event || measure_explain_absence(measurement, &request, error));

    for (size_t i = 0; ok && i < coverage.search.catalogs.count; i++) {
        struct catalog *catalog = &coverage.search.catalogs.at[i];
        for (size_t j = 0; ok && j < catalog->totals.units.count; j++) {
            ok = judge_unit(&coverage, catalog, &catalog->totals.units.at[j], error);
        }
    }
    ok = ok && list_spenders(&coverage, error);
    if (ok) {
        describe_shares(&coverage, json_object(subject->question->answer, "shares"));
        list_misses(&coverage, subject->question);
    }
    vec_free(&coverage.overloads);
    vec_free(&coverage.spenders);
    arena_fini(&coverage.names);
    return search_close(&coverage.search, ok, error);
}
