#include "kinds/art/select/difference.h"

#include "art/profile_read.h"
#include "base/lines.h"
#include "dex/dex_names.h"

/* One of two binary profiles. */
struct compared_profile {
    struct profile profile;
    struct items items; /* of the group in hand */
    int64_t methods;    /* the hot ones, in the groups loaded so far */
    int64_t classes;
};

struct numbered_key {
    const char *key; /* first, for strings_compare() */
    size_t group;
    bool compared;
};

static bool load_group(struct compared_profile *side, size_t group, struct error *error)
{
    const struct items *items = &side->items;
    int64_t hot = 0;

    if (!profile_load(&side->profile, group, &side->items, error)) {
        return false;
    }
    for (size_t i = 0; i < items->methods.count; i++) {
        hot += items->methods.at[i].flags & METHOD_HOT;
    }
    side->methods += hot;
    side->classes += (int64_t)items->facts[FACTS_CLASSES].count;
    return true;
}

static int64_t count_shared_hot(const struct items *old, const struct items *new)
{
    int64_t shared = 0;

    for (size_t i = 0, j = 0; i < old->methods.count && j < new->methods.count;) {
        struct method a = old->methods.at[i];
        struct method b = new->methods.at[j];
        shared += (a.index == b.index) & a.flags & b.flags & METHOD_HOT;
        i += a.index <= b.index;
        j += b.index <= a.index;
    }
    return shared;
}

static int64_t count_shared_classes(const struct items *old, const struct items *new)
{
    const struct facts *old_classes = &old->facts[FACTS_CLASSES];
    const struct facts *new_classes = &new->facts[FACTS_CLASSES];
    int64_t shared = 0;

    for (size_t i = 0, j = 0; i < old_classes->count && j < new_classes->count;) {
        uint32_t a = fact_type(old_classes->at[i]);
        uint32_t b = fact_type(new_classes->at[j]);
        int order = type_is_named(a) && type_is_named(b)
                        ? strcmp(old->names.at[a - TYPE_NAMED], new->names.at[b - TYPE_NAMED])
                        : COMPARE(a, b);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return shared;
}

static bool compare_groups(struct compared_profile *before, struct compared_profile *after,
                           struct difference *difference, struct error *error)
{
    const struct profile *old = &before->profile;
    struct profile *new = &after->profile;
    VEC(struct numbered_key) keys = {0};
    int64_t methods = 0; /* that both have */
    int64_t classes = 0;

    for (size_t i = 0; i < new->groups.count; i++) {
        if (!arena_push(&new->arena, &keys,
                        (struct numbered_key){new->groups.at[i].key, i, false})) {
            return error_no_memory(error);
        }
    }
    vec_sort(&keys, strings_compare);
    for (size_t i = 0; i < old->groups.count; i++) {
        struct numbered_key *match = vec_find(&keys, &old->groups.at[i].key, strings_compare);
        if (!load_group(before, i, error)) {
            return false;
        }
        if (!match || !dex_ids_agree(old->groups.at[i].dex, new->groups.at[match->group].dex)) {
            continue;
        }
        if (!load_group(after, match->group, error)) {
            return false;
        }
        match->compared = true;
        methods += count_shared_hot(&before->items, &after->items);
        classes += count_shared_classes(&before->items, &after->items);
    }
    for (size_t i = 0; i < keys.count; i++) {
        if (!keys.at[i].compared && !load_group(after, keys.at[i].group, error)) {
            return false;
        }
    }
    difference->methods =
        (struct change){before->methods, after->methods - methods, before->methods - methods};
    difference->classes =
        (struct change){before->classes, after->classes - classes, before->classes - classes};
    return true;
}

/* For the files that we wrote ourselves. */
static const struct profile_limits no_limits = {
    .inflated_bytes = SIZE_MAX / 2, .groups = SIZE_MAX / 2, .items = SIZE_MAX / 2};

/*
 * An earlier version may have published what the reader refuses, such as a group with too many type
 * ids. That counts as empty, so that the next result replaces it.
 */
static bool read_earlier(struct profile *profile, struct span file, struct error *error)
{
    if (profile_read(profile, file, NULL, &no_limits, error)) {
        return true;
    }
    if (error->code != ERROR_BAD_FILE) {
        return false;
    }
    profile_fini(profile);
    return profile_read(profile, (struct span){0}, NULL, &no_limits, error);
}

bool profile_difference(struct span before, struct span after, struct difference *difference,
                        struct error *error)
{
    struct compared_profile old = {0};
    struct compared_profile new = {0};
    bool ok = read_earlier(&old.profile, before, error);
    if (ok) {
        ok = profile_read(&new.profile, after, NULL, &no_limits, error);
    }

    if (ok) {
        ok = compare_groups(&old, &new, difference, error);
    }
    profile_fini(&old.profile);
    profile_fini(&new.profile);
    items_fini(&old.items);
    items_fini(&new.items);
    return ok;
}

struct compared_line {
    const char *name; /* first, for strings_compare() */
    const char *line;
};

struct compared_lines {
    VEC_FIELDS(struct compared_line);
};

/* Strips a method's letters and inline caches. Returns NULL if memory runs out. */
static const char *name_in_line(const char *line, struct arena *arena)
{
    if (!strstr(line, "->")) {
        return line;
    }
    const char *name = line + strspn(line, "HSP");
    return strchr(name, '+') ? arena_copy(arena, name, strcspn(name, "+")) : name;
}

static bool split_lines(struct span text, struct arena *arena, struct compared_lines *named,
                        struct error *error)
{
    struct lines lines;

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        const char *copy = dex_spell_copy(arena, line_without_comment(line));
        const char *name = copy ? name_in_line(copy, arena) : NULL;
        if (!name || !vec_push(named, (struct compared_line){name, copy})) {
            return error_no_memory(error);
        }
    }
    vec_sort(named, strings_compare);
    return true;
}

/* Moves `*at` past the lines with this name. Returns the last of them, or NULL. */
static const char *take_line(const struct compared_lines *lines, size_t *at, const char *name)
{
    const char *line = NULL;

    for (; *at < lines->count && strcmp(lines->at[*at].name, name) == 0; ++*at) {
        line = lines->at[*at].line;
    }
    return line;
}

bool text_difference(struct span before, struct span after, line_visitor *visit, void *context,
                     struct difference *difference, struct error *error)
{
    struct arena arena = {0};
    struct compared_lines old = {0};
    struct compared_lines new = {0};
    bool ok = split_lines(before, &arena, &old, error);
    if (ok) {
        ok = split_lines(after, &arena, &new, error);
    }

    *difference = (struct difference){0};
    for (size_t i = 0, j = 0; ok && (i < old.count || j < new.count);) {
        bool old_first =
            j == new.count || (i < old.count && strcmp(old.at[i].name, new.at[j].name) < 0);
        const char *name = old_first ? old.at[i].name : new.at[j].name;
        const char *was = take_line(&old, &i, name);
        const char *is = take_line(&new, &j, name);
        struct change *change = strstr(name, "->") ? &difference->methods : &difference->classes;
        change->before += was != NULL;
        change->added += !was;
        change->removed += !is;
        if (visit && (!was || !is || strcmp(was, is) != 0)) {
            ok = visit(context, name, was, is, error);
        }
    }
    vec_free(&old);
    vec_free(&new);
    arena_fini(&arena);
    return ok;
}
