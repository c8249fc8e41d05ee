/*
 * The part of dex_set.h that finds a dex file by its id. The agent links only this part: the rest
 * brings qsort_r() along, which Android's libc lacks.
 */
#include "dex/dex_set.h"
#include "dex/key.h"

/* A struct dex_id without padding, whose bytes can be hashed. */
struct id_key {
    int64_t checksum;
    int64_t method_ids;
    int64_t type_ids;
};

const struct named_dex *dex_set_find(const struct dex_set *set, struct dex_id id)
{
    struct id_key key = {id.checksum, id.method_ids, id.type_ids};
    size_t number;

    if (!intern_table_find(&set->ids, SPAN_OF(key), &number)) {
        return NULL;
    }
    return &set->at[set->dex_of_id.at[number]];
}

/* Returns NULL if the set lacks the type. */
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

/* A profile may lack either count, so the dex file is indexed with and without each. */
bool dex_set_index_checksum(struct dex_set *set, size_t at, uint32_t checksum, struct error *error)
{
    struct dex_id id = set->at[at].dex.id;
    const struct id_key keys[] = {
        {checksum, id.method_ids, id.type_ids},
        {checksum, id.method_ids, COUNT_UNKNOWN},
        {checksum, COUNT_UNKNOWN, id.type_ids},
        {checksum, COUNT_UNKNOWN, COUNT_UNKNOWN},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t number;
        if (!intern_table_add(&set->ids, SPAN_OF(keys[i]), &number, error)) {
            return false;
        }
        bool is_new = number == set->dex_of_id.count;
        if (is_new && !vec_push(&set->dex_of_id, at)) {
            return error_no_memory(error);
        }
    }
    return true;
}
