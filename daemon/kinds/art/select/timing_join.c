#include "kinds/art/select/timing_join.h"

#include "dex/descriptor.h"
#include "dex/mapping.h"

static int compare_prefix(const void *key, const void *element)
{
    const struct buffer *prefix = key;
    return strncmp((const char *)prefix->data, ((const struct timed *)element)->name, prefix->size);
}

static void start_name(struct buffer *name, const char *class)
{
    name->size = 0;
    append_dotted_name(name, class);
    buffer_u8(name, '.');
}

static bool has_moved_method(const struct join *join)
{
    for (uint32_t method = join->next_method; method < join->end_method; method++) {
        if (dex_method_moved(join->dex, method)) {
            return true;
        }
    }
    return false;
}

/* Skips the classes that were never sampled, as most are, without naming their methods. */
static bool enter_next_class(struct join *join)
{
    while (join->next_type < join->dex->id.type_ids) {
        uint32_t type = join->next_type++;
        if (!dex_defines_type(join->dex, type)) {
            continue;
        }
        start_name(&join->name, dex_type(join->dex, type));
        dex_class_methods(join->dex, type, &join->next_method, &join->end_method);
        if (!join->name.failed && vec_find(&join->timing->methods, &join->name, compare_prefix)) {
            return true;
        }
        if (dex_mapping(join->dex) && has_moved_method(join)) {
            return true;
        }
    }
    join->next_method = join->end_method;
    return false;
}

static const struct timed *find_name(const struct join *join, struct buffer *name)
{
    const char *text = buffer_string(name);
    return text ? timing_find(join->timing, text) : NULL;
}

static const struct timed *find_method(struct join *join)
{
    const struct dex *dex = join->dex;

    start_name(&join->frame, dex_raw_type(dex, dex_method_class(dex, join->method)));
    buffer_text(&join->frame, dex_raw_method_name(dex, join->method));
    if (!dex_mapping(dex) || !buffer_string(&join->frame)) {
        return find_name(join, &join->frame);
    }
    join->name.size = 0;
    mapping_append_frame(dex_mapping(dex), buffer_string(&join->frame), &join->name);
    const struct timed *timed = find_name(join, &join->name);
    if (timed) {
        return timed;
    }
    /* Other methods share its minified name here, but a pooled build may have measured it alone. */
    const char *member = dex_source_member(dex, join->method);
    start_name(&join->name, dex_source_owner(dex, join->method));
    buffer_append(&join->name, member, strcspn(member, "("));
    return find_name(join, &join->name);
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
    if (ok) {
        ok = buffer_check(&join->name, error);
    }
    if (ok) {
        ok = buffer_check(&join->frame, error);
    }
    buffer_fini(&join->name);
    buffer_fini(&join->frame);
    return ok;
}
