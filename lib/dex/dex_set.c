/* Two chained hash tables keep each look-up's cost apart from the number of dex files. */
#include "dex/dex_set.h"

#include "dex/dex_names.h"
#include "dex/dex_source.h"
#include "dex/key.h"

/* Chains hold the number of a link, from 1, so that a zeroed one is empty. */
struct dex_link {
    uint32_t hash;
    uint32_t next;
    uint32_t dex;
    uint32_t value; /* a checksum or a type */
};

/* The seed is an address, so that a file cannot be made to collide in every run. */
static uint32_t hash_bytes(const void *data, size_t size)
{
    static const char seed;
    uint64_t hash = (uintptr_t)&seed;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, MIN(sizeof word, size - at));
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)(hash >> 32);
}

static uint32_t *chain_of(const struct dex_index *index, uint32_t hash)
{
    return &index->chains.at[(uint64_t)hash * index->chains.count >> 32];
}

/* The link with `hash` after `link`, or the first after NULL. The newest comes first. */
static const struct dex_link *index_next(const struct dex_index *index, uint32_t hash,
                                         const struct dex_link *link)
{
    if (index->chains.count == 0) {
        return NULL;
    }
    for (uint32_t next = link ? link->next : *chain_of(index, hash); next != 0; next = link->next) {
        link = &index->links.at[next - 1];
        if (link->hash == hash) {
            return link;
        }
    }
    return NULL;
}

static void index_chain(struct dex_index *index, size_t link)
{
    uint32_t *chain = chain_of(index, index->links.at[link].hash);
    index->links.at[link].next = *chain;
    *chain = (uint32_t)link + 1;
}

static bool index_reserve(struct dex_index *index, size_t more)
{
    size_t total = index->links.count + more;
    if (total <= index->chains.count) {
        return true;
    }
    if (!vec_reserve(&index->links, 2 * total) || !vec_zeroed(&index->chains, 2 * total)) {
        return false;
    }
    for (size_t i = 0; i < index->links.count; i++) {
        index_chain(index, i);
    }
    return true;
}

static void index_add(struct dex_index *index, uint32_t hash, size_t dex, uint32_t value)
{
    index->links.at[index->links.count] = (struct dex_link){hash, 0, (uint32_t)dex, value};
    index_chain(index, index->links.count++);
}

static void index_fini(struct dex_index *index)
{
    vec_free(&index->links);
    vec_free(&index->chains);
}

void dex_set_fini(struct dex_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        dex_close(&set->at[i].dex);
    }
    vec_free(set);
    index_fini(&set->by_checksum);
    index_fini(&set->by_class);
    arena_fini(&set->arena);
}

const struct named_dex *dex_set_find(const struct dex_set *set, struct dex_id id)
{
    uint32_t hash = hash_bytes(&id.checksum, sizeof id.checksum);
    const struct named_dex *first = NULL;
    for (const struct dex_link *link = NULL; (link = index_next(&set->by_checksum, hash, link));) {
        struct dex_id known = set->at[link->dex].dex.id;
        known.checksum = link->value;
        if (dex_ids_agree(known, id)) {
            first = &set->at[link->dex];
        }
    }
    return first;
}

static const struct dex_link *find_class(const struct dex_set *set, const char *descriptor,
                                         uint32_t hash)
{
    const struct dex_link *link = NULL;
    do {
        link = index_next(&set->by_class, hash, link);
    } while (link && strcmp(dex_type(&set->at[link->dex].dex, link->value), descriptor) != 0);
    return link;
}

const struct named_dex *dex_set_find_class(const struct dex_set *set, const char *descriptor,
                                           uint32_t *type)
{
    struct dex_spelling wanted;
    if (!dex_spell(span_of_text(descriptor), &wanted)) {
        return NULL;
    }
    const struct dex_link *link =
        find_class(set, wanted.text, hash_bytes(wanted.text, strlen(wanted.text)));
    if (!link) {
        return NULL;
    }
    *type = link->value;
    return &set->at[link->dex];
}

const struct named_dex *dex_set_find_moved(const struct dex_set *set, const char *owner,
                                           const char *member, uint32_t *method)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct dex *dex = &set->at[i].dex;
        uint32_t found = dex_find_source_method(dex, owner, member);
        if (found == DEX_NO_INDEX || !dex_method_moved(dex, found)) {
            continue;
        }
        if (dex_method_code(dex, found).size > 0) {
            *method = found;
            return &set->at[i];
        }
    }
    return NULL;
}

