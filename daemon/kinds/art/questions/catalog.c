#include "kinds/art/questions/catalog.h"

#include <assert.h>

#include "dex/jar_role.h"
#include "kinds/art/questions/names.h"
#include "text/rule.h"

bool subject_needs_code(const struct subject *subject, struct error *error)
{
    if (subject_choice(subject)) {
        return true;
    }
    return art_lack_code(&subject->inputs, subject->options->build, "this question", error);
}

bool subject_measure(struct subject *subject, struct error *error)
{
    const struct measurement *measurement = &choices_of(&subject->inputs)->measurement;
    struct measure_request request = weights_request(&subject->inputs);

    if (!choices_measure(&subject->inputs, subject->question->tx, error)) {
        return false;
    }
    if (measurement->timing.event) {
        measure_describe(&measurement->timing, json_object(subject->question->answer, "measured"));
        return true;
    }
    json_text(subject->question->answer, "measured", NULL);
    return !request.event || measure_explain_absence(measurement, &request, error);
}

static bool add_up(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                   const struct merge_counts *counts, bool count_packages, struct error *error)
{
    struct criteria asked = choice->criteria;

    *catalog = (struct catalog){
        .subject = subject,
        .choice = choice,
        .criteria = choice->criteria,
        .judge = {.totals = &catalog->totals, .criteria = &catalog->criteria},
    };
    /* The totals count an item's packages only if the criteria ask for a share of them. */
    asked.options.min_package_share = MAX(asked.options.min_package_share, count_packages);
    return dex_totals_add_up(&catalog->totals, counts, &subject->inputs.code.own, choice->in_scope,
                             &asked, error);
}

bool catalog_add_up(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                    const struct merge_counts *counts, bool count_packages, struct error *error)
{
    if (!add_up(catalog, subject, choice, counts, count_packages, error)) {
        return false;
    }
    if (!output_has_budget(&catalog->criteria.options)) {
        return true;
    }
    if (!lines_list(&catalog->all_lines, &catalog->judge, NULL, NULL, error)) {
        return false;
    }
    return ranking_make(&catalog->ranking, &catalog->judge, &catalog->all_lines, error);
}

bool catalog_open(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                  const struct merge_counts *counts, struct error *error)
{
    if (!add_up(catalog, subject, choice, counts, false, error)) {
        return false;
    }
    if (!lines_list(&catalog->lines, &catalog->judge, NULL, NULL, error)) {
        return false;
    }
    return ranking_make(&catalog->ranking, &catalog->judge, &catalog->lines, error);
}

bool catalog_list(struct catalog *catalog, name_filter *wanted, void *context, struct error *error)
{
    return lines_list(&catalog->lines, &catalog->judge, wanted, context, error);
}

bool catalog_answer(struct subject *subject, bool (*answer)(struct catalog *, struct error *),
                    struct error *error)
{
    struct catalog catalog;

    if (!subject_needs_code(subject, error)) {
        return false;
    }
    bool ok = catalog_open(&catalog, subject, subject_choice(subject), &subject->counts, error);
    if (ok) {
        ok = answer(&catalog, error);
    }
    return catalog_close(&catalog, ok, error);
}

bool catalog_close(struct catalog *catalog, bool ok, struct error *error)
{
    if (ok) {
        ok = buffer_check(&catalog->judge.name, error);
    }
    if (ok) {
        ok = buffer_check(&catalog->spare, error);
    }
    buffer_fini(&catalog->judge.name);
    buffer_fini(&catalog->spare);
    tally_fini(&catalog->decoded);
    dex_totals_fini(&catalog->totals);
    ranking_fini(&catalog->ranking);
    lines_fini(&catalog->all_lines);
    lines_fini(&catalog->lines);
    arena_fini(&catalog->arena);
    return ok;
}

int64_t *catalog_threshold(struct catalog *catalog, const char *option)
{
    const struct field *field = fields_find(selection_option_fields, option);

    assert(field && field->type == &field_share);
    return (int64_t *)((char *)&catalog->criteria.options + field->offset);
}

