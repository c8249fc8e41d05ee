#include "tally/stream_kind.h"

#include "tally/named_counts.h"

static bool unite_art(struct scratch *scratch, struct span old, struct span more,
                      struct buffer *united, struct buffer *added, struct error *error)
{
    return sample_unite(&scratch->uniter, old, more, united, added, error);
}

static bool fold_art(struct scratch *scratch, const struct term *terms, size_t count,
                     struct buffer *tally, struct error *error)
{
    return counter_sum(&scratch->counter, terms, count, &scratch->sum, error) &&
           tally_encode(&scratch->sum, tally, error);
}

static bool unite_named(struct scratch *scratch, struct span old, struct span more,
                        struct buffer *united, struct buffer *added, struct error *error)
{
    (void)scratch;
    return named_counts_unite(old, more, united, added, error);
}

static bool fold_named(struct scratch *scratch, const struct term *terms, size_t count,
                       struct buffer *tally, struct error *error)
{
    (void)scratch;
    return named_counts_fold(terms, count, tally, error);
}

const struct stream_kind kind_boot = {"boot", .spans_packages = true, .unite = unite_art, fold_art};
const struct stream_kind kind_regular = {"regular", .unite = unite_art, fold_art};
const struct stream_kind kind_mono = {"mono", .bears_names = true, unite_named, fold_named};
const struct stream_kind kind_simpleperf = {"simpleperf", .spans_packages = true,
                                            .bears_names = true, unite_named, fold_named};

bool stream_kind_named(const char *name, const struct stream_kind **kind, struct error *error)
{
    static const struct stream_kind *const kinds[] = {&kind_boot, &kind_regular, &kind_mono,
                                                      &kind_simpleperf};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i]->name, name) == 0) {
            *kind = kinds[i];
            return true;
        }
    }
    return error_set(error, ERROR_CORRUPT, "a stream has the unknown kind \"%s\"", name);
}

void scratch_fini(struct scratch *scratch)
{
    uniter_fini(&scratch->uniter);
    counter_fini(&scratch->counter);
    tally_fini(&scratch->sum);
}
