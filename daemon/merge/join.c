#include "merge/join.h"

#include "format/denylist.h"

static int compare_start(const void *key, const void *element)
{
    const struct buffer *start = key;
    return strncmp((const char *)start->data, ((const struct timed *)element)->name, start->size);
}

/* Most classes were never sampled, and their methods need not be spelled out. */
static bool enter_next_class(struct join *join)
{
    while (join->next_type < join->dex->id.type_ids) {
        uint32_t type = join->next_type++;
        if (!dex_defines_type(join->dex, type)) {
            continue;
        }
        join->name.size = 0;
        append_dotted_name(&join->name, dex_type(join->dex, type));
        buffer_u8(&join->name, '.');
        join->class_size = join->name.size;
        if (!join->name.failed && vec_find(&join->timing->methods, &join->name, compare_start)) {
            dex_class_methods(join->dex, type, &join->next_method, &join->end_method);
            return true;
        }
    }
    return false;
}

static const struct timed *find_method(struct join *join)
{
    join->descriptor.size = 0;
    dex_append_method(join->dex, join->method, &join->descriptor);
    const char *text = buffer_string(&join->descriptor);
    if (!text) {
        return NULL;
    }
    text += strlen(dex_type(join->dex, join->next_type - 1)) + strlen("->");
    join->name.size = join->class_size;
    buffer_append(&join->name, text, strcspn(text, "("));
    const char *name = buffer_string(&join->name);
    return name ? timing_find(join->timing, name) : NULL;
}

bool join_next(struct join *join)
{
    do {
        while (join->next_method < join->end_method) {
            join->method = join->next_method++;
            join->timed = dex_defines_method(join->dex, join->method) ? find_method(join) : NULL;
            if (join->timed) {
                return true;
            }
        }
    } while (enter_next_class(join));
    return false;
}

bool join_close(struct join *join, bool ok, struct error *error)
{
    ok = ok && buffer_check(&join->name, error) && buffer_check(&join->descriptor, error);
    buffer_fini(&join->name);
    buffer_fini(&join->descriptor);
    return ok;
}
