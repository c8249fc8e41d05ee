#include "kinds/art/select/objections.h"

#include "kinds/art/select/marks.h"

/* NULL for preloaded classes, if the choice has no such file. */
static const char *file_of(const struct choice *choice, enum item_kind kind)
{
    return kind == ITEM_PRELOADED ? choice->preloaded_file : choice->text_file;
}

static void report_contest(const struct budget_contest *contest, const char *file, cJSON *entry)
{
    json_text(entry, "file", file);
    json_integer(entry, "lines", contest->taken.lines);
    json_integer(entry, "code_bytes", contest->taken.bytes);
    json_integer(entry, "forced_lines", contest->forced.lines);
    json_integer(entry, "forced_code_bytes", contest->forced.bytes);
    json_integer(entry, "lines_left_out", contest->left_out);
    json_integer(entry, "last_votes", contest->least_votes);
}

static bool object_to_overflow(struct merge *merge, const struct budget_contest *contest,
                               const char *file, enum item_kind kind, struct error *error)
{
    bool by_lines = contest->forced.lines > contest->limit.lines;
    const char *option = "budget_bytes";
    const char *unit = "bytes of dex code";

    if (by_lines) {
        option = kind == ITEM_METHOD ? "budget_methods" : "budget_preloaded";
        unit = kind == ITEM_METHOD ? "methods" : "classes";
    }
    return merge_object(merge, option, file, error,
                        "Rules and special packages force %lld %s into %s, and %s is %lld.",
                        (long long)(by_lines ? contest->forced.lines : contest->forced.bytes), unit,
                        file, option_name_of(option).text,
                        (long long)(by_lines ? contest->limit.lines : contest->limit.bytes));
}

bool object_to_budgets(struct merge *merge, const struct choice *choice,
                       const struct ranking *ranking, struct error *error)
{
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        const struct budget_contest *contest = &ranking->contests[kind];
        const char *file = file_of(choice, kind);
        if (!file || !output_budgets(&choice->criteria.options, kind)) {
            continue;
        }
        report_contest(contest, file, json_object(merge_list(merge, "budgets"), NULL));
        if (contest_overflows(contest) && !object_to_overflow(merge, contest, file, kind, error)) {
            return false;
        }
    }
    return true;
}

/* What one file of the new result is held against. */
struct standard {
    struct merge *merge;
    const char *file;
    enum item_kind kind; /* of the items whose votes count */
    const char *name;    /* in words; NULL if there is nothing to compare with */
    bool is_given;
    struct span text;
    struct buffer earlier; /* the text, if it is a result's */
};

static bool read_earlier(struct tx *tx, void *context, struct error *error)
{
    struct standard *standard = context;
    struct merge *merge = standard->merge;
    struct earlier_result earlier;

    if (!inputs_find_earlier(&merge->inputs, tx, standard->file, REACH_ANY_BUILD, &earlier,
                             error)) {
        return false;
    }
    if (!earlier.id) {
        return true;
    }
    standard->name = gates_name_earlier(merge, &earlier);
    if (!standard->name) {
        return error_no_memory(error);
    }
    standard->earlier.size = 0;
    if (!store_read_result_file(tx, earlier.id, standard->file, &standard->earlier, error)) {
        return false;
    }
    standard->text = buffer_span(&standard->earlier);
    return true;
}

/* As for the other gates, a baseline that was given comes before any result. */
static bool find_standard(struct standard *standard, const struct output_options *options,
                          struct error *error)
{
    struct merge *merge = standard->merge;
    const struct option_file *given =
        standard->kind == ITEM_PRELOADED ? &options->preloaded_baseline : &options->baseline;

    if (given->source == FILE_ABSENT) {
        return store_read(merge->store, read_earlier, standard, error);
    }
    standard->is_given = true;
    standard->text = given->content;
    standard->name = arena_printf(&merge->arena, "the baseline %s", given->name);
    return standard->name ? true : error_no_memory(error);
}

static bool compare_coverage(const struct standard *standard, struct covered before,
                             struct covered after, struct error *error)
{
    struct merge *merge = standard->merge;
    int64_t most = art_options_of(&merge->inputs)->max_coverage_loss;
    double percent_before = covered_percent(before);
    double percent_after = covered_percent(after);
    cJSON *entry = json_object(merge_list(merge, "coverages"), NULL);

    json_text(entry, "file", standard->file);
    json_number(entry, "before_percent", percent_before);
    json_number(entry, "after_percent", percent_after);
    json_text(entry, "compared_with", standard->name);
    /* An empty or a wrong file would let any result pass. */
    if (standard->is_given && before.part == 0 && before.whole > 0) {
        return merge_object(
            merge, "max_coverage_loss", standard->file, error,
            "Of the votes for %s, %s covers none, so --max-coverage-loss cannot judge by it.",
            standard->file, standard->name);
    }
    if ((before.part - after.part) * SHARE_WHOLE <= most * after.whole) {
        return true;
    }
    return merge_object(merge, "max_coverage_loss", standard->file, error,
                        "%s covers %g%% of the votes, where %s covers %g%%, and "
                        "--max-coverage-loss is %g.",
                        standard->file, percent_after, standard->name, percent_before,
                        share_percent(most));
}

static bool score_against(const struct standard *standard, const struct choice *choice,
                          struct judge *judge, const struct named_lines *lines, struct error *error)
{
    struct marks before = {0};
    struct marks after = {0};
    bool ok = marks_init(&before, judge->totals, lines, choice->in_scope, error);

    if (ok) {
        ok = marks_add_text(&before, standard->text, standard->kind == ITEM_PRELOADED, error);
    }
    if (ok) {
        ok = marks_init(&after, judge->totals, lines, choice->in_scope, error);
    }
    if (ok) {
        marks_add_selection(&after, judge, standard->kind);
        ok = compare_coverage(standard, marks_cover(&before, standard->kind),
                              marks_cover(&after, standard->kind), error);
    }
    marks_fini(&before);
    marks_fini(&after);
    return ok;
}

bool object_to_coverage(struct merge *merge, const struct choice *choice, struct judge *judge,
                        const struct named_lines *lines, struct error *error)
{
    static const enum item_kind kinds[] = {ITEM_METHOD, ITEM_PRELOADED};
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(kinds); i++) {
        struct standard standard = {
            .merge = merge, .file = file_of(choice, kinds[i]), .kind = kinds[i]};
        if (standard.file) {
            ok = find_standard(&standard, &choice->criteria.options, error);
        }
        if (ok && standard.name) {
            ok = score_against(&standard, choice, judge, lines, error);
        }
        buffer_fini(&standard.earlier);
    }
    return ok;
}

bool restrictions_keep_any(struct rule_sets restrictions)
{
    for (size_t i = 0; i < restrictions.count; i++) {
        for (size_t j = 0; j < rules_count(restrictions.at[i]); j++) {
            if (rules_line(restrictions.at[i], j).matched) {
                return true;
            }
        }
    }
    return false;
}

/* Outputs share a restriction to one library, so it is enough that one of them has that library. */
bool object_to_restrictions(struct merge *merge, struct error *error)
{
    const struct choices *choices = choices_of(&merge->inputs);
    const char *name = NULL;

    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        if (restrictions_keep_any(choice->criteria.restrictions)) {
            return true;
        }
        if (choice->output->restrictions.count > 0) {
            name = choice->output->restrictions.at[0].name;
        }
    }
    if (!name) {
        return true;
    }
    return merge_object(merge, "restrict", NULL, error,
                        "--restrict keeps nothing, as no line of %s names an item with votes.",
                        name);
}
