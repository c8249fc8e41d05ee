/* Finds the methods and classes whose names contain a text, and lists or exports them. */
#include "kinds/art/questions/search.h"

#include "base/budget.h"
#include "base/escape.h"
#include "kinds/art/questions/questions.h"

enum {
    DRAIN_BYTES = 1 << 20
};

/* Looks in the file that was asked for, or else in all files of the first output. */
static bool open_catalogs(struct search *search, struct error *error)
{
    struct subject *subject = search->subject;
    const struct choices *choices = choices_of(&subject->inputs);
    const struct choice *chosen = subject_choice(subject);

    /* A catalog must not move, so make room for all at once. */
    if (!vec_reserve(&search->catalogs, choices->count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        if (subject->question->file ? choice != chosen : choice->output != chosen->output) {
            continue;
        }
        struct catalog *catalog = &search->catalogs.at[search->catalogs.count++];
        if (!catalog_add_up(catalog, subject, choice, &subject->counts, true, error)) {
            return false;
        }
        for (size_t j = 0; j < catalog->totals.units.count; j++) {
            struct searched_dex dex = {catalog, &catalog->totals.units.at[j]};
            if (!arena_push(&search->arena, &search->dex_files, dex)) {
                return error_no_memory(error);
            }
        }
    }
    return true;
}

bool search_answer(struct subject *subject, bool (*answer)(struct search *, struct error *),
                   struct error *error)
{
    struct search search = {.subject = subject};

    if (!subject_needs_code(subject, error)) {
        return false;
    }
    name_pattern_init(&search.pattern, subject->question->text ? subject->question->text : "");
    bool ok = open_catalogs(&search, error);
    if (ok) {
        ok = answer(&search, error);
    }
    for (size_t i = 0; i < search.catalogs.count; i++) {
        ok = catalog_close(&search.catalogs.at[i], ok, error);
    }
    vec_free(&search.catalogs);
    arena_fini(&search.arena);
    return name_pattern_close(&search.pattern, ok, error);
}

bool search_offer(void *context, const char *name)
{
    struct search *search = context;

    nearest_offer(&search->nearest, name_pattern_respell(&search->pattern, name));
    return false;
}

bool search_nearest(struct search *search, struct error *error)
{
    nearest_init(&search->nearest, search->subject->question->text);
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!catalog_list(&search->catalogs.at[i], search_offer, search, error)) {
            return false;
        }
    }
    return true;
}

struct search_hit {
    struct catalog *catalog;
    const struct named_line *line;
    int64_t votes;
    bool in_signature;
};

struct search_hits {
    VEC_FIELDS(struct search_hit);
    bool any_line; /* matched, even if `only` left it out */
};

static int compare_hits(const void *left, const void *right)
{
    const struct search_hit *a = left;
    const struct search_hit *b = right;
    int order = COMPARE(a->in_signature, b->in_signature);

    order = order ? order : COMPARE(b->votes, a->votes);
    order = order ? order : COMPARE(a->catalog, b->catalog);
    return order ? order : COMPARE(a->line, b->line);
}

static bool find_hits(struct search *search, struct catalog *catalog, struct search_hits *hits,
                      struct error *error)
{
    if (!catalog_list(catalog, name_pattern_within, &search->pattern, error)) {
        return false;
    }
    hits->any_line |= catalog->lines.count > 0;
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        struct finding finding = finding_of_line(&catalog->judge, line, line->kind);
        if (!only_keeps(search->subject->question, finding.selected)) {
            continue;
        }
        struct search_hit hit = {catalog, line, finding.verdict.votes,
                                 name_pattern_in_signature(&search->pattern, line->name)};
        if (!arena_push(&search->arena, hits, hit)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool answer_search(struct search *search, struct error *error)
{
    struct question *question = search->subject->question;
    struct search_hits hits = {0};

    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!find_hits(search, &search->catalogs.at[i], &hits, error)) {
            return false;
        }
    }
    if (!hits.any_line && !search_nearest(search, error)) {
        return false;
    }
    vec_sort(&hits, compare_hits);
    cJSON *items = json_array(question->answer, "items");
    for (size_t i = 0; i < hits.count; i++) {
        const struct search_hit *hit = &hits.at[i];
        if (page_takes(&question->page)) {
            struct finding finding =
                finding_of_line(&hit->catalog->judge, hit->line, hit->line->kind);
            finding_describe(hit->catalog, &finding, json_object(items, NULL));
        }
    }
    page_describe(&question->page, question->answer);
    cJSON *names = json_array(question->answer, "nearest");
    for (size_t i = 0; i < search->nearest.count; i++) {
        json_text(names, NULL, search->nearest.at[i].text);
    }
    return true;
}

