/* Lists the methods and classes whose names contain a text. */
#include "kinds/art/questions/search.h"

#include "base/escape.h"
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

enum {
    DRAIN_BYTES = 1 << 20
};

struct exporter {
    const struct subject *subject;
    struct search search;
    struct tally tally;
    struct buffer source; /* the fields that a column's rows share */
};

static void write_row(struct exporter *exporter, enum item_kind kind, const char *name, size_t at)
{
    struct buffer *out = exporter->subject->question->out;
    const struct tally *tally = &exporter->tally;

    buffer_text(out, kind == ITEM_METHOD ? "method," : "class,");
    csv_append(out, name);
    buffer_append(out, exporter->source.data, exporter->source.size);
    if (kind == ITEM_METHOD) {
        const struct method_votes *votes = &tally->method_votes.at[at];
        buffer_printf(out, ",%u,%u,%u,%u\n", votes->any, votes->flag[0], votes->flag[1],
                      votes->flag[2]);
    } else {
        buffer_printf(out, ",%u,,,\n", tally_votes(tally, kind, at));
    }
}

static bool write_column(struct exporter *exporter, struct catalog *catalog,
                         const struct dex_total *unit, const struct column *column,
                         struct error *error)
{
    const struct subject *subject = exporter->subject;
    const struct question *question = subject->question;
    const struct package *package = &subject->counts.packages.at[column->package];
    const char *package_name = subject_package_name(subject, package);

    if (!tally_decode(buffer_span(&column->tally), &exporter->tally, error)) {
        return false;
    }
    exporter->source.size = 0;
    buffer_u8(&exporter->source, ',');
    csv_append(&exporter->source, unit->dex->jar);
    buffer_u8(&exporter->source, ',');
    csv_append(&exporter->source, package_name ? package_name : "");

    struct dex_total alone = {.id = unit->id, .dex = unit->dex, .sum = exporter->tally};
    for (enum item_kind kind = ITEM_METHOD; kind <= ITEM_CLASS; kind++) {
        for (struct item_walk walk = {.item = {.kind = kind, .unit = &alone}};
             item_walk_next(&walk);) {
            const char *name = catalog_name(catalog, &walk.item);
            if (*name &&
                (!*question->text || name_pattern_within(&exporter->search.pattern, name))) {
                write_row(exporter, kind, name, walk.item.at);
            }
        }
    }
    return buffer_check(&exporter->source, error) && buffer_check(question->out, error) &&
           (question->out->size < DRAIN_BYTES || question->drain(question->context, error));
}

bool art_export(struct subject *subject, struct error *error)
{
    struct exporter exporter = {.subject = subject};
    bool ok = search_open(&exporter.search, subject, error);

    buffer_text(subject->question->out, "kind,name,jar,package,votes,hot,startup,post_startup\n");
    for (size_t i = 0; ok && i < exporter.search.catalogs.count; i++) {
        struct catalog *catalog = &exporter.search.catalogs.at[i];
        for (size_t j = 0; ok && j < catalog->totals.units.count; j++) {
            const struct dex_total *unit = &catalog->totals.units.at[j];
            for (size_t k = 0; ok && k < unit->columns.count; k++) {
                ok = write_column(&exporter, catalog, unit, unit->columns.at[k], error);
            }
        }
    }
    tally_fini(&exporter.tally);
    buffer_fini(&exporter.source);
    return search_close(&exporter.search, ok, error);
}
