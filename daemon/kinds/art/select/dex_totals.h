/*
 * A merge's counts, added up over the packages for each dex file: the evidence that a selection
 * weighs. It borrows from the counts, the code and the criteria's rules. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_DEX_TOTALS_H
#define FLEETPROF_KINDS_ART_SELECT_DEX_TOTALS_H

#include "dex/dex_set.h"
#include "kinds/art/select/choices.h"
#include "kinds/art/select/positions.h"

/* Who voted for an item. Each field is filled only if the criteria have a use for it. */
struct backing {
    uint32_t packages;
    uint32_t last_package; /* the last that was counted, plus one */
    uint32_t special;      /* the lowest threshold of a special package, plus one */
    bool always;           /* an --always-package is among them */
};

/* The votes of a package that --special-package-share names, beside a sum's methods and classes. */
struct own_votes {
    const struct package *package;
    int64_t threshold; /* a share of its devices */
    struct votes methods;
    struct votes classes;
};

/* The totals of one dex file, also called a unit. */
struct dex_total {
    const char *key;
    struct dex_id id;
    const struct named_dex *dex;        /* NULL if no code is registered */
    VEC(const struct column *) columns; /* by package */
    struct tally sum;
    /* Beside the sum's methods and classes; empty if nothing in them would matter. */
    VEC(struct backing) method_backing;
    VEC(struct backing) class_backing;
    VEC(struct own_votes) own_votes;
    struct items included; /* what the include rules name, and the costly methods */
    struct items costly;   /* only those */
};

struct dex_totals {
    const struct merge_counts *counts;
    const struct dex_set *code;
    VEC(struct dex_total) units; /* in the order of the code, or else of the columns */
    int64_t top_method;          /* the most votes that any has */
    int64_t top_class;
    int64_t packages; /* that voted for anything here */
};

/*
 * Covers the dex files of `code` that are `in_scope`, or every column if `code` is empty.
 * The totals need dex_totals_fini() even after a failure.
 */
bool dex_totals_add_up(struct dex_totals *totals, const struct merge_counts *counts,
                       const struct dex_set *code, const bool *in_scope,
                       const struct criteria *criteria, struct error *error);
void dex_totals_fini(struct dex_totals *totals);
/* Finds `top_method` and `top_class` again, after the sums were changed. */
void dex_totals_find_tops(struct dex_totals *totals);

#endif
