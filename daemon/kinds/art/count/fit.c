#include "kinds/art/count/fit.h"

#include "art/sample.h"

/* A dex file past the jar's last counts against its first. */
size_t fit_named_place(const struct dex_set *own, const char *key)
{
    struct span jar = key_container(key);
    size_t position = key_position(key);
    size_t found = NOWHERE;

    for (size_t i = 0; i < own->count; i++) {
        bool is_wanted = own->at[i].position == position || own->at[i].position == 0;
        if (is_wanted && span_equal(span_of_text(own->at[i].jar), jar)) {
            found = i;
        }
    }
    return found;
}

void fit_add(struct dex_fit *fit, int64_t device, bool matches)
{
    if (fit->last_device != device) {
        fit->last_device = device;
        fit->lead = 0;
        fit->devices++;
    }
    /* The device's verdict so far is taken back, and given again with this sample. */
    fit->matched -= fit->lead > 0;
    fit->lead += matches ? 1 : -1;
    fit->matched += fit->lead > 0;
}

struct method_set {
    bool **has; /* by place, and then by method; NULL until a column of the place is seen */
    int64_t count;
    struct items items;
    struct arena arena;
};

static bool add_methods(struct method_set *methods, const struct column *column,
                        struct error *error)
{
    bool **has = &methods->has[column->place];

    if (!*has) {
        *has = arena_array(&methods->arena, (size_t)column->dex.method_ids, sizeof **has);
    }
    if (!*has) {
        return error_no_memory(error);
    }
    if (!sample_decode(buffer_span(&column->tally), &methods->items, error)) {
        return false;
    }
    for (size_t i = 0; i < methods->items.methods.count; i++) {
        uint32_t index = methods->items.methods.at[i].index;
        if (index < column->dex.method_ids && !(*has)[index]) {
            (*has)[index] = true;
            methods->count++;
        }
    }
    return true;
}

/* Counts the different methods in the columns, but stops once it has reached `enough`. */
static bool count_methods(const struct merge_counts *counts, size_t places, int64_t enough,
                          int64_t *count, struct error *error)
{
    struct method_set methods = {0};

    methods.has = arena_array(&methods.arena, places, sizeof *methods.has);
    bool ok = methods.has ? true : error_no_memory(error);
    for (size_t i = 0; ok && methods.count < enough && i < counts->columns.count; i++) {
        if (counts->columns.at[i].samples > 0) {
            ok = add_methods(&methods, &counts->columns.at[i], error);
        }
    }
    *count = methods.count;
    items_fini(&methods.items);
    arena_fini(&methods.arena);
    return ok;
}

bool fit_check_dropped(struct merge_counts *counts, const struct dex_set *own, struct error *error)
{
    int64_t dropped = counts->dropped_methods;
    int64_t kept;

    if (!count_methods(counts, own->count, dropped, &kept, error)) {
        return false;
    }
    if (kept >= dropped) {
        return true;
    }
    int64_t all = dropped + kept;
    counts->why_pooling_failed = arena_printf(
        &counts->arena,
        "Pooling dropped most names: the registered code lacks %lld of the %lld methods that the "
        "devices used. Check that it is all there, and that the pooled builds are related to it.",
        (long long)dropped, (long long)all);
    return counts->why_pooling_failed ? true : error_no_memory(error);
}
