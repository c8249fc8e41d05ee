/* Lists the packages behind a census. */
#include "kinds/art/questions/cost.h"
#include "kinds/art/questions/questions.h"

struct row {
    const struct package *package;
    struct amount cost;
};

static int64_t lines_of(const struct amount *amount)
{
    return amount->items[ITEM_METHOD] + amount->items[ITEM_CLASS];
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = COMPARE(lines_of(&b->cost), lines_of(&a->cost));

    order = order ? order : COMPARE(b->package->devices, a->package->devices);
    return order ? order : COMPARE(a->package, b->package);
}

bool art_packages(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    const struct merge_counts *counts = &subject->counts;
    size_t count = counts->packages.count;
    struct row *rows = arena_array(question->arena, count, sizeof *rows);
    struct amount *costs = arena_array(question->arena, count, sizeof *costs);
    int64_t hidden = 0;

    if (!((rows && costs) || error_no_memory(error)) ||
        (question->cost && !cost_of_packages(subject, costs, error))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = (struct row){.package = &counts->packages.at[i], .cost = costs[i]};
        hidden += rows[i].package->devices > 0 && subject_hides(subject, rows[i].package);
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    cJSON *list = json_array(question->answer, "packages");
    for (const struct row *row = rows; row < rows + count; row++) {
        if (subject_lists(subject, row->package) && page_takes(&question->page)) {
            cJSON *entry = json_object(list, NULL);
            json_text(entry, "name", subject_package_name(subject, row->package));
            json_integer(entry, "devices", row->package->devices);
            json_integer(entry, "samples", row->package->samples);
            if (question->cost) {
                amount_describe(row->cost, json_object(entry, "cost"));
            }
        }
    }
    json_integer(question->answer, "hidden_packages", hidden);
    page_describe(&question->page, question->answer);
    return true;
}
