/*
 * Selects from half of the devices, from a quarter and so on, and compares each with the whole.
 * Each subset lies within the next, so all of them cost about one recount.
 */
#include "base/digest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"

enum {
    MAX_SUBSET = 1024,
    MAX_SUBSETS = 8,
    SETTLED_PERCENT = 95
};

struct point {
    int64_t devices;
    struct amount amount;
    int64_t shared; /* lines that the whole has too */
    int64_t other_votes;
    int64_t covered_votes;
};

struct lot {
    uint64_t number;
    int64_t device;
};

static int compare_lots(const void *left, const void *right)
{
    return COMPARE(((const struct lot *)left)->number, ((const struct lot *)right)->number);
}

/* By their names' digests: devices that come together are often alike, and order must not show. */
static bool shuffle(struct tx *tx, struct id_rows *devices, struct error *error)
{
    VEC(struct lot) lots = {0};
    struct arena names = {0};
    bool ok = vec_reserve(&lots, devices->count) || error_no_memory(error);

    for (size_t i = 0; ok && i < devices->count; i++) {
        const char *name;
        ok = store_name_device(tx, devices->at[i], &names, &name, error);
        struct digest digest = digest_of(span_of_text(name ? name : ""));
        digest.hex[2 * sizeof(uint64_t)] = '\0';
        lots.at[lots.count++] = (struct lot){strtoull(digest.hex, NULL, 16), devices->at[i]};
    }
    vec_sort(&lots, compare_lots);
    for (size_t i = 0; i < lots.count; i++) {
        devices->at[i] = lots.at[i].device;
    }
    vec_free(&lots);
    arena_fini(&names);
    return ok;
}

static int64_t count_lines(struct amount amount)
{
    return amount.items[ITEM_METHOD] + amount.items[ITEM_CLASS];
}

static void compare(struct catalog *part, struct catalog *whole, struct point *point)
{
    size_t next = 0;

    for (size_t i = 0; i < whole->lines.count; i++) {
        const struct line *line = &whole->lines.at[i];
        int64_t votes = catalog_votes(line);
        bool selected = false;
        while (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) < 0) {
            next++;
        }
        if (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) == 0) {
            struct amount amount = catalog_measure(part, &part->lines.at[next]);
            amount_add(&point->amount, amount);
            selected = count_lines(amount) > 0;
            votes -= catalog_votes(&part->lines.at[next]);
        }
        point->shared += selected && catalog_judge(whole, line, line->kind).selected;
        point->other_votes += MAX(votes, 0);
        point->covered_votes += selected ? MAX(votes, 0) : 0;
    }
}

static bool try_subset(struct subject *subject, struct catalog *whole, struct id_rows devices,
                       struct point *point, struct error *error)
{
    struct merge_counts counts = {0};
    struct catalog part = {0};

    vec_sort(&devices, ids_compare);
    bool ok = subject_recount(subject, devices, &counts, error) &&
              catalog_add_up(&part, subject, subject_choice(subject), &counts, false, error) &&
              catalog_list(&part, NULL, NULL, error);
    if (ok) {
        point->devices = (int64_t)devices.count;
        compare(&part, whole, point);
    }
    ok = catalog_close(&part, ok, error);
    merge_counts_fini(&counts);
    return ok;
}

static void describe(const struct point *point, int64_t whole, cJSON *object)
{
    json_integer(object, "devices", point->devices);
    amount_describe(point->amount, object);
    json_percent(object, "recall", point->shared, whole);
    json_percent(object, "precision", point->shared, count_lines(point->amount));
    json_percent(object, "coverage", point->covered_votes, point->other_votes);
}

static void summarize(const struct point *largest, const struct point *whole, cJSON *answer)
{
    int64_t either = count_lines(largest->amount) + whole->shared - largest->shared;

    if (largest->devices == 0 || either == 0) {
        json_text(answer, "summary",
                  largest->devices ? "These options select nothing, so there is nothing to compare."
                                   : "One device gives nothing to compare with.");
        return;
    }
    json_printf(
        answer, "summary",
        "The selections from %lld and from all %lld devices share %.1f%% of their lines, so "
        "more devices of this kind would %s.",
        (long long)largest->devices, (long long)whole->devices,
        100.0 * (double)largest->shared / (double)either,
        largest->shared * 100 >= SETTLED_PERCENT * either ? "change little"
                                                          : "still change the selection");
}

bool art_convergence(struct subject *subject, struct error *error)
{
    struct merge_counts *counts = &subject->counts;
    struct point points[MAX_SUBSETS + 1] = {0};
    struct point *all = &points[MAX_SUBSETS];
    struct point *first = all;
    struct catalog whole;

    if (subject->question->result) {
        return error_set(error, ERROR_INVALID,
                         "a result keeps no single devices' samples; ask about its build");
    }
    bool ok = catalog_open(&whole, subject, error);
    for (size_t i = 0; ok && i < whole.lines.count; i++) {
        amount_add(&all->amount, catalog_measure(&whole, &whole.lines.at[i]));
    }
    all->devices = counts->devices;
    all->shared = count_lines(all->amount);
    struct id_rows devices = {counts->voters.at, counts->voters.count};
    while (ok && devices.count > 1 && first > points) {
        ok = shuffle(subject->question->tx, &devices, error);
        devices.count = MIN(devices.count / 2, MAX_SUBSET);
        ok = ok && try_subset(subject, &whole, devices, --first, error);
    }
    cJSON *list = json_array(subject->question->answer, "points");
    for (const struct point *point = first; point <= all; point++) {
        describe(point, all->shared, json_object(list, NULL));
    }
    summarize(all - 1, all, subject->question->answer);
    return catalog_close(&whole, ok, error);
}
