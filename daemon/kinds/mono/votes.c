/* A row's key is a tag, and then a method's key, or a module's name, a NUL and its MVID. */
#include "kinds/mono/votes.h"

#include "tally/named_counts.h"

enum {
    TAG_MODULE = 'I',
    TAG_METHOD = 'M'
};

bool poll_sample(const struct mono_profile *profile, struct buffer *out, struct error *error)
{
    struct sheet sheet = {0};
    struct buffer key = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < profile->modules.count; i++) {
        key.size = 0;
        buffer_printf(&key, "%c%s%c%s", TAG_MODULE, profile->modules.at[i].name, '\0',
                      profile->modules.at[i].mvid);
        ok = buffer_check(&key, error) && sheet_add(&sheet, buffer_span(&key), NULL, error);
    }
    for (size_t i = 0; ok && i < profile->methods.count; i++) {
        key.size = 0;
        buffer_u8(&key, TAG_METHOD);
        buffer_append(&key, profile->methods.at[i].data, profile->methods.at[i].size);
        ok = buffer_check(&key, error) && sheet_add(&sheet, buffer_span(&key), NULL, error);
    }
    ok = ok && sheet_encode(&sheet, NULL, out, error);
    sheet_fini(&sheet);
    buffer_fini(&key);
    return ok;
}

void poll_fini(struct poll *poll)
{
    vec_free(&poll->methods);
    vec_free(&poll->modules);
    lexicon_fini(&poll->keys);
    arena_fini(&poll->arena);
}

/* Until they are told apart, modules stand among the methods, and keys have their tags. */
static bool count_row(struct poll *poll, const struct package *package, const struct sheet_row *row,
                      struct error *error)
{
    struct poll_vote *vote = arena_array(&poll->arena, 1, sizeof *vote);
    size_t number;

    if (!lexicon_add(&poll->keys, row->key, &number, error)) {
        return false;
    }
    if (!vote ||
        (number == poll->methods.count &&
         !vec_push(&poll->methods, (struct poll_method){.key = poll->keys.words.at[number]}))) {
        return error_no_memory(error);
    }
    struct poll_method *method = &poll->methods.at[number];
    *vote = (struct poll_vote){package, (int64_t)row->votes, method->by_package};
    method->by_package = vote;
    method->votes += vote->devices;
    return true;
}

static bool count_column(struct poll *poll, const struct package *package, struct span tally,
                         struct error *error)
{
    struct sheet_reader reader = sheet_open(tally);
    bool ok = true;

    poll->packages++;
    poll->voters += package->devices;
    while (ok && sheet_next(&reader)) {
        ok = reader.row.key.size == 0 || count_row(poll, package, &reader.row, error);
    }
    return sheet_close(&reader, ok, error);
}

static int compare_rows(const void *left, const void *right)
{
    const struct poll_method *a = left;
    const struct poll_method *b = right;
    bool one_module = a->key.data[0] == TAG_MODULE &&
                      strcmp((const char *)a->key.data, (const char *)b->key.data) == 0;

    return one_module && a->votes != b->votes ? COMPARE(b->votes, a->votes) : spans_compare(a, b);
}

static bool sort_out(struct poll *poll, struct mono_filter *filter, struct error *error)
{
    size_t kept = 0;
    bool ok = true;

    vec_sort(&poll->methods, compare_rows);
    for (size_t i = 0; ok && i < poll->methods.count; i++) {
        struct poll_method row = poll->methods.at[i];
        bool is_method = row.key.data[0] == TAG_METHOD;
        row.key = (struct span){row.key.data + 1, row.key.size - 1};
        if (is_method) {
            ok = mono_filter_judge(filter, row.key, &row.dropped_by, error);
            poll->methods.at[kept++] = row;
        } else {
            const char *name = (const char *)row.key.data;
            struct mono_module module = {name, name + MIN(strlen(name) + 1, row.key.size)};
            ok = vec_push(&poll->modules, module) || error_no_memory(error);
        }
    }
    poll->methods.count = kept;
    return ok;
}

bool poll_take(struct poll *poll, const struct census *census, const struct mono_patterns *patterns,
               int64_t min_package_devices, struct error *error)
{
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, patterns, error);

    *poll = (struct poll){0};
    for (size_t i = census->columns.count; ok && i-- > 0;) {
        const struct column *column = &census->columns.at[i];
        const struct package *package = &census->packages.at[column->package];
        ok = package_is_rare(package, min_package_devices) ||
             strcmp(package->name, PACKAGE_WITHHELD) == 0 ||
             count_column(poll, package, buffer_span(&column->tally), error);
    }
    ok = ok && sort_out(poll, &filter, error);
    for (enum mono_option option = 0; option < MONO_OPTION_COUNT; option++) {
        poll->idle[option] = patterns->of[option].count > 0;
        for (size_t i = 0; poll->idle[option] && i < poll->methods.count; i++) {
            poll->idle[option] = poll->methods.at[i].dropped_by != option;
        }
    }
    mono_filter_fini(&filter);
    return ok;
}

struct poll_verdict poll_judge(const struct poll *poll, const struct criteria *criteria,
                               const struct poll_method *method)
{
    struct poll_verdict verdict = {RULING_THRESHOLD, 0};
    bool always = false;

    for (const struct poll_vote *vote = method->by_package; vote; vote = vote->next) {
        verdict.packages +=
            share_reached(vote->devices, vote->package->devices, criteria->min_device_share);
        always = always || strings_contain(&criteria->always_packages, vote->package->name);
    }
    if (verdict.packages == 0) {
        verdict.ruling = RULING_BELOW_THRESHOLD;
    } else if (!share_reached(verdict.packages, poll->packages, criteria->min_package_share)) {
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

bool poll_select(const struct poll *poll, const struct criteria *criteria,
                 struct mono_profile *chosen, struct error *error)
{
    bool ok = true;

    chosen->methods_only = true;
    for (size_t i = 0; ok && i < poll->modules.count; i++) {
        ok = vec_push(&chosen->modules, poll->modules.at[i]);
    }
    for (size_t i = 0; ok && i < poll->methods.count; i++) {
        const struct poll_method *method = &poll->methods.at[i];
        ok = !ruling_admits(poll_judge(poll, criteria, method).ruling) ||
             vec_push(&chosen->methods, method->key);
    }
    return ok || error_no_memory(error);
}
