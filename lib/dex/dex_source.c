/*
 * Each method of the dex file is paired with an entry of the mapping, by its raw class, name and
 * signature. One without an entry keeps its name, in a class and with types that may be renamed.
 *
 * The compiler may make several methods of one. The likeliest then gets the source's name, and each
 * other a stand-in, so that a line of text leads back to the method that it came from.
 */
#include "dex/dex_source.h"

#include <assert.h>

#include "base/vec.h"
#include "dex/dex_tables.h"

enum {
    MAX_NAME_BYTES = 256 << 20 /* of all methods of one dex file */
};

struct namer {
    const struct dex *dex;
    const struct mapping *mapping;
    struct arena *arena;
    struct source_names *names;
    VEC(struct mapped_method) paired; /* by method; `name` is NULL without an entry */
    struct buffer text;
    size_t name_bytes;
};

/* Moves the text at hand into the arena. */
static bool keep_text(struct namer *namer, const char **kept, struct error *error)
{
    namer->name_bytes += namer->text.size;
    if (namer->name_bytes > MAX_NAME_BYTES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the source names of one dex file pass the limit of %d MiB",
                         MAX_NAME_BYTES >> 20);
    }
    if (!buffer_check(&namer->text, error)) {
        return false;
    }
    *kept = arena_copy(namer->arena, namer->text.data, namer->text.size);
    if (!*kept) {
        return error_no_memory(error);
    }
    return true;
}

static int compare_types(const void *left, const void *right, void *context)
{
    const char *const *types = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = strcmp(types[a], types[b]);

    return order ? order : COMPARE(a, b);
}

static bool name_types(struct namer *namer, struct error *error)
{
    struct source_names *names = namer->names;
    uint32_t count = (uint32_t)namer->dex->id.type_ids;

    for (uint32_t type = 0; type < count; type++) {
        namer->text.size = 0;
        mapping_append_source(namer->mapping, dex_raw_type(namer->dex, type), &namer->text);
        if (!keep_text(namer, &names->types[type], error)) {
            return false;
        }
        names->types_by_name[type] = type;
    }
    qsort_r(names->types_by_name, count, sizeof(uint32_t), compare_types, names->types);
    return true;
}

/* Decides between entries that fit one method, or that give one name. The lower rank wins. */
static int rank_of(const struct mapped_method *entry)
{
    int rank = entry->flags & MAPPED_DOUBTFUL ? 4 : 0;

    rank += entry->flags & MAPPED_SYNTHESIZED ? 2 : 0;
    return rank + (*entry->owner ? 1 : 0);
}

/* DEX_NO_INDEX if the class has no such method, or if memory ran out. */
static uint32_t find_method(struct namer *namer, uint32_t type, const struct mapped_method *entry)
{
    namer->text.size = 0;
    buffer_text(&namer->text, entry->raw_name);
    if (*entry->raw_signature) {
        buffer_text(&namer->text, entry->raw_signature);
    } else {
        mapping_append_raw(namer->mapping, entry->signature, &namer->text);
    }
    const char *member = buffer_string(&namer->text);
    return member ? dex_find_raw_method(namer->dex, type, member) : DEX_NO_INDEX;
}

/* The entries of one raw name that fit no method. */
struct leftovers {
    struct mapped_method last;
    size_t count;
};

/*
 * Such an entry is of a method whose signature changed without a note. If one entry and one method
 * of that name are left, they belong together. If more are, nothing tells which is which.
 */
