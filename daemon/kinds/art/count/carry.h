/*
 * Carries samples from other versions of the code over to a build's own dex files, by name. Each
 * name is looked up once. Zero it and set the two sets, which it borrows. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_CARRY_H
#define FLEETPROF_KINDS_ART_COUNT_CARRY_H

#include "dex/dex_set.h"
#include "kinds/art/count/tally.h"

struct carrier {
    const struct dex_set *own;
    const struct dex_set *others;

    /* What was carried, by its dex file's place in `own`. Samples leave the votes empty. */
    VEC(struct tally) carried;
    VEC(size_t) places; /* after carry_finish(): the places that have items */
    /* What `own` lacks, with repeats. */
    struct strings dropped_methods;
    struct strings dropped_classes;

    VEC(struct route_table) routes; /* by place in `others` */
    struct tally *latest;           /* the one of `carried` that was last added to, or NULL */
    VEC(uint32_t) call_numbers;
    struct buffer name;
    struct buffer other_name;
    struct arena arena;
};

void carrier_fini(struct carrier *carrier);

/* Adds to what is carried, which may then borrow the names' text. `from` is one of `others`. */
bool carry_sample(struct carrier *carrier, const struct named_dex *from, const struct items *items,
                  struct error *error);

/* Puts the samples carried so far in normal form, as one. The next sample starts anew. */
bool carry_finish(struct carrier *carrier, struct error *error);

/*
 * These carry whole tallies instead. They add to `carried`, which the caller normalizes and
 * empties. `exact` is cleared if a method may lose its hot flag: the tally does not say how many of
 * its votes had no other flag.
 */
bool carry_tally(struct carrier *carrier, const struct named_dex *from, const struct tally *tally,
                 bool *exact, struct error *error);
bool carry_own_tally(struct carrier *carrier, size_t place, const struct tally *tally,
                     struct error *error);
/* Whether those two have put anything in that place. */
bool carry_has_reached(const struct carrier *carrier, size_t place);

/* How many different names `own` lacked. */
void carry_count_dropped(struct carrier *carrier, int64_t *methods, int64_t *classes);

#endif
