#include "art/write_extras.h"

#include <search.h>

#include "art/layout.h"

static void keep_key(void *key)
{
    (void)key;
}

void extras_fini(struct extras *extras)
{
    tdestroy(extras->tree, keep_key);
    vec_free(extras);
    arena_fini(&extras->arena);
}

struct extra *extras_find(struct extras *extras, const char *text)
{
    struct extra *const *known = tfind(&text, &extras->tree, strings_compare);
    if (known) {
        return *known;
    }
    struct extra *extra = arena_array(&extras->arena, 1, sizeof *extra);
    if (!extra || !vec_push(extras, extra)) {
        return NULL;
    }
    *extra = (struct extra){.text = text, .least_type_ids = TYPE_INDEX_LIMIT};
    return tsearch(extra, &extras->tree, strings_compare) ? extra : NULL;
}

static int compare_extras(const void *left, const void *right)
{
    return strings_compare(*(const struct extra *const *)left, *(const struct extra *const *)right);
}

bool extras_number(struct extras *extras)
{
    uint32_t next = 0;
    bool all_fit = true;

    vec_sort(extras, compare_extras);
    for (size_t i = 0; i < extras->count; i++) {
        struct extra *extra = extras->at[i];
        all_fit &= !extra->written || extra->most_type_ids + next < TYPE_INDEX_LIMIT;
        extra->written &= extra->least_type_ids + next < TYPE_INDEX_LIMIT;
        extra->number = extra->written ? next++ : TYPE_INDEX_LIMIT;
    }
    return all_fit;
}
