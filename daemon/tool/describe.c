#include "tool/describe.h"

#include "base/json.h"
#include "base/utf8.h"

static const char *const flag_names[METHOD_FLAG_COUNT] = {
    "hot",           "startup",          "post_startup",      "32bit",
    "64bit",         "sensitive_thread", "framework_startup", "framework_post_startup",
    "boot",          "post_boot",        "startup_bin_0",     "startup_bin_1",
    "startup_bin_2", "startup_bin_3",    "startup_bin_4",     "startup_bin_5",
};

static const char *const state_names[] = {
    [CALL_TYPES] = "types",
    [CALL_MEGAMORPHIC] = "megamorphic",
    [CALL_MISSING_TYPES] = "missing_types",
};

/* A class or receiver, by whatever is known of it. */
struct shown_type {
    const char *name; /* or NULL */
    const char *key;  /* of the other group that `index` refers to, or NULL */
    uint32_t index;   /* DEX_NO_INDEX for an extra descriptor */
};

/* Walks the methods of a group along with their call sites. */
struct method_walk {
    const struct named_items *source;
    size_t next_call;
    struct buffer name;
};

static struct shown_type show_type(const struct named_items *source, uint32_t type)
{
    struct shown_type shown = {named_type(source, type), NULL, type};
    struct foreign_type foreign;

    if (type_is_named(type)) {
        bool is_foreign = foreign_type_parse(source->items->names.at[type - TYPE_NAMED], &foreign);
        shown.key = is_foreign ? foreign.key : NULL;
        shown.index = is_foreign ? foreign.index : DEX_NO_INDEX;
    }
    return shown;
}

/* NULL if it has none. Valid until the next call. */
static const char *method_name(struct method_walk *walk, uint32_t method)
{
    const struct dex *dex = walk->source->dex;
    if (!dex || method >= dex->id.method_ids) {
        return NULL;
    }
    walk->name.size = 0;
    dex_append_method(dex, method, &walk->name);
    return buffer_string(&walk->name);
}

static bool next_site(struct method_walk *walk, uint32_t method, struct call_site *site)
{
    const struct facts *calls = &walk->source->items->facts[FACTS_CALLS];
    if (walk->next_call == calls->count || fact_method(calls->at[walk->next_call]) > method) {
        return false;
    }
    walk->next_call = items_call_site(walk->source->items, walk->next_call, site);
    return true;
}

static bool finish_walk(struct method_walk *walk, struct error *error)
{
    bool ok = buffer_check(&walk->name, error);
    buffer_fini(&walk->name);
    return ok;
}

static void append_word(struct buffer *out, const char *before, const char *word)
{
    if (word) {
        buffer_text(out, before);
        utf8_append_printable(out, word);
    }
}

static void append_type(struct buffer *out, struct shown_type type)
{
    if (type.index != DEX_NO_INDEX) {
        buffer_printf(out, " %u", type.index);
    }
    append_word(out, " in ", type.key);
    append_word(out, " ", type.name);
}

static void append_classes(const struct named_items *source, enum fact_list list, const char *label,
                           struct buffer *out)
{
    const struct facts *classes = &source->items->facts[list];
    for (size_t i = 0; i < classes->count; i++) {
        buffer_printf(out, "  %s", label);
        append_type(out, show_type(source, fact_type(classes->at[i])));
        buffer_u8(out, '\n');
    }
}

static void append_method(struct method_walk *walk, struct method method, struct buffer *out)
{
    const char *separator = " ";

    buffer_printf(out, "  method %u", method.index);
    append_word(out, " ", method_name(walk, method.index));
    for (int flag = 0; flag < METHOD_FLAG_COUNT; flag++) {
        if (method.flags >> flag & 1) {
            append_word(out, separator, flag_names[flag]);
            separator = ",";
        }
    }
    for (struct call_site site; next_site(walk, method.index, &site);) {
        buffer_printf(out, "\n    call at %u: %s", site.pc, state_names[site.state]);
        for (size_t i = 0; i < site.count; i++) {
            buffer_text(out, i ? "," : "");
            append_type(out, show_type(walk->source, site.types[i]));
        }
    }
    buffer_u8(out, '\n');
}

