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

struct subset_point {
    int64_t devices;
    struct amount amount;
    int64_t shared;        /* lines that the whole has too */
    int64_t other_votes;   /* from the devices outside the subset */
    int64_t covered_votes; /* those of them that are for its selected lines */
};

struct hashed_device {
    uint64_t hash;
    int64_t device;
};

static int compare_hashes(const void *left, const void *right)
{
    return COMPARE(((const struct hashed_device *)left)->hash,
                   ((const struct hashed_device *)right)->hash);
}

/* Sorts by the names' digests, since devices that arrived together are often alike. */
static bool shuffle(struct tx *tx, struct id_rows devices, struct arena *arena, struct error *error)
{
    struct hashed_device *hashed = arena_array(arena, devices.count, sizeof *hashed);

    if (!hashed) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < devices.count; i++) {
        const char *name;
        if (!store_name_device(tx, devices.at[i], arena, &name, error)) {
            return false;
        }
        struct digest digest = digest_of(span_of_text(name ? name : ""));
        digest.hex[2 * sizeof(uint64_t)] = '\0';
        hashed[i] = (struct hashed_device){strtoull(digest.hex, NULL, 16), devices.at[i]};
    }
    qsort(hashed, devices.count, sizeof *hashed, compare_hashes);
    for (size_t i = 0; i < devices.count; i++) {
        devices.at[i] = hashed[i].device;
    }
    return true;
}

static int64_t line_votes(const struct catalog_line *line)
{
    int64_t votes = 0;

    for (size_t i = 0; i < line->count; i++) {
        votes += item_votes(&line->items[i].item);
    }
    return votes;
}

static void compare(struct catalog *part, struct catalog *whole, struct subset_point *point)
{
    size_t next = 0;

    for (size_t i = 0; i < whole->lines.count; i++) {
        const struct catalog_line *line = &whole->lines.at[i];
        int64_t votes = line_votes(line);
        bool selected = false;
        while (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) < 0) {
            next++;
        }
        if (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) == 0) {
            struct amount amount = catalog_measure(part, &part->lines.at[next]);
            amount_add(&point->amount, amount);
            selected = amount_lines(amount) > 0;
            votes -= line_votes(&part->lines.at[next]);
        }
        point->shared += selected && catalog_judge(whole, line, line->kind).selected;
        point->other_votes += MAX(votes, 0);
        point->covered_votes += selected ? MAX(votes, 0) : 0;
    }
}

static bool try_subset(struct catalog *whole, struct id_rows devices, struct subset_point *point,
                       struct error *error)
{
    struct merge_counts counts = {0};
    struct catalog part = {0};

    vec_sort(&devices, ids_compare);
    bool ok = subject_recount(whole->subject, devices, &counts, error);
    ok = ok && catalog_add_up(&part, whole->subject, whole->choice, &counts, false, error);
    ok = ok && catalog_list(&part, NULL, NULL, error);
    if (ok) {
        point->devices = (int64_t)devices.count;
        compare(&part, whole, point);
    }
    ok = catalog_close(&part, ok, error);
    merge_counts_fini(&counts);
    return ok;
}

static void describe(const struct subset_point *point, int64_t whole, cJSON *object)
{
    json_integer(object, "devices", point->devices);
    amount_describe(point->amount, object);
    json_percent(object, "recall", point->shared, whole);
    json_percent(object, "precision", point->shared, amount_lines(point->amount));
    json_percent(object, "coverage", point->covered_votes, point->other_votes);
}

static void summarize(const struct subset_point *largest, const struct subset_point *whole,
                      cJSON *answer)
{
    int64_t either = amount_lines(largest->amount) + whole->shared - largest->shared;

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

static bool answer_convergence(struct catalog *whole, struct error *error)
{
    const struct question *question = whole->subject->question;
    const struct merge_counts *counts = &whole->subject->counts;
    struct id_rows devices = {counts->voters.at, counts->voters.count};
    struct subset_point points[MAX_SUBSETS + 1] = {0}; /* filled from the end */
    struct subset_point *all = &points[MAX_SUBSETS];
    struct subset_point *first = all;

    all->devices = counts->devices;
    all->amount = catalog_measure_all(whole);
    all->shared = amount_lines(all->amount);
    while (devices.count > 1 && first > points) {
        if (!shuffle(question->tx, devices, &whole->arena, error)) {
            return false;
        }
        devices.count = MIN(devices.count / 2, MAX_SUBSET);
        first--;
        if (!try_subset(whole, devices, first, error)) {
            return false;
        }
    }
    cJSON *list = json_array(question->answer, "points");
    for (const struct subset_point *point = first; point <= all; point++) {
        describe(point, all->shared, json_object(list, NULL));
    }
    summarize(all - 1, all, question->answer);
    return true;
}

bool art_convergence(struct subject *subject, struct error *error)
{
    if (subject->question->result) {
        return error_set(error, ERROR_INVALID,
                         "a result keeps no single devices' samples; ask about its build");
    }
    return catalog_answer(subject, answer_convergence, error);
}