bool choice_takes_options(const struct subject *subject, const struct choice *choice)
{
    bool is_server_jar = !choice->criteria.for_app && !choice->preloaded_file;

    return !is_server_jar || !output_covers_role(&subject->inputs, choice->output, ROLE_BOOT);
}

bool catalog_selects(struct catalog *catalog, const struct named_line *line, enum item_kind kind)
{
    bool may_preload = line->kind == ITEM_CLASS && catalog->choice->preloaded_file;
    bool applies = kind == ITEM_PRELOADED ? may_preload : kind == line->kind;

    return applies && finding_of_line(&catalog->judge, line, kind).selected;
}

struct amount catalog_weigh(const struct catalog *catalog, const struct named_line *line,
                            enum item_kind kind)
{
    struct amount amount = {0};

    amount.items[kind] = 1;
    amount.code_bytes = line_code_bytes(&catalog->totals, line);
    return amount;
}

struct amount catalog_measure(struct catalog *catalog, const struct named_line *line)
{
    struct amount amount = {0};

    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        if (catalog_selects(catalog, line, kind)) {
            amount_add(&amount, catalog_weigh(catalog, line, kind));
        }
    }
    return amount;
}

struct amount catalog_measure_all(struct catalog *catalog)
{
    struct amount amount = {0};

    for (size_t i = 0; i < catalog->lines.count; i++) {
        amount_add(&amount, catalog_measure(catalog, &catalog->lines.at[i]));
    }
    return amount;
}

struct covered catalog_cover(struct catalog *catalog)
{
    struct covered covered = {0};

    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        int64_t votes = line->kind == ITEM_METHOD ? line_votes(&catalog->totals, line) : 0;
        covered.whole += votes;
        covered.part += catalog_selects(catalog, line, ITEM_METHOD) ? votes : 0;
    }
    return covered;
}

void finding_describe(struct catalog *catalog, const struct finding *finding, cJSON *object)
{
    const struct item *item = &finding->item;
    const struct verdict *verdict = &finding->verdict;
    const struct backing *backings =
        item->kind == ITEM_METHOD ? item->unit->method_backing.at : item->unit->class_backing.at;
    const char *name = catalog_name(catalog, item);
    char letters[LETTER_COUNT + 1] = "";

    for (size_t bit = 0, size = 0; finding->selected && bit < LETTER_COUNT; bit++) {
        if (verdict->flags >> bit & 1) {
            letters[size++] = FLAG_LETTERS[bit];
        }
    }
    json_text(object, "kind", item_kind_name(item->kind));
    json_text(object, "name", name);
    json_text(object, "java_name", java_name(name, &catalog->spare));
    json_text(object, "jar", item->unit->dex->jar);
    json_text(object, "file",
              item->kind == ITEM_PRELOADED ? catalog->choice->preloaded_file
                                           : catalog->choice->text_file);
    json_integer(object, "votes", verdict->votes);
    json_integer(object, "top_votes", verdict->top);
    json_percent(object, "percent", verdict->votes, MAX(verdict->top, 1));
    json_integer(object, "packages", item->at == NOWHERE ? 0 : backings[item->at].packages);
    json_bool(object, "selected", finding->selected);
    json_text(object, "flags", letters);
    json_text(object, "rule", ruling_name(verdict->ruling));
}

struct item item_at(const struct dex_total *unit, enum item_kind kind, uint32_t index)
{
    struct item item = {kind, unit, index, items_find(&unit->sum.items, kind, index), 0};
    size_t rule = type_is_named(index) && kind != ITEM_METHOD
                      ? NOWHERE
                      : items_find(&unit->included, kind, index);

    if (rule != NOWHERE) {
        item.included = kind == ITEM_METHOD ? unit->included.methods.at[rule].flags : 1;
    }
    return item;
}

uint32_t items_renumber(const struct items *from, uint32_t type, const struct items *to)
{
    if (!type_is_named(type)) {
        return type;
    }
    const char **name = vec_find(&to->names, &from->names.at[type - TYPE_NAMED], strings_compare);
    return name ? TYPE_NAMED + (uint32_t)(name - to->names.at) : RECEIVER_NONE;
}
