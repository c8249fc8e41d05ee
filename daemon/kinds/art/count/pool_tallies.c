/*
 * Pools by carrying each package's tallies over whole, which is far less work than each sample.
 *
 * That is exact unless some device could vote twice for one item. Only the voters that are alone in
 * one source are taken, so that needs two of one source's items to land on the same name. Where
 * they do, nothing says whether the same devices are behind both, and only a recount can tell.
 */
#include "kinds/art/count/count.h"

#include "tally/fold.h"

struct landing {
    size_t package;
    const struct origin *origin;
};

struct pooler {
    struct gathering *gathering;
    struct tally_batch source; /* by slot */
    struct carrier *carrier;
    struct tally tally;
    VEC(struct landing) landings;
    bool exact;
};

static int compare_landings(const void *left, const void *right)
{
    const struct landing *a = left;
    const struct landing *b = right;
    return a->package != b->package ? COMPARE(a->package, b->package)
                                    : strcmp(a->origin->match->key, b->origin->match->key);
}

static bool list_landings(struct pooler *pooler, size_t source)
{
    const struct slot_plan *plan = &pooler->gathering->plan;
    bool ok = true;

    pooler->landings.count = 0;
    for (size_t i = 0; ok && i < plan->origins.count; i++) {
        const struct origin *origin = &plan->origins.at[i];
        const struct variant *variant = &plan->variants.at[origin->variant];
        ok = origin->source != source || variant->fate != FATE_COUNTED ||

             vec_push(&pooler->landings, (struct landing){variant->package, origin});
    }
    vec_sort(&pooler->landings, compare_landings);
    return ok;
}

/* Two versions of a dex file, or one in two slots, are all but sure to share a name. */
static bool has_namesakes(const struct pooler *pooler)
{
    for (size_t i = 1; i < pooler->landings.count; i++) {
        if (compare_landings(&pooler->landings.at[i - 1], &pooler->landings.at[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool land(struct pooler *pooler, const struct origin *origin, struct error *error)
{
    const struct gathering *gathering = pooler->gathering;
    const struct batch_tally *entry = tally_batch_find(&pooler->source, (size_t)origin->slot);

    if (!entry) {
        return true;
    }
    if (!tally_decode(buffer_span(&entry->tally), &pooler->tally, error)) {
        return false;
    }
    if (origin->carried) {
        return carry_tally(pooler->carrier, origin->match, &pooler->tally, &pooler->exact, error);
    }
    /* Even an empty sample gives the union its group. */
    size_t column = gathering->plan.variants.at[origin->variant].column;
    size_t place = gathering->counts->columns.at[column].place;
    return (!items_are_empty(&pooler->tally.items) ||
            gather_add_tally(gathering, column, buffer_span(&entry->tally), entry->samples,
                             &pooler->source.scratch, error)) &&
           carry_own_tally(pooler->carrier, place, &pooler->tally, error);
}

static bool add_landed(struct pooler *pooler, size_t package, struct error *error)
{
    struct gathering *gathering = pooler->gathering;
    struct scratch *scratch = &pooler->source.scratch;
    struct buffer blob = {0};
    bool ok = true;

    for (size_t place = 0; ok && place < pooler->carrier->carried.count; place++) {
        struct tally *landed = &pooler->carrier->carried.at[place];
        size_t size = items_count(&landed->items);
        size_t column;
        if (size > 0) {
            blob.size = 0;
            ok = counter_normalize(&scratch->counter, landed, &pooler->tally, error) &&
                 tally_encode(&pooler->tally, &blob, error) &&
                 slot_plan_pool_column(&gathering->plan, place, package, &column, error) &&
                 gather_add_tally(gathering, column, buffer_span(&blob), 1, scratch, error);
            pooler->exact &= items_count(&pooler->tally.items) == size;
            tally_clear(landed);
        }
    }
    buffer_fini(&blob);
    return ok;
}

static bool read_lone_voters(struct pooler *pooler, size_t source, struct error *error)
{
    const struct gathering *gathering = pooler->gathering;
    const struct source *from = &gathering->inputs->sources.at[source];

    pooler->source = (struct tally_batch){.kind = gathering->inputs->options->kind};
    return gathering->counts->recounted
               ? recount_lone(gathering, source, &pooler->source, error)
               : !has_tallies(from) ||
                     fold_in_memory(gathering->tx, from->stream.id, &pooler->source, error);
}

static bool pool_source(struct pooler *pooler, size_t source, struct error *error)
{
    if (!list_landings(pooler, source)) {
        return error_no_memory(error);
    }
    /* A try that will hardly succeed is not worth reading the samples for. */
    if (pooler->gathering->counts->recounted && has_namesakes(pooler)) {
        pooler->exact = false;
        return true;
    }
    bool ok = read_lone_voters(pooler, source, error);
    for (size_t i = 0; ok && pooler->exact && i < pooler->landings.count; i++) {
        const struct landing *landing = &pooler->landings.at[i];
        bool package_goes_on =
            i + 1 < pooler->landings.count && landing[1].package == landing->package;
        ok = land(pooler, landing->origin, error) &&
             (package_goes_on || add_landed(pooler, landing->package, error));
    }
    tally_batch_fini(&pooler->source);
    return ok;
}

static void undo(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->counts->columns.count; i++) {
        buffer_fini(&gathering->counts->columns.at[i].tally);
        gathering->counts->columns.at[i].samples = 0;
    }
    for (size_t i = 0; i < gathering->carrier.carried.count; i++) {
        tally_clear(&gathering->carrier.carried.at[i]);
    }
}

bool pool_tallies(struct gathering *gathering, bool *exact, struct error *error)
{
    struct pooler pooler = {.gathering = gathering, .carrier = &gathering->carrier, .exact = true};
    bool ok = true;

    for (size_t i = 0; ok && pooler.exact && i < gathering->inputs->sources.count; i++) {
        ok = pool_source(&pooler, i, error);
    }
    *exact = pooler.exact;
    if (!pooler.exact) {
        undo(gathering);
    }
    tally_fini(&pooler.tally);
    vec_free(&pooler.landings);
    return ok;
}
