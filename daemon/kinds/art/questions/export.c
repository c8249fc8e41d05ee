/*
 * Writes the names that a search finds as CSV: a row for each package that voted for a name, or one
 * row if none did. The rows are drained as they are written, since they can outgrow memory.
 */
#include "api/escape.h"
#include "base/budget.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"
#include "text/rule.h"

#define HEADER                                                                                     \
    "kind,name,jar,package,votes,hot,startup,post_startup,file,selected,flags,rule,preloaded\n"

enum {
    DRAIN_BYTES = 1 << 20
};

/* What all the rows of a name say about it. */
struct row_verdict {
    enum ruling ruling;
    uint32_t flags;
    bool selected;
    bool preloaded;
};

struct exporter {
    struct search *search;
    struct catalog *catalog;
    struct row_verdict *verdicts; /* beside the catalog's lines, in the search's arena */
};

static void append_letters(struct buffer *out, uint32_t flags)
{
    for (size_t bit = 0; bit < LETTER_COUNT; bit++) {
        if (flags >> bit & 1) {
            buffer_u8(out, (uint8_t)FLAG_LETTERS[bit]);
        }
    }
}

static void append_votes(struct buffer *out, const struct item *item)
{
    struct method_votes votes = {0};

    if (item->kind != ITEM_METHOD) {
        buffer_printf(out, ",%u,,,", item_votes(item));
        return;
    }
    if (item->at != NOWHERE) {
        votes = item->unit->sum.method_votes.at[item->at];
    }
    buffer_printf(out, ",%u,%u,%u,%u", votes.any, votes.flag[0], votes.flag[1], votes.flag[2]);
}

/* The item has only this package's votes, or none. */
static bool write_row(const struct exporter *exporter, const struct item *item, const char *name,
                      const char *package, struct row_verdict verdict, struct error *error)
{
    const struct question *question = exporter->search->subject->question;
    const struct choice *choice = exporter->catalog->choice;
    bool is_preloaded_row = search_judges_as(exporter->search, item->kind) == ITEM_PRELOADED;
    struct buffer *out = question->out;

    if (!only_keeps(question, verdict.selected)) {
        return true;
    }
    buffer_text(out, item->kind == ITEM_METHOD ? "method," : "class,");
    csv_append(out, name);
    buffer_u8(out, ',');
    csv_append(out, item->unit->dex->jar);
    buffer_u8(out, ',');
    csv_append(out, package ? package : "");
    append_votes(out, item);
    buffer_u8(out, ',');
    csv_append(out, is_preloaded_row ? choice->preloaded_file : choice->text_file);
    buffer_text(out, verdict.selected ? ",true," : ",false,");
    append_letters(out, verdict.selected ? verdict.flags : 0);
    buffer_u8(out, ',');
    buffer_text(out, ruling_name(verdict.ruling));
    buffer_u8(out, ',');
    if (item->kind != ITEM_METHOD && choice->preloaded_file) {
        buffer_text(out, verdict.preloaded ? "true" : "false");
    }
    buffer_u8(out, '\n');
    if (!buffer_check(out, error)) {
        return false;
    }
    return out->size < DRAIN_BYTES || question->drain(question->context, error);
}

static bool judge_lines(struct exporter *exporter, struct error *error)
{
    struct search *search = exporter->search;
    struct catalog *catalog = exporter->catalog;

    if (!search_list(search, catalog, error)) {
        return false;
    }
    exporter->verdicts =
        arena_array(&search->arena, catalog->lines.count, sizeof *exporter->verdicts);
    if (!exporter->verdicts) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        struct finding finding =
            finding_of_line(&catalog->judge, line, search_judges_as(search, line->kind));
        exporter->verdicts[i] = (struct row_verdict){
            .ruling = finding.verdict.ruling,
            .flags = finding.verdict.flags,
            .selected = finding.selected,
            .preloaded = catalog_selects(catalog, line, ITEM_PRELOADED),
        };
    }
    return budget_check(error);
}

/* Writes one package's votes for one dex file. */
static bool write_column(const struct exporter *exporter, const struct dex_total *unit,
                         const struct column *column, struct error *error)
{
    const struct subject *subject = exporter->search->subject;
    struct catalog *catalog = exporter->catalog;
    const char *package =
        subject_package_name(subject, &subject->counts.packages.at[column->package]);

    if (!budget_check(error)) {
        return false;
    }
    if (!tally_decode(buffer_span(&column->tally), &catalog->decoded, error)) {
        return false;
    }
    struct dex_total alone = {.id = unit->id, .dex = unit->dex, .sum = catalog->decoded};
    for (enum item_kind kind = ITEM_METHOD; kind <= ITEM_CLASS; kind++) {
        struct item_walk walk = {.item = {.kind = kind, .unit = &alone}};
        while (item_walk_next(&walk)) {
            const struct named_line *line =
                lines_find(&catalog->lines, catalog_name(catalog, &walk.item));
            if (line && !write_row(exporter, &walk.item, line->name, package,
                                   exporter->verdicts[line - catalog->lines.at], error)) {
                return false;
            }
        }
    }
    return true;
}

static bool write_unvoted(void *context, struct catalog *catalog, struct item item,
                          const char *name, struct error *error)
{
    (void)catalog;
    return write_row(context, &item, name, NULL, (struct row_verdict){.ruling = RULING_NO_VOTES},
                     error);
}

static bool write_rows(struct exporter *exporter, struct error *error)
{
    struct catalog *catalog = exporter->catalog;
    const struct dex_totals *totals = &catalog->totals;

    for (size_t i = 0; i < totals->units.count; i++) {
        const struct dex_total *unit = &totals->units.at[i];
        for (size_t j = 0; j < unit->columns.count; j++) {
            if (!write_column(exporter, unit, unit->columns.at[j], error)) {
                return false;
            }
        }
    }
    /* A rule can give a line to a name that no package voted for. */
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        struct item item = line_item(totals, line, 0, line->kind);
        if (line_votes(totals, line) == 0 &&
            !write_row(exporter, &item, line->name, NULL, exporter->verdicts[i], error)) {
            return false;
        }
    }
    return search_visit_unvoted(exporter->search, catalog, write_unvoted, exporter, error);
}

static bool answer_export(struct search *search, struct error *error)
{
    buffer_text(search->subject->question->out, HEADER);
    for (size_t i = 0; i < search->catalogs.count; i++) {
        struct exporter exporter = {.search = search, .catalog = &search->catalogs.at[i]};
        if (!judge_lines(&exporter, error)) {
            return false;
        }
        /* The request's rules have had their say. What is left depends on the stored data. */
        budget_begin_exempt();
        bool ok = write_rows(&exporter, error);
        budget_end_exempt();
        if (!ok) {
            return false;
        }
    }
    return true;
}

bool art_export(struct subject *subject, struct error *error)
{
    if (!check_only(subject->question, error)) {
        return false;
    }
    return search_answer(subject, answer_export, error);
}
