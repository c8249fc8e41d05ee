/* Which dex file gets a key that several claim. */
#include "kinds/art/count/slot_plan.h"
#include "support/suite.h"
#include "tool/dex_build.h"

enum {
    MAX_CLAIMS = 4,
    UNREGISTERED = 0,
    JAR_A,
    JAR_B
};

struct claim {
    const char *key;
    int jar;
    struct dex_id dex; /* unless it is a jar's */
    int64_t devices;
};

static const struct {
    struct claim claims[MAX_CLAIMS];
    const char *plan;
} cases[] = {
    {{{"a", 0, {1, 9, 9}, 2}, {"a", 0, {2, 9, 9}, 3}}, "a=2; outvoted a=1 (2); counted a=2 (3); "},
    {{{"a", 0, {2, 9, 9}, 3}, {"a", 0, {1, 9, 9}, 3}}, "a=1; counted a=1 (3); outvoted a=2 (3); "},
    /* Each package's key is a contest of its own. */
    {{{"a:p", 0, {1, 9, 9}, 1}, {"a:q", 0, {2, 9, 9}, 5}},
     "a:p=1; a:q=2; counted a=1 (1); counted a=2 (5); "},
    /* Versions 010 and 015 of one dex file stand together. */
    {{{"a", 0, {2, 9, COUNT_UNKNOWN}, 2}, {"a", 0, {2, 9, 9}, 2}, {"a", 0, {1, 9, 9}, 3}},
     "a=2; outvoted a=1 (3); counted a=2 (4); "},
    {{{"a", 0, {1, 8, 9}, 1}, {"a", 0, {1, 9, 9}, 2}}, "a=1; counted a=1 (2); outvoted a=1 (1); "},
    {{{"a", 0, {1, 9, 9}, 0}, {"a", 0, {2, 9, 9}, 1}}, "a=2; counted a=2 (1); "},
    /* A registered dex file beats any majority, and is one column under any keys. */
    {{{"a.jar", 0, {1, 9, 9}, 99}, {"a.jar", JAR_A, {0}, 1}, {"other", JAR_A, {0}, 1}},
     "a.jar=a.jar; no jar a.jar=1 (99); "},
    {{{"x:p", JAR_A, {0}, 1}, {"x:p", JAR_B, {0}, 2}}, "a.jar:p=a.jar; x:p=b.jar; "},
    {{{"x", JAR_A, {0}, 1}, {"x", JAR_B, {0}, 2}, {"a.jar", JAR_A, {0}, 1}},
     "a.jar=a.jar; x=b.jar; "},
};

static struct error error;

static void list_plan(const struct slot_plan *plan, struct buffer *out)
{
    static const char *const fates[] = {"counted", "no jar", "outvoted"};
    const struct merge_counts *counts = plan->counts;

    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        if (column->place == NOWHERE) {
            buffer_printf(out, "%s=%u; ", column->key, column->dex.checksum);
        } else {
            buffer_printf(out, "%s=%s; ", column->key, plan->own->at[column->place].jar);
        }
    }
    for (size_t i = 0; i < plan->matching->unmatched_count; i++) {
        const struct unmatched_dex *unmatched = &plan->matching->unmatched[i];
        buffer_printf(out, "%s %s=%u (%d); ", fates[unmatched->fate], unmatched->key,
                      unmatched->checksum, (int)unmatched->samples);
    }
}

static void register_jars_if_claimed(const struct claim *claims, struct dex_set *own)
{
    for (size_t i = 0; i < MAX_CLAIMS && own->count == 0; i++) {
        ASSERT_OK(claims[i].jar == UNREGISTERED ||
                  (dex_build_into_set(own, "a.jar", 0, CLASSES({.descriptor = "La;"}), &error) &&
                   dex_build_into_set(own, "b.jar", 0, CLASSES({.descriptor = "Lb;"}), &error)));
    }
}

TEST_EACH(a_key_goes_to_one_dex_file_in_any_order_of_slots, 2 * COUNT_OF(cases))
{
    const struct claim *claims = cases[_i / 2].claims;
    struct dex_set own = {0};
    struct merge_counts counts = {0};
    struct matching matching = {0};
    struct slot_plan plan = {.counts = &counts, .matching = &matching, .own = &own};
    struct buffer text = {0};

    register_jars_if_claimed(claims, &own);
    for (int i = 0; i < MAX_CLAIMS; i++) {
        int slot = _i % 2 ? i : MAX_CLAIMS - 1 - i;
        const struct claim *claim = &claims[slot];
        struct origin origin = {.slot = slot, .key = claim->key, .dex = claim->dex};
        if (claim->jar != UNREGISTERED) {
            origin.match = &own.at[claim->jar - JAR_A];
            origin.dex = origin.match->dex.id;
        }
        ck_assert(!claim->key || vec_push(&plan.origins, origin));
    }
    ck_assert(slot_plan_variants(&plan));
    for (size_t i = 0; i < plan.origins.count; i++) {
        const struct origin *origin = &plan.origins.at[i];
        plan.variants.at[origin->variant].devices += claims[origin->slot].devices;
    }
    ck_assert(slot_plan_columns(&plan));
    list_plan(&plan, &text);
    ck_assert_str_eq(buffer_string(&text), cases[_i / 2].plan);
    buffer_fini(&text);
    slot_plan_fini(&plan);
    merge_counts_fini(&counts);
    dex_set_fini(&own);
}
