/* Each item is known by its text, from which its parts are parsed when it is first added. */
#include "tool/dex_pools.h"

#include "dex/descriptor.h"
#include "dex/dex_names.h"

static struct span between(const char *start, const char *end)
{
    return (struct span){(const uint8_t *)start, (size_t)(end - start)};
}

void pools_fini(struct dex_pools *pools)
{
    for (size_t i = 0; i < POOL_COUNT; i++) {
        vec_free(&pools->of[i]);
        vec_free(&pools->of[i].by_text);
        intern_table_fini(&pools->of[i].texts);
    }
    arena_fini(&pools->arena);
}

static struct pool_item *out_of_memory(struct dex_pools *pools)
{
    (void)error_no_memory(&pools->fault);
    return NULL;
}

static struct pool_item *misspelt(struct dex_pools *pools, const char *what, const char *text)
{
    error_format(&pools->fault, ERROR_INVALID, "\"%.200s\" is not %s", text, what);
    return NULL;
}

static struct pool_item *intern(struct dex_pools *pools, enum pool_kind kind, struct span text)
{
    struct dex_pool *pool = &pools->of[kind];
    size_t number;

    if (pools->fault.code != ERROR_NONE) {
        return NULL;
    }
    if (!intern_table_add(&pool->texts, text, &number, &pools->fault)) {
        return NULL;
    }
    if (number < pool->by_text.count) {
        return pool->by_text.at[number];
    }
    struct pool_item *item = arena_array(&pools->arena, 1, sizeof *item);
    if (!item || !vec_push(pool, item) || !vec_push(&pool->by_text, item)) {
        return out_of_memory(pools);
    }
    item->text = intern_table_text(&pool->texts, number);
    return item;
}

static struct pool_item *set_parts(struct dex_pools *pools, struct pool_item *item,
                                   struct pool_item *const *parts, size_t count)
{
    item->parts = arena_copy(&pools->arena, parts, count * sizeof *parts);
    item->part_count = count;
    if (!item->parts) {
        return out_of_memory(pools);
    }
    return pools->fault.code == ERROR_NONE ? item : NULL;
}

static struct pool_item *add_string(struct dex_pools *pools, struct span text)
{
    struct dex_spelling spelling;
    return dex_spell(text, &spelling) ? intern(pools, POOL_STRINGS, span_of_text(spelling.text))
                                      : misspelt(pools, "short enough", (const char *)text.data);
}

static struct pool_item *add_type(struct dex_pools *pools, struct span text)
{
    struct pool_item *type = intern(pools, POOL_TYPES, text);
    if (!type || type->parts) {
        return type;
    }
    if (!descriptor_is_valid(type->text, text.size)) {
        return misspelt(pools, "a descriptor", type->text);
    }
    struct pool_item *string = add_string(pools, text);
    return set_parts(pools, type, &string, 1);
}

struct pool_item *pools_type(struct dex_pools *pools, const char *descriptor)
{
    return add_type(pools, span_of_text(descriptor));
}

static char shorty_letter(const char *descriptor)
{
    return (char)(*descriptor == '[' ? 'L' : *descriptor);
}

static struct pool_item *add_proto(struct dex_pools *pools, const char *signature)
{
    struct pool_item *proto = intern(pools, POOL_PROTOS, span_of_text(signature));
    if (!proto || proto->parts) {
        return proto;
    }
    struct pool_item *types[DEX_MAX_PARAMETERS + 1];
    char shorty[DEX_MAX_PARAMETERS + 1];
    size_t count = 1;
    const char *at = signature + 1;
    for (size_t size; *at != ')'; at += size, count++) {
        size = dex_descriptor_size(at);
        if (size == 0 || count == COUNT_OF(types)) {
            return misspelt(pools, "a signature", signature);
        }
        types[count] = add_type(pools, between(at, at + size));
        shorty[count] = shorty_letter(at);
    }
    types[0] = pools_type(pools, at + 1);
    shorty[0] = shorty_letter(at + 1);
    proto->shorty = add_string(pools, between(shorty, shorty + count));
    return set_parts(pools, proto, types, count);
}

static struct pool_item *add_member(struct dex_pools *pools, enum pool_kind kind, const char *text)
{
    struct pool_item *member = intern(pools, kind, span_of_text(text));
    if (!member || member->parts) {
        return member;
    }
    const char *arrow = strstr(text, "->");
    const char *end = arrow ? strchr(arrow, kind == POOL_METHODS ? '(' : '\0') : NULL;
    if (!end) {
        return misspelt(pools, "a class, an arrow, a name and a signature", text);
    }
    struct pool_item *parts[] = {
        add_type(pools, between(text, arrow)),
        add_string(pools, between(arrow + strlen("->"), end)),
        kind == POOL_METHODS ? add_proto(pools, end) : pools_type(pools, "I"),
    };
    return set_parts(pools, member, parts, COUNT_OF(parts));
}

struct pool_item *pools_field(struct dex_pools *pools, const char *text)
{
    return add_member(pools, POOL_FIELDS, text);
}

struct pool_item *pools_method(struct dex_pools *pools, const char *text)
{
    return add_member(pools, POOL_METHODS, text);
}

static int compare_items(const void *left, const void *right)
{
    const struct pool_item *a = *(struct pool_item *const *)left;
    const struct pool_item *b = *(struct pool_item *const *)right;
    if (a->part_count == 0) {
        return strcmp(a->text, b->text);
    }
    for (size_t i = 0; i < MIN(a->part_count, b->part_count); i++) {
        if (a->parts[i] != b->parts[i]) {
            return COMPARE(a->parts[i]->index, b->parts[i]->index);
        }
    }
    return COMPARE(a->part_count, b->part_count);
}

/* An item's parts are in earlier pools, so they are numbered before it is sorted. */
bool pools_number(struct dex_pools *pools, struct error *error)
{
    if (pools->fault.code != ERROR_NONE) {
        *error = pools->fault;
        return false;
    }
    for (size_t kind = 0; kind < POOL_COUNT; kind++) {
        struct dex_pool *pool = &pools->of[kind];
        if (kind != POOL_STRINGS && pool->count > UINT16_MAX) {
            return error_set(error, ERROR_TOO_LARGE, "%zu ids of one kind do not fit one dex file",
                             pool->count);
        }
        vec_sort(pool, compare_items);
        for (size_t i = 0; i < pool->count; i++) {
            pool->at[i]->index = (uint32_t)i;
        }
    }
    return true;
}