static void pair_leftovers(struct namer *namer, uint32_t type, const struct leftovers *leftovers)
{
    uint32_t first;
    uint32_t end;
    uint32_t unpaired = DEX_NO_INDEX;
    size_t count = 0;

    if (leftovers->count == 0 || !mapping_hides_signatures(namer->mapping)) {
        return;
    }
    bool renamed =
        leftovers->count > 1 || strcmp(leftovers->last.name, leftovers->last.raw_name) != 0;
    dex_raw_overloads(namer->dex, type, leftovers->last.raw_name, &first, &end);
    for (uint32_t method = first; method < end; method++) {
        if (!namer->paired.at[method].name && dex_defines_method(namer->dex, method)) {
            namer->names->methods[method].is_stand_in = renamed;
            unpaired = method;
            count++;
        }
    }
    if (count == 1 && leftovers->count == 1) {
        namer->paired.at[unpaired] = leftovers->last;
        namer->names->methods[unpaired].is_stand_in = false;
    }
}

static void pair_methods(struct namer *namer, uint32_t type)
{
    struct cursor entries = mapping_methods(namer->mapping, dex_raw_type(namer->dex, type));
    struct leftovers leftovers = {0};

    for (struct mapped_method entry; mapping_next_method(&entries, &entry);) {
        if (leftovers.count > 0 && strcmp(leftovers.last.raw_name, entry.raw_name) != 0) {
            pair_leftovers(namer, type, &leftovers);
            leftovers.count = 0;
        }
        uint32_t method = find_method(namer, type, &entry);
        if (method != DEX_NO_INDEX) {
            struct mapped_method *paired = &namer->paired.at[method];
            if (!paired->name || rank_of(&entry) < rank_of(paired)) {
                *paired = entry;
            }
        } else if (!(entry.flags & MAPPED_DOUBTFUL)) {
            leftovers = (struct leftovers){entry, leftovers.count + 1};
        }
    }
    pair_leftovers(namer, type, &leftovers);
}

/* Names the method in its own class, with the parameters that it has in the dex file. */
static bool name_in_place(struct namer *namer, uint32_t method, const char *name,
                          struct error *error)
{
    const struct dex_tables *tables = namer->dex->tables;
    const struct dex_method_id *id = &tables->methods[method];
    const struct dex_type_list *parameters = dex_parameters(tables, id->proto);
    struct source_method *named = &namer->names->methods[method];
    const char *const *types = namer->names->types;

    namer->text.size = 0;
    buffer_text(&namer->text, name);
    buffer_u8(&namer->text, '(');
    for (uint32_t i = 0; i < parameters->count; i++) {
        buffer_text(&namer->text, types[parameters->types[i]]);
    }
    buffer_u8(&namer->text, ')');
    buffer_text(&namer->text, types[tables->protos[id->proto].result]);
    named->owner = types[id->owner];
    named->moved = false;
    return keep_text(namer, &named->member, error);
}

/* Whether two signatures differ only in the names of classes. */
static bool have_same_shape(const char *a, const char *b)
{
    while (*a && *a == *b) {
        bool is_class = *a == 'L';
        a += is_class ? strcspn(a, ";") : 1;
        b += is_class ? strcspn(b, ";") : 1;
    }
    return *a == *b;
}

/*
 * In the entry of a method that it made itself, R8 puts classes into their minified packages, as in
 * "a0.Function0". The dex file's parameters are then the better source, unless some are gone.
 */
static bool has_made_up_classes(const struct mapped_method *entry)
{
    if (!(entry->flags & MAPPED_SYNTHESIZED)) {
        return false;
    }
    return *entry->owner || have_same_shape(entry->signature, entry->raw_signature);
}

static bool name_method(struct namer *namer, uint32_t method, struct error *error)
{
    const struct mapped_method *entry = &namer->paired.at[method];
    struct source_method *named = &namer->names->methods[method];

    if (!entry->name) {
        return name_in_place(namer, method, dex_raw_method_name(namer->dex, method), error);
    }
    if (has_made_up_classes(entry)) {
        return name_in_place(namer, method, entry->name, error);
    }
    named->moved = mapped_method_moved(entry);
    named->owner =
        named->moved ? entry->owner : namer->names->types[dex_method_class(namer->dex, method)];
    namer->text.size = 0;
    buffer_text(&namer->text, entry->name);
    buffer_text(&namer->text, entry->signature);
    return keep_text(namer, &named->member, error);
}

