/* A row's key is a tag, and then a method's key, or a module's name, a NUL and its MVID. */
#include "kinds/mono/votes.h"

#include "base/budget.h"
#include "tally/named_counts.h"

enum {
    TAG_MODULE = 'I',
    TAG_METHOD = 'M'
};

static bool add_row(struct named_counts *rows, struct buffer *key, struct error *error)
{
    if (!buffer_check(key, error)) {
        return false;
    }
    struct span bytes = buffer_span(key);
    key->size = 0;
    return named_counts_add(rows, bytes, NULL, error);
}

bool mono_sample_encode(const struct mono_profile *profile, struct buffer *out, struct error *error)
{
    struct named_counts rows = {0};
    struct buffer key = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < profile->modules.count; i++) {
        const struct mono_module *module = &profile->modules.at[i];
        buffer_printf(&key, "%c%s%c%s", TAG_MODULE, module->name, '\0', module->mvid);
        ok = add_row(&rows, &key, error);
    }
    for (size_t i = 0; ok && i < profile->methods.count; i++) {
        buffer_u8(&key, TAG_METHOD);
        buffer_append(&key, profile->methods.at[i].data, profile->methods.at[i].size);
        ok = add_row(&rows, &key, error);
    }
    if (ok) {
        ok = named_counts_encode(&rows, NULL, out, error);
    }
    named_counts_fini(&rows);
    buffer_fini(&key);
    return ok;
}

void mono_votes_fini(struct mono_votes *votes)
{
    vec_free(&votes->methods);
    vec_free(&votes->modules);
    intern_table_fini(&votes->keys);
    arena_fini(&votes->arena);
}

/* Until they are told apart, modules stand among the methods, and keys have their tags. */
static bool count_row(struct mono_votes *votes, const struct package *package,
                      const struct named_row *row, struct error *error)
{
    struct package_votes *vote = arena_array(&votes->arena, 1, sizeof *vote);
    size_t number;

    if (!intern_table_add(&votes->keys, row->key, &number, error)) {
        return false;
    }
    if (!vote) {
        return error_no_memory(error);
    }
    if (number == votes->methods.count &&
        !vec_push(&votes->methods, (struct voted_method){.key = votes->keys.words.at[number]})) {
        return error_no_memory(error);
    }
    struct voted_method *method = &votes->methods.at[number];
    *vote = (struct package_votes){package, (int64_t)row->votes, method->by_package};
    method->by_package = vote;
    method->votes += vote->devices;
    return true;
}

static bool count_column(struct mono_votes *votes, const struct package *package, struct span tally,
                         struct error *error)
{
    struct named_reader reader = named_reader_open(tally);
    bool ok = true;

    votes->packages++;
    votes->voters += package->devices;
    while (ok && named_reader_next(&reader)) {
        if (reader.row.key.size > 0) {
            ok = count_row(votes, package, &reader.row, error);
        }
    }
    return named_reader_close(&reader, ok, error);
}

static int compare_rows(const void *left, const void *right)
{
    const struct voted_method *a = left;
    const struct voted_method *b = right;
    bool one_module = a->key.data[0] == TAG_MODULE &&
                      strcmp((const char *)a->key.data, (const char *)b->key.data) == 0;

    return one_module && a->votes != b->votes ? COMPARE(b->votes, a->votes) : spans_compare(a, b);
}

/* Takes the modules out from among the methods, and applies the filter to those. */
static bool sort_out(struct mono_votes *votes, struct mono_filter *filter, struct error *error)
{
    size_t kept = 0;

    vec_sort(&votes->methods, compare_rows);
    for (size_t i = 0; i < votes->methods.count; i++) {
        struct voted_method row = votes->methods.at[i];
        bool is_method = row.key.data[0] == TAG_METHOD;

        row.key = (struct span){row.key.data + 1, row.key.size - 1};
        if (is_method) {
            if (!mono_filter_judge(filter, row.key, &row.dropped_by, error)) {
                return false;
            }
            votes->methods.at[kept++] = row;
            continue;
        }
        const char *name = (const char *)row.key.data;
        struct mono_module module = {name, name + MIN(strlen(name) + 1, row.key.size)};
        if (!vec_push(&votes->modules, module)) {
            return error_no_memory(error);
        }
    }
    votes->methods.count = kept;
    return true;
}

bool mono_votes_count(struct mono_votes *votes, const struct merge_counts *counts,
                      const struct mono_patterns *patterns, int64_t min_package_devices,
                      struct error *error)
{
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, patterns, error);

    *votes = (struct mono_votes){0};
    budget_begin_exempt();
    /* Backwards, since each package's votes go to the front of a method's list. */
    for (size_t i = counts->columns.count; ok && i-- > 0;) {
        const struct column *column = &counts->columns.at[i];
        const struct package *package = &counts->packages.at[column->package];
        if (!package_is_rare(package, min_package_devices)) {
            ok = count_column(votes, package, buffer_span(&column->tally), error);
        }
    }
    budget_end_exempt();
    if (ok) {
        ok = sort_out(votes, &filter, error);
    }
    for (enum mono_option option = 0; option < MONO_OPTION_COUNT; option++) {
        votes->idle[option] = patterns->of[option].count > 0;
        for (size_t i = 0; votes->idle[option] && i < votes->methods.count; i++) {
            votes->idle[option] = votes->methods.at[i].dropped_by != option;
        }
    }
    mono_filter_fini(&filter);
    return ok;
}

struct mono_verdict mono_votes_judge(const struct mono_votes *votes,
                                     const struct mono_options *options,
                                     const struct voted_method *method)
{
    struct mono_verdict verdict = {RULING_THRESHOLD, 0};
    bool always = false;

    for (const struct package_votes *vote = method->by_package; vote; vote = vote->next) {
        if (budget_spent()) {
            break;
        }
        verdict.packages +=
            share_reached(vote->devices, vote->package->devices, options->min_device_share);
        always = always || strings_contain(&options->always_packages, vote->package->name);
    }
    if (verdict.packages == 0) {
        verdict.ruling = RULING_BELOW_THRESHOLD;
    } else if (!share_reached(verdict.packages, votes->packages, options->min_package_share)) {
        verdict.ruling = RULING_TOO_FEW_PACKAGES;
    }
    if (always && !ruling_admits(verdict.ruling)) {
        verdict.ruling = RULING_ALWAYS_PACKAGE;
    }
    if (method->dropped_by != MONO_OPTION_COUNT) {
        verdict.ruling = RULING_EXCLUDED;
    }
    return verdict;
}

bool mono_votes_select(const struct mono_votes *votes, const struct mono_options *options,
                       struct mono_profile *chosen, struct error *error)
{
    chosen->methods_only = true;
    for (size_t i = 0; i < votes->modules.count; i++) {
        if (!vec_push(&chosen->modules, votes->modules.at[i])) {
            return error_no_memory(error);
        }
    }
    for (size_t i = 0; i < votes->methods.count; i++) {
        const struct voted_method *method = &votes->methods.at[i];
        bool is_in = ruling_admits(mono_votes_judge(votes, options, method).ruling);
        if (is_in && !vec_push(&chosen->methods, method->key)) {
            return error_no_memory(error);
        }
    }
    return true;
}