bool art_search(struct subject *subject, struct error *error)
{
    if (!check_only(subject->question, error)) {
        return false;
    }
    return search_answer(subject, answer_search, error);
}

/* `shared` has the fields that all rows of a column share. */
static void export_row(struct buffer *out, const struct item *item, const char *name,
                       struct span shared)
{
    buffer_text(out, item->kind == ITEM_METHOD ? "method," : "class,");
    csv_append(out, name);
    buffer_append(out, shared.data, shared.size);
    if (item->kind == ITEM_METHOD) {
        const struct method_votes *votes = &item->unit->sum.method_votes.at[item->at];
        buffer_printf(out, ",%u,%u,%u,%u\n", votes->any, votes->flag[0], votes->flag[1],
                      votes->flag[2]);
    } else {
        buffer_printf(out, ",%u,,,\n", item_votes(item));
    }
}

/* Writes one package's votes for one dex file. */
static bool export_column(struct search *search, struct searched_dex dex,
                          const struct column *column, struct error *error)
{
    const struct subject *subject = search->subject;
    const struct question *question = subject->question;
    const char *package =
        subject_package_name(subject, &subject->counts.packages.at[column->package]);
    struct buffer *shared = &dex.catalog->spare;

    if (!budget_check(error)) {
        return false;
    }
    if (!tally_decode(buffer_span(&column->tally), &dex.catalog->decoded, error)) {
        return false;
    }
    shared->size = 0;
    buffer_u8(shared, ',');
    csv_append(shared, dex.unit->dex->jar);
    buffer_u8(shared, ',');
    csv_append(shared, package ? package : "");

    struct dex_total alone = {
        .id = dex.unit->id, .dex = dex.unit->dex, .sum = dex.catalog->decoded};
    for (enum item_kind kind = ITEM_METHOD; kind <= ITEM_CLASS; kind++) {
        struct item_walk walk = {.item = {.kind = kind, .unit = &alone}};
        while (item_walk_next(&walk)) {
            const char *name = catalog_name(dex.catalog, &walk.item);
            if (*name && (!*question->text || name_pattern_within(&search->pattern, name))) {
                export_row(question->out, &walk.item, name, buffer_span(shared));
            }
        }
    }
    if (!buffer_check(question->out, error)) {
        return false;
    }
    return question->out->size < DRAIN_BYTES || question->drain(question->context, error);
}

static bool export_columns(struct search *search, struct error *error)
{
    buffer_text(search->subject->question->out,
                "kind,name,jar,package,votes,hot,startup,post_startup\n");
    for (size_t i = 0; i < search->dex_files.count; i++) {
        struct searched_dex dex = search->dex_files.at[i];
        for (size_t j = 0; j < dex.unit->columns.count; j++) {
            if (!export_column(search, dex, dex.unit->columns.at[j], error)) {
                return false;
            }
        }
    }
    return true;
}

/* It writes each stored vote at most once, and keeps none of them in memory. */
static bool answer_export(struct search *search, struct error *error)
{
    budget_begin_exempt();
    bool ok = export_columns(search, error);
    budget_end_exempt();
    return ok;
}

bool art_export(struct subject *subject, struct error *error)
{
    return search_answer(subject, answer_export, error);
}