/* Ranks methods of one name. Profiles are about methods with code, so those come first. */
static int method_rank(const struct namer *namer, uint32_t method)
{
    const struct mapped_method *entry = &namer->paired.at[method];
    int rank = dex_method_code(namer->dex, method).size > 0 ? 0 : 16;

    rank += namer->names->methods[method].is_stand_in ? 8 : 0;
    return rank + (entry->name ? rank_of(entry) : 0);
}

static int compare_methods(const void *left, const void *right, void *context)
{
    const struct namer *namer = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = source_methods_compare(&namer->names->methods[a], &namer->names->methods[b]);

    order = order ? order : COMPARE(method_rank(namer, a), method_rank(namer, b));
    return order ? order : COMPARE(a, b);
}

static void sort_methods(struct namer *namer)
{
    qsort_r(namer->names->methods_by_name, namer->paired.count, sizeof(uint32_t), compare_methods,
            namer);
}

/* The first method of each name keeps it. Any other with code goes back to its raw name. */
static bool rename_duplicates(struct namer *namer, struct error *error)
{
    struct source_method *methods = namer->names->methods;
    const struct source_method *holder = NULL; /* of the name at hand */
    bool changed = false;

    for (size_t i = 0; i < namer->paired.count; i++) {
        uint32_t method = namer->names->methods_by_name[i];
        if (!holder || source_methods_compare(holder, &methods[method]) != 0) {
            holder = &methods[method];
        } else if (dex_method_code(namer->dex, method).size > 0) {
            if (!name_in_place(namer, method, dex_raw_method_name(namer->dex, method), error)) {
                return false;
            }
            methods[method].is_stand_in = true;
            changed = true;
        }
    }
    if (changed) {
        sort_methods(namer);
    }
    return true;
}

static bool name_methods(struct namer *namer, struct error *error)
{
    for (uint32_t type = 0; type < namer->dex->id.type_ids; type++) {
        uint32_t first;
        uint32_t end;
        dex_class_methods(namer->dex, type, &first, &end);
        if (first < end) {
            pair_methods(namer, type);
        }
    }
    for (uint32_t method = 0; method < namer->paired.count; method++) {
        if (!name_method(namer, method, error)) {
            return false;
        }
        namer->names->methods_by_name[method] = method;
    }
    sort_methods(namer);
    return rename_duplicates(namer, error);
}

/* Returns NULL if memory runs out. */
static struct source_names *allocate_names(struct arena *arena, struct dex_id id)
{
    struct source_names *names = arena_array(arena, 1, sizeof *names);

    if (!names) {
        return NULL;
    }
    names->types = arena_array(arena, (size_t)id.type_ids, sizeof *names->types);
    names->types_by_name = arena_array(arena, (size_t)id.type_ids, sizeof(uint32_t));
    if (!names->types || !names->types_by_name) {
        return NULL;
    }
    names->methods = arena_array(arena, (size_t)id.method_ids, sizeof *names->methods);
    names->methods_by_name = arena_array(arena, (size_t)id.method_ids, sizeof(uint32_t));
    return names->methods && names->methods_by_name ? names : NULL;
}

bool dex_apply_mapping(struct dex *dex, const struct mapping *mapping, struct error *error)
{
    struct namer namer = {.dex = dex, .mapping = mapping, .arena = &dex->tables->arena};

    assert(!dex->tables->source);
    namer.names = allocate_names(namer.arena, dex->id);
    if (!namer.names || !vec_zeroed(&namer.paired, (size_t)dex->id.method_ids)) {
        return error_no_memory(error);
    }
    bool ok = name_types(&namer, error);
    if (ok) {
        ok = name_methods(&namer, error);
    }
    if (ok) {
        namer.names->mapping = mapping;
        dex->tables->source = namer.names;
    }
    vec_free(&namer.paired);
    buffer_fini(&namer.text);
    return ok;
}