const struct named_dex *dex_set_find_method(const struct dex_set *set, const char *owner,
                                            const char *member, uint32_t *method)
{
    uint32_t type;
    const struct named_dex *home = dex_set_find_class(set, owner, &type);

    *method = home ? dex_find_method(&home->dex, type, member) : DEX_NO_INDEX;
    if (*method == DEX_NO_INDEX) {
        return dex_set_find_moved(set, owner, member, method);
    }
    if (dex_method_code(&home->dex, *method).size > 0) {
        return home;
    }
    /* An interface keeps the declaration of a default method whose code moved. */
    const struct named_dex *moved = dex_set_find_moved(set, owner, member, method);
    return moved ? moved : home;
}

/* NULL if the set lacks the type. */
static const struct dex *find_owner(const struct dex_set *set, struct foreign_type type)
{
    const struct named_dex *owner =
        dex_set_find(set, (struct dex_id){type.checksum, COUNT_UNKNOWN, COUNT_UNKNOWN});
    return owner && type.index < owner->dex.id.type_ids ? &owner->dex : NULL;
}

const char *dex_set_raw_descriptor(const struct dex_set *set, const char *name)
{
    struct foreign_type type;
    if (!foreign_type_parse(name, &type)) {
        return name;
    }
    const struct dex *owner = find_owner(set, type);
    return owner ? dex_raw_type(owner, type.index) : NULL;
}

const char *dex_set_descriptor(const struct dex_set *set, const struct dex *dex, const char *name)
{
    struct foreign_type type;
    if (!foreign_type_parse(name, &type)) {
        return dex ? dex_source_descriptor(dex, name) : name;
    }
    const struct dex *owner = find_owner(set, type);
    return owner ? dex_type(owner, type.index) : NULL;
}

/* Only the first of equals is indexed, as only it is ever found. */
static void index_checksum(struct dex_set *set, size_t at, uint32_t checksum)
{
    struct dex_id id = set->at[at].dex.id;
    id.checksum = checksum;
    if (!dex_set_find(set, id)) {
        index_add(&set->by_checksum, hash_bytes(&checksum, sizeof checksum), at, checksum);
    }
}

static void index_classes(struct dex_set *set, size_t at)
{
    const struct dex *dex = &set->at[at].dex;
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        if (dex_defines_type(dex, type)) {
            const char *descriptor = dex_type(dex, type);
            uint32_t hash = hash_bytes(descriptor, strlen(descriptor));
            if (!find_class(set, descriptor, hash)) {
                index_add(&set->by_class, hash, at, type);
            }
        }
    }
}

bool dex_set_add(struct dex_set *set, const char *jar, size_t position, struct dex *dex,
                 struct error *error)
{
    struct named_dex named = {arena_text(&set->arena, jar), NULL, position, *dex};
    *dex = (struct dex){0};
    named.key = position == 0 ? named.jar
                              : arena_printf(&set->arena, "%s!classes%zu.dex", jar, position + 1);
    if (!named.jar || !named.key || !index_reserve(&set->by_checksum, 2) ||
        !index_reserve(&set->by_class, (size_t)named.dex.id.type_ids) || !vec_push(set, named)) {
        dex_close(&named.dex);
        return error_no_memory(error);
    }
    index_checksum(set, set->count - 1, named.dex.id.checksum);
    index_checksum(set, set->count - 1, named.dex.other_checksum);
    index_classes(set, set->count - 1);
    return true;
}

bool dex_set_add_mapped(struct dex_set *set, const char *jar, size_t position, struct dex *dex,
                        const struct mapping *mapping, struct error *error)
{
    if (mapping && !dex_apply_mapping(dex, mapping, error)) {
        dex_close(dex);
        return false;
    }
    return dex_set_add(set, jar, position, dex, error);
}

bool dex_set_defines(const struct dex_set *set, const char *descriptor)
{
    const char *element = descriptor + strspn(descriptor, "[");
    uint32_t type;

    return *element != 'L' || dex_set_find_class(set, element, &type);
}
