/* Writes the votes per item and package as CSV. */
#include "base/escape.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"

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
