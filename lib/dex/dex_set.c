/* Hash tables find a dex file by id or class, so look-ups do not slow down as the set grows. */
#include "dex/dex_set.h"

#include "dex/dex_names.h"
#include "dex/dex_source.h"

/* Where a class is first defined. */
struct class_home {
    uint32_t dex;
    uint32_t type;
};

void dex_set_fini(struct dex_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        dex_close(&set->at[i].dex);
    }
    vec_free(set);
    intern_table_fini(&set->ids);
    vec_free(&set->dex_of_id);
    intern_table_fini(&set->classes);
    vec_free(&set->homes);
    arena_fini(&set->arena);
}

const struct named_dex *dex_set_find_class(const struct dex_set *set, const char *descriptor,
                                           uint32_t *type)
{
    struct dex_spelling wanted;
    size_t number;

    if (!dex_spell(span_of_text(descriptor), &wanted)) {
        return NULL;
    }
    if (!intern_table_find(&set->classes, span_of_text(wanted.text), &number)) {
        return NULL;
    }
    *type = set->homes.at[number].type;
    return &set->at[set->homes.at[number].dex];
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

static bool index_classes(struct dex_set *set, size_t at, struct error *error)
{
    const struct dex *dex = &set->at[at].dex;

    /* The descriptors last as long as the dex file is open. */
    set->classes.borrows = true;
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        size_t number;
        if (!dex_defines_type(dex, type)) {
            continue;
        }
        if (!intern_table_add(&set->classes, span_of_text(dex_type(dex, type)), &number, error)) {
            return false;
        }
        /* The first definition hides later ones, as on a classpath. */
        bool is_new = number == set->homes.count;
        if (is_new && !vec_push(&set->homes, (struct class_home){(uint32_t)at, type})) {
            return error_no_memory(error);
        }
    }
    return true;
}

bool dex_set_add(struct dex_set *set, const char *jar, size_t position, struct dex *dex,
                 struct error *error)
{
    struct named_dex named = {arena_text(&set->arena, jar), NULL, position, *dex};
    size_t at = set->count;

    *dex = (struct dex){0};
    named.key = position == 0 ? named.jar
                              : arena_printf(&set->arena, "%s!classes%zu.dex", jar, position + 1);
    if (!named.jar || !named.key || !vec_push(set, named)) {
        dex_close(&named.dex);
        return error_no_memory(error);
    }
    if (!dex_set_index_checksum(set, at, named.dex.id.checksum, error)) {
        return false;
    }
    if (!dex_set_index_checksum(set, at, named.dex.other_checksum, error)) {
        return false;
    }
    return index_classes(set, at, error);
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
