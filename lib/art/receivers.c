#include "art/receivers.h"

struct spelling {
    const char *descriptor; /* first, for strings_compare() */
    uint32_t name;
};

struct counted_fact {
    uint64_t fact;
    uint32_t votes;
};

static int compare_spellings(const void *left, const void *right)
{
    int order = strings_compare(left, right);
    return order ? order
                 : COMPARE(((const struct spelling *)left)->name,
                           ((const struct spelling *)right)->name);
}

static int compare_facts(const void *left, const void *right)
{
    return COMPARE(((const struct counted_fact *)left)->fact,
                   ((const struct counted_fact *)right)->fact);
}

/* Gives each name its class's index in `dex`, or else its class's first name. */
static bool choose_types(const struct strings *names, const struct dex *dex,
                         const struct dex_set *code, uint32_t *types, bool *changed)
{
    VEC(struct spelling) known = {0};

    if (!vec_reserve(&known, names->count)) {
        return false;
    }
    for (uint32_t name = 0; name < names->count; name++) {
        const char *descriptor = dex_set_raw_descriptor(code, names->at[name]);
        types[name] = TYPE_NAMED + name;
        if (descriptor) {
            known.at[known.count++] = (struct spelling){descriptor, name};
        }
    }
    vec_sort(&known, compare_spellings);
    for (size_t i = 0; i < known.count; i++) {
        const struct spelling *spelling = &known.at[i];
        bool repeats = i > 0 && strings_compare(spelling - 1, spelling) == 0;
        uint32_t type =
            repeats ? types[spelling[-1].name] : dex_find_raw_type(dex, spelling->descriptor);
        if (type != DEX_NO_INDEX) {
            types[spelling->name] = type;
            *changed = true;
        }
    }
    vec_free(&known);
    return true;
}

static bool respell(struct facts *calls, uint32_t *votes, const uint32_t *types)
{
    VEC(struct counted_fact) all = {0};

    if (!vec_reserve(&all, calls->count)) {
        return false;
    }
    for (size_t i = 0; i < calls->count; i++) {
        uint32_t type = fact_type(calls->at[i]);
        type = type_is_named(type) ? types[type - TYPE_NAMED] : type;
        all.at[all.count++] =
            (struct counted_fact){fact_with_type(calls->at[i], type), votes ? votes[i] : 0};
    }
    vec_sort(&all, compare_facts);
    calls->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        bool repeats = i > 0 && all.at[i - 1].fact == all.at[i].fact;
        calls->count += !repeats;
        *vec_last(calls) = all.at[i].fact;
        if (votes) {
            votes[calls->count - 1] = all.at[i].votes + (repeats ? votes[calls->count - 1] : 0);
        }
    }
    vec_free(&all);
    return true;
}

bool receivers_unite(struct items *items, uint32_t *votes, const struct dex *dex,
                     const struct dex_set *code, struct error *error)
{
    if (items->names.count == 0) {
        return true;
    }
    uint32_t *types = calloc(items->names.count, sizeof *types);
    bool changed = false;
    bool ok = types && choose_types(&items->names, dex, code, types, &changed) &&
              (!changed || respell(&items->facts[FACTS_CALLS], votes, types));

    free(types);
    return ok || error_no_memory(error);
}