static void append_count(struct buffer *out, const char *label, int64_t count)
{
    if (count != COUNT_UNKNOWN) {
        buffer_printf(out, ", %lld %s", (long long)count, label);
    }
}

bool describe_as_text(const struct group *group, const struct named_items *source,
                      struct buffer *out, struct error *error)
{
    struct method_walk walk = {.source = source};

    append_word(out, "group ", group->key);
    buffer_printf(out, ": checksum %08x", group->dex.checksum);
    append_count(out, "method ids", group->dex.method_ids);
    append_count(out, "type ids", group->dex.type_ids);
    buffer_text(out, source->code->count > 0 && !source->dex ? ", matches no dex file\n" : "\n");
    append_classes(source, FACTS_CLASSES, "class", out);
    append_classes(source, FACTS_NO_PRELOAD, "no-preload class", out);
    for (size_t i = 0; i < source->items->methods.count; i++) {
        append_method(&walk, source->items->methods.at[i], out);
    }
    return finish_walk(&walk, error) && buffer_check(out, error);
}

static void add_known_text(cJSON *parent, const char *key, const char *text)
{
    if (text) {
        json_text(parent, key, text);
    }
}

static void add_known_count(cJSON *parent, const char *key, int64_t count)
{
    if (count != COUNT_UNKNOWN) {
        json_integer(parent, key, count);
    }
}

static void add_type(cJSON *array, struct shown_type type)
{
    cJSON *object = json_object(array, NULL);
    if (type.index != DEX_NO_INDEX) {
        json_integer(object, "index", type.index);
    }
    add_known_text(object, "key", type.key);
    add_known_text(object, "name", type.name);
}

static void add_classes(const struct named_items *source, enum fact_list list, cJSON *array)
{
    const struct facts *classes = &source->items->facts[list];
    for (size_t i = 0; i < classes->count; i++) {
        add_type(array, show_type(source, fact_type(classes->at[i])));
    }
}

static void add_method(struct method_walk *walk, struct method method, cJSON *object)
{
    json_integer(object, "index", method.index);
    add_known_text(object, "name", method_name(walk, method.index));
    cJSON *flags = json_array(object, "flags");
    for (int flag = 0; flag < METHOD_FLAG_COUNT; flag++) {
        if (method.flags >> flag & 1) {
            json_text(flags, NULL, flag_names[flag]);
        }
    }
    cJSON *calls = json_array(object, "calls");
    for (struct call_site site; next_site(walk, method.index, &site);) {
        cJSON *call = json_object(calls, NULL);
        json_integer(call, "pc", site.pc);
        json_text(call, "state", state_names[site.state]);
        cJSON *types = json_array(call, "types");
        for (size_t i = 0; i < site.count; i++) {
            add_type(types, show_type(walk->source, site.types[i]));
        }
    }
}

bool describe_as_json(const struct group *group, const struct named_items *source,
                      struct buffer *out, struct error *error)
{
    struct method_walk walk = {.source = source};
    cJSON *document = json_new();

    json_text(document, "key", group->key);
    add_known_text(document, "package", key_package(group->key));
    json_printf(document, "checksum", "%08x", group->dex.checksum);
    add_known_count(document, "method_ids", group->dex.method_ids);
    add_known_count(document, "type_ids", group->dex.type_ids);
    json_bool(document, "matched", source->dex != NULL);
    add_classes(source, FACTS_CLASSES, json_array(document, "classes"));
    add_classes(source, FACTS_NO_PRELOAD, json_array(document, "no_preload_classes"));
    cJSON *methods = json_array(document, "methods");
    for (size_t i = 0; i < source->items->methods.count; i++) {
        add_method(&walk, source->items->methods.at[i], json_object(methods, NULL));
    }
    bool ok = finish_walk(&walk, error) && json_render(document, false, out, error);
    cJSON_Delete(document);
    return ok;
}
