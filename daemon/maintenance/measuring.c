#include "maintenance/measuring.h"

#include "store/sizes.h"
#include "tally/stream_kind.h"

enum {
    SLICE_MEMBERS = 200
};

struct measuring {
    struct arena arena;
    struct unmeasured_members members;

    /* The current stream's. */
    int64_t stream;
    const struct stream_kind *kind; /* NULL if its name is damaged */
    struct slot_rows slots;
    struct arena slot_arena;

    /* The current member's. */
    struct buffer sizes;
    struct sample_totals totals;
};

/* Damage must not keep the daemon from starting. `verify` is what reports it. */
static bool measure_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct measuring *measuring = context;
    const struct slot_row *slot = vec_find(&measuring->slots, &sample->slot, ids_compare);
    struct sample_size size = {0};

    if (measuring->kind) {
        size = stream_kind_measure(measuring->kind, sample->blob);
    }
    sizes_append(&measuring->sizes, size);
    totals_add_sample(&measuring->totals, measuring->stream, sample->slot, slot ? slot->key : "",
                      size);
    return buffer_check(&measuring->sizes, error);
}

static bool measure_member(struct measuring *measuring, struct tx *tx,
                           const struct unmeasured_member *member, struct error *error)
{
    if (member->stream != measuring->stream) {
        measuring->stream = member->stream;
        measuring->kind = stream_kind_find(member->kind);
        arena_fini(&measuring->slot_arena);
        if (!store_list_slots(tx, member->stream, &measuring->slot_arena, &measuring->slots,
                              error)) {
            return false;
        }
    }
    measuring->sizes.size = 0;
    measuring->totals = (struct sample_totals){0};
    if (!store_each_sample(tx, member->id, measure_sample, measuring, error)) {
        return false;
    }
    return store_put_sizes(tx, member, buffer_span(&measuring->sizes), measuring->totals, error);
}

static bool list_slice(struct tx *tx, void *context, struct error *error)
{
    struct measuring *measuring = context;

    return store_list_unmeasured(tx, SLICE_MEMBERS, &measuring->arena, &measuring->members, error);
}

/* It lists the members again, since another daemon may have been at the same work. */
static bool measure_slice(struct tx *tx, void *context, struct error *error)
{
    struct measuring *measuring = context;
    bool ok = list_slice(tx, measuring, error);

    for (size_t i = 0; ok && i < measuring->members.count; i++) {
        ok = measure_member(measuring, tx, &measuring->members.at[i], error);
    }
    return ok;
}

bool measure_some_members(struct store *store, bool *more, struct error *error)
{
    struct measuring measuring = {0};
    bool ok = store_read(store, list_slice, &measuring, error);

    *more = ok && measuring.members.count > 0;
    if (*more) {
        struct write write = {.work = measure_slice, .context = &measuring, .scope = SCOPE_ALONE};
        ok = store_write_now(store, &write, error);
    }
    buffer_fini(&measuring.sizes);
    arena_fini(&measuring.slot_arena);
    arena_fini(&measuring.arena);
    return ok;
}
