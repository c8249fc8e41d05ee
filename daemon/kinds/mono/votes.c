/* A row's key is a tag, and then a method's key, or a module's name, a NUL and its MVID. */
#include "kinds/mono/votes.h"

#include "tally/named_counts.h"

enum {
    TAG_MODULE = 'I',
    TAG_METHOD = 'M'
};

bool mono_sample_encode(const struct mono_profile *profile, struct buffer *out, struct error *error)
{
    struct named_counts counts = {0};
    struct buffer key = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < profile->modules.count; i++) {
        key.size = 0;
        buffer_printf(&key, "%c%s%c%s", TAG_MODULE, profile->modules.at[i].name, '\0',
                      profile->modules.at[i].mvid);
        ok = buffer_check(&key, error) && named_counts_add(&counts, buffer_span(&key), NULL, error);
    }
    for (size_t i = 0; ok && i < profile->methods.count; i++) {
        key.size = 0;
        buffer_u8(&key, TAG_METHOD);
        buffer_append(&key, profile->methods.at[i].data, profile->methods.at[i].size);
        ok = buffer_check(&key, error) && named_counts_add(&counts, buffer_span(&key), NULL, error);
    }
    ok = ok && named_counts_encode(&counts, NULL, out, error);
    named_counts_fini(&counts);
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
    if (!vote ||
        (number == votes->methods.count &&
         !vec_push(&votes->methods, (struct voted_method){.key = votes->keys.words.at[number]}))) {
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
        ok = reader.row.key.size == 0 || count_row(votes, package, &reader.row, error);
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

static bool sort_out(struct mono_votes *votes, struct mono_filter *filter, struct error *error)
{
    size_t kept = 0;
    bool ok = true;

    vec_sort(&votes->methods, compare_rows);
    for (size_t i = 0; ok && i < votes->methods.count; i++) {
        struct voted_method row = votes->methods.at[i];
        bool is_method = row.key.data[0] == TAG_METHOD;
        row.key = (struct span){row.key.data + 1, row.key.size - 1};
        if (is_method) {
            ok = mono_filter_judge(filter, row.key, &row.dropped_by, error);
            votes->methods.at[kept++] = row;
        } else {
            const char *name = (const char *)row.key.data;
            struct mono_module module = {name, name + MIN(strlen(name) + 1, row.key.size)};
            ok = vec_push(&votes->modules, module) || error_no_memory(error);
        }
    }
    votes->methods.count = kept;
    return ok;
}

bool mono_votes_take(struct mono_votes *votes, const struct merge_counts *counts,
                     const struct mono_patterns *patterns, int64_t min_package_devices,
                     struct error *error)
{
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, patterns, error);

    *votes = (struct mono_votes){0};
    for (size_t i = counts->columns.count; ok && i-- > 0;) {
        const struct column *column = &counts->columns.at[i];
        const struct package *package = &counts->packages.at[column->package];
        ok = package_is_rare(package, min_package_devices) ||
             strcmp(package->name, PACKAGE_WITHHELD) == 0 ||
             count_column(votes, package, buffer_span(&column->tally), error);
    }
    ok = ok && sort_out(votes, &filter, error);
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
                                     const struct criteria *criteria,
                                     const struct voted_method *method)
{
    struct mono_verdict verdict = {RULING_THRESHOLD, 0};
    bool always = false;

    for (const struct package_votes *vote = method->by_package; vote; vote = vote->next) {
        verdict.packages +=
            share_reached(vote->devices, vote->package->devices, criteria->min_device_share);
        always = always || strings_contain(&criteria->always_packages, vote->package->name);
    }
    if (verdict.packages == 0) {
        verdict.ruling = RULING_BELOW_THRESHOLD;
    } else if (!share_reached(verdict.packages, votes->packages, criteria->min_package_share)) {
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

bool mono_votes_select(const struct mono_votes *votes, const struct criteria *criteria,
                       struct mono_profile *chosen, struct error *error)
{
    bool ok = true;

    chosen->methods_only = true;
    for (size_t i = 0; ok && i < votes->modules.count; i++) {
        ok = vec_push(&chosen->modules, votes->modules.at[i]);
    }
    for (size_t i = 0; ok && i < votes->methods.count; i++) {
        const struct voted_method *method = &votes->methods.at[i];
        ok = !ruling_admits(mono_votes_judge(votes, criteria, method).ruling) ||
             vec_push(&chosen->methods, method->key);
    }
    return ok || error_no_memory(error);
}
