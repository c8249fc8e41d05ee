#include "kinds/art/select/difference.h"

#include "art/profile_read.h"
#include "base/lines.h"
#include "dex/dex_names.h"

struct sizes {
    int64_t methods;
    int64_t classes;
};

struct comparison {
    struct profile before;
    struct profile after;
    struct items old;
    struct items new;
    struct sizes before_size;
    struct sizes after_size;
    struct sizes shared;
};

struct numbered_key {
    const char *key; /* first, for strings_compare() */
    size_t group;
};

static struct sizes add_size(struct sizes *total, const struct items *items)
{
    struct sizes size = {0, (int64_t)items->facts[FACTS_CLASSES].count};

    for (size_t i = 0; i < items->methods.count; i++) {
        size.methods += items->methods.at[i].flags & METHOD_HOT;
    }
    total->methods += size.methods;
    total->classes += size.classes;
    return size;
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

/* `match` is the later profile's group with the same key, if it has one. */
static bool compare_group(struct comparison *comparison, size_t group, struct numbered_key *match,
                          struct error *error)
{
    if (!profile_load(&comparison->before, group, &comparison->old, error)) {
        return false;
    }
    add_size(&comparison->before_size, &comparison->old);
    if (!match || !dex_ids_agree(comparison->before.groups.at[group].dex,
                                 comparison->after.groups.at[match->group].dex)) {
        return true;
    }
    if (!profile_load(&comparison->after, match->group, &comparison->new, error)) {
        return false;
    }
    match->group = SIZE_MAX;
    add_size(&comparison->after_size, &comparison->new);
    comparison->shared.methods += count_shared_hot(&comparison->old, &comparison->new);
    comparison->shared.classes += count_shared_classes(&comparison->old, &comparison->new);
    return true;
}

static bool compare_groups(struct comparison *comparison, struct error *error)
{
    VEC(struct numbered_key) keys = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < comparison->after.groups.count; i++) {
        ok = vec_push(&keys, (struct numbered_key){comparison->after.groups.at[i].key, i}) ||
             error_no_memory(error);
    }
    vec_sort(&keys, strings_compare);
    for (size_t i = 0; ok && i < comparison->before.groups.count; i++) {
        const char *key = comparison->before.groups.at[i].key;
        ok = compare_group(comparison, i, vec_find(&keys, &key, strings_compare), error);
    }
    for (size_t i = 0; ok && i < keys.count; i++) {
        if (keys.at[i].group != SIZE_MAX) {
            ok = profile_load(&comparison->after, keys.at[i].group, &comparison->new, error);
            add_size(&comparison->after_size, &comparison->new);
        }
    }
    vec_free(&keys);
    return ok;
}

static struct change change_of(int64_t before, int64_t after, int64_t shared)
{
    return (struct change){before, after - shared, before - shared};
}

/* For the files that we wrote ourselves. */
static const struct profile_limits no_limits = {SIZE_MAX / 2, SIZE_MAX / 2, SIZE_MAX / 2};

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
    struct comparison all = {0};
    bool ok = read_earlier(&all.before, before, error) &&
              profile_read(&all.after, after, NULL, &no_limits, error) &&
              compare_groups(&all, error);

    *difference = (struct difference){
        change_of(all.before_size.methods, all.after_size.methods, all.shared.methods),
        change_of(all.before_size.classes, all.after_size.classes, all.shared.classes),
    };
    profile_fini(&all.before);
    profile_fini(&all.after);
    items_fini(&all.old);
    items_fini(&all.new);
    return ok;
}

struct named_line {
    const char *name; /* first, for strings_compare() */
    const char *line;
};

struct named_lines {
    VEC_FIELDS(struct named_line);
};

static bool add_line(struct named_lines *lines, const char *line, struct arena *arena)
{
    const char *name = line;

    if (line && strstr(line, "->")) {
        name += strspn(name, "HSP");
        name = strchr(name, '+') ? arena_copy(arena, name, strcspn(name, "+")) : name;
    }
    return name && vec_push(lines, (struct named_line){name, line});
}

static bool split_lines(struct span text, struct arena *arena, struct named_lines *named,
                        struct error *error)
{
    struct lines lines;
    bool ok = lines_init(&lines, text, error);

    for (struct span line; ok && lines_next(&lines, &line);) {
        const char *copy = dex_spell_copy(arena, line_without_comment(line));
        ok = add_line(named, copy, arena) || error_no_memory(error);
    }
    vec_sort(named, strings_compare);
    return ok;
}

/* The line at `*at` if it has this name, and then moves past its repeats. */
static const char *take_line(const struct named_lines *lines, size_t *at, const char *name)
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
    struct named_lines old = {0};
    struct named_lines new = {0};
    bool ok = split_lines(before, &arena, &old, error) && split_lines(after, &arena, &new, error);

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
        ok = !visit || (was && is && strcmp(was, is) == 0) || visit(context, name, was, is, error);
    }
    vec_free(&old);
    vec_free(&new);
    arena_fini(&arena);
    return ok;
}
