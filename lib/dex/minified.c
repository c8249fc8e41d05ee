#include "dex/minified.h"

#define GIVE_ITS_OWN "give the mapping.txt of the build that made this APK"
#define MARKER "~~R8{"
#define ID_KEY "\"pg-map-id\":\""

/*
 * R8's marker is no evidence of minifying, since the platform's apps have one and keep their names.
 * Minifiers hand out "a", "b" and "c" first, and programmers hardly ever do.
 */
enum {
    MINIFIED_METHODS_PERCENT = 1,
    MINIFIED_CLASSES_PERCENT = 5,
    /* Fewer classes prove nothing, and a mapping so short was written by hand. */
    MIN_CLASSES_FOR_EVIDENCE = 50,
};

/* Steps to the id of the next marker string. False after the last. */
static bool next_id(struct cursor *in, struct span *id)
{
    while (cursor_left(in) > 0) {
        const uint8_t *found = memmem(in->at, cursor_left(in), MARKER, strlen(MARKER));
        if (!found) {
            break;
        }
        in->at = found;
        const char *key = strstr(cursor_string(in), ID_KEY);
        if (key) {
            const char *value = key + strlen(ID_KEY);
            *id = (struct span){(const uint8_t *)value, strcspn(value, "\"")};
            return true;
        }
    }
    return false;
}

/*
 * An APK may have more ids than its own, such as that of the desugared library, which is compiled
 * apart. Leaves the first in `other` if none is `wanted`.
 */
static bool has_id(const struct jar *jar, const char *wanted, struct span *other)
{
    for (size_t i = 0; i < jar->dex_files.count; i++) {
        if (jar->dex_files.at[i].offset > 0) {
            continue; /* its container was searched already */
        }
        struct cursor in = cursor_over(jar->dex_files.at[i].entry);
        for (struct span id; next_id(&in, &id);) {
            if (span_equal(id, span_of_text(wanted))) {
                return true;
            }
            *other = other->size > 0 ? *other : id;
        }
    }
    return false;
}

/* A class that the dex file defines under a name that the mapping did away with, or NULL. */
static const char *find_unrenamed(const struct dex *dex, const struct mapping *mapping)
{
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        const char *name = dex_raw_type(dex, type);
        if (dex_defines_type(dex, type) && !mapping_lists_class(mapping, name)) {
            const char *renamed = mapping_raw_type(mapping, name);
            if (renamed && strcmp(renamed, name) != 0) {
                return name;
            }
        }
    }
    return NULL;
}

/* A class named by one letter, as in "La/b;" or "LCart$b;". */
static bool is_minified_class(const char *descriptor)
{
    size_t size = strlen(descriptor);
    if (size < strlen("La;")) {
        return false;
    }
    const char *last = descriptor + size - strlen("a;");
    bool stands_alone = last == descriptor + 1 || last[-1] == '/' || last[-1] == '$';
    return stands_alone && *last >= 'a' && *last <= 'z';
}

/* A minifier's own mapping lists every class that it renamed. */
static bool check_coverage(const struct jar *jar, const struct mapping *mapping,
                           struct error *error)
{
    size_t minified = 0;
    size_t listed = 0;

    for (size_t i = 0; i < jar->dex_files.count; i++) {
        const struct dex *dex = &jar->dex_files.at[i].dex;
        for (uint32_t type = 0; type < dex->id.type_ids; type++) {
            const char *name = dex_raw_type(dex, type);
            if (dex_defines_type(dex, type) && is_minified_class(name)) {
                minified++;
                listed += mapping_lists_class(mapping, name);
            }
        }
    }
    if (MIN(minified, mapping_class_count(mapping)) < MIN_CLASSES_FOR_EVIDENCE ||
        2 * listed >= minified) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "the mapping is of another APK: it lists %zu of the %zu minified classes of "
                     "%s; " GIVE_ITS_OWN,
                     listed, minified, jar->name);
}

bool minified_check_mapping(const struct jar *jar, const struct mapping *mapping,
                            struct error *error)
{
    const char *id = mapping_id(mapping);
    struct span other = {0};

    if (*id && has_id(jar, id, &other)) {
        return true;
    }
    if (other.size > 0) {
        return error_set(error, ERROR_INVALID,
                         "the mapping is of another APK: its pg_map_id is %s, and that of %s is "
                         "%.*s; " GIVE_ITS_OWN,
                         id, jar->name, (int)MIN(other.size, 128), (const char *)other.data);
    }
    /* ProGuard writes no id, and a debug build has none. */
    for (size_t i = 0; i < jar->dex_files.count; i++) {
        const char *name = find_unrenamed(&jar->dex_files.at[i].dex, mapping);
        if (name) {
            return error_set(error, ERROR_INVALID,
                             "the mapping is of another APK: it renames %.200s, which %s still "
                             "has; " GIVE_ITS_OWN,
                             name, jar->name);
        }
    }
    return check_coverage(jar, mapping, error);
}

struct name_count {
    uint64_t all;
    uint64_t minified;
};

static bool is_first_letter(char letter)
{
    return letter >= 'a' && letter <= 'c';
}

static void count_names(const struct dex *dex, struct name_count *classes,
                        struct name_count *methods)
{
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        if (dex_defines_type(dex, type)) {
            classes->all++;
            classes->minified += is_minified_class(dex_raw_type(dex, type));
        }
    }
    for (uint32_t method = 0; method < dex->id.method_ids; method++) {
        const char *name = dex_raw_method_name(dex, method);
        if (dex_defines_method(dex, method)) {
            methods->all++;
            methods->minified += is_first_letter(name[0]) && name[1] == '\0';
        }
    }
}

static bool reaches(struct name_count count, unsigned percent)
{
    return count.minified > 0 && 100 * count.minified >= percent * count.all;
}

/* The dex files of a jar are neighbours, in rising positions. */
static size_t end_of_jar(const struct dex_set *set, size_t first)
{
    size_t end = first + 1;

    for (; end < set->count; end++) {
        const struct named_dex *dex = &set->at[end];
        if (dex[-1].position >= dex->position || strcmp(dex[-1].jar, dex->jar) != 0) {
            break;
        }
    }
    return end;
}

static bool is_minified(const struct dex_set *set, size_t first, size_t end)
{
    struct name_count classes = {0};
    struct name_count methods = {0};

    for (size_t i = first; i < end; i++) {
        count_names(&set->at[i].dex, &classes, &methods);
    }
    return reaches(methods, MINIFIED_METHODS_PERCENT) || reaches(classes, MINIFIED_CLASSES_PERCENT);
}

bool minified_find_unmapped(const struct dex_set *set, bool *unmapped)
{
    bool any = false;

    for (size_t first = 0, end; first < set->count; first = end) {
        end = end_of_jar(set, first);
        bool minified = is_minified(set, first, end);
        for (size_t i = first; i < end; i++) {
            bool lacks_names = minified && !dex_mapping(&set->at[i].dex);
            any |= lacks_names;
            if (unmapped) {
                unmapped[i] = lacks_names;
            }
        }
    }
    return any;
}
