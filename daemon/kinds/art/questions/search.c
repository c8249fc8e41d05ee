/* Lists the methods and classes whose names contain a text. */
#include "kinds/art/questions/search.h"

#include "kinds/art/questions/questions.h"

/* A name is looked for in the file that was asked for, or else in all of the first output. */
static bool subject_looks_in(const struct subject *subject, const struct choice *choice)
{
    const struct choice *chosen = subject_choice(subject);

    return subject->question->file ? choice == chosen : choice->output == chosen->output;
}

bool search_open(struct search *search, const struct subject *subject, struct error *error)
{
    *search = (struct search){0};
    name_pattern_init(&search->pattern, subject->question->text ? subject->question->text : "");
    /* With room for all, since a catalog must not move. */
    bool ok =
        subject_needs_code(subject, error) &&
        (vec_reserve(&search->catalogs, subject_choices(subject)->count) || error_no_memory(error));
    for (size_t i = 0; ok && i < subject_choices(subject)->count; i++) {
        const struct choice *choice = &subject_choices(subject)->at[i];
        ok = !subject_looks_in(subject, choice) ||
             catalog_add_up(&search->catalogs.at[search->catalogs.count++], subject, choice,
                            &subject->counts, true, error);
    }
    return ok;
}

bool search_close(struct search *search, bool ok, struct error *error)
{
    for (size_t i = 0; i < search->catalogs.count; i++) {
        ok = catalog_close(&search->catalogs.at[i], ok, error);
    }
    vec_free(&search->catalogs);
    return name_pattern_close(&search->pattern, ok, error);
}

struct offering {
    struct name_pattern *pattern;
    struct nearest *nearest;
};

static bool offer(void *context, const char *name)
{
    const struct offering *offering = context;

    nearest_offer(offering->nearest, name_pattern_respell(offering->pattern, name));
    return false;
}

bool search_nearest(struct search *search, const char *typed, struct nearest *nearest,
                    struct error *error)
{
    struct offering offering = {&search->pattern, nearest};
    bool ok = true;

    nearest_init(nearest, typed);
    for (size_t i = 0; ok && i < search->catalogs.count; i++) {
        ok = catalog_list(&search->catalogs.at[i], offer, &offering, error);
    }
    return ok;
}

struct hit {
    struct catalog *catalog;
    const struct line *line;
    int64_t votes;
    bool in_signature;
};

struct hits {
    VEC_FIELDS(struct hit);
    bool any_line;
};

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left;
    const struct hit *b = right;
    int order = COMPARE(a->in_signature, b->in_signature);

    order = order ? order : COMPARE(b->votes, a->votes);
    order = order ? order : COMPARE(a->catalog, b->catalog);
    return order ? order : COMPARE(a->line, b->line);
}

static bool collect(struct search *search, struct catalog *catalog, struct hits *hits,
                    struct error *error)
{
    bool ok = catalog_list(catalog, name_pattern_within, &search->pattern, error);

    for (size_t i = 0; ok && i < catalog->lines.count; i++) {
        const struct line *line = &catalog->lines.at[i];
        struct finding finding = catalog_judge(catalog, line, line->kind);
        hits->any_line = true;
        if (only_keeps(catalog->subject->question, finding.selected)) {
            struct hit hit = {catalog, line, finding.verdict.votes,
                              name_pattern_in_signature(&search->pattern, line->name)};
            ok = vec_push(hits, hit) || error_no_memory(error);
        }
    }
    return ok;
}

bool art_search(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    struct nearest nearest = {0};
    struct search search;
    struct hits hits = {0};

    if (!check_only(question, error)) {
        return false;
    }
    bool ok = search_open(&search, subject, error);
    for (size_t i = 0; ok && i < search.catalogs.count; i++) {
        ok = collect(&search, &search.catalogs.at[i], &hits, error);
    }
    ok = ok && (hits.any_line || search_nearest(&search, question->text, &nearest, error));
    vec_sort(&hits, compare_hits);
    cJSON *items = json_array(question->answer, "items");
    for (size_t i = 0; ok && i < hits.count; i++) {
        const struct hit *hit = &hits.at[i];
        if (page_takes(&question->page)) {
            struct finding finding = catalog_judge(hit->catalog, hit->line, hit->line->kind);
            finding_describe(hit->catalog, &finding, &search.pattern.spelled,
                             json_object(items, NULL));
        }
    }
    page_describe(&question->page, question->answer);
    cJSON *names = json_array(question->answer, "nearest");
    for (size_t i = 0; i < nearest.count; i++) {
        json_text(names, NULL, nearest.at[i].text);
    }
    vec_free(&hits);
    return search_close(&search, ok, error);
}
