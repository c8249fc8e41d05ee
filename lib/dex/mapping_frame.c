#include "dex/mapping_frame.h"

#include "dex/descriptor.h"
#include "dex/dex_names.h"

enum {
    MAX_ALTERNATIVES = 8
};

struct alternative {
    const char *owner;
    const char *name;
};

struct alternatives {
    struct alternative at[MAX_ALTERNATIVES];
    size_t count;
    bool has_more;
};

/* False if the frame cannot be a method of a dex file. */
static bool split_frame(const char *frame, struct dex_spelling *class, struct dex_spelling *name)
{
    const char *dot = strrchr(frame, '.');

    if (!dot || !dex_spell(span_of_text(dot + 1), name)) {
        return false;
    }
    struct span dotted = {(const uint8_t *)frame, (size_t)(dot - frame)};
    if (!dex_spell_into(dotted, class->text + 1, DEX_MAX_NAME_BYTES - strlen("L;"))) {
        return false;
    }
    class->text[0] = 'L';
    char *at = class->text;
    for (; *at; at++) {
        *at = (char)(*at == '.' ? '/' : *at);
    }
    memcpy(at, ";", sizeof ";");
    return true;
}

static void add_alternative(struct alternatives *list, struct alternative added)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!strcmp(list->at[i].owner, added.owner) && !strcmp(list->at[i].name, added.name)) {
            return;
        }
    }
    if (list->count == MAX_ALTERNATIVES) {
        list->has_more = true;
    } else {
        list->at[list->count++] = added;
    }
}

void mapping_append_frame(const struct mapping *mapping, const char *frame, struct buffer *out)
{
    struct dex_spelling raw_class;
    struct dex_spelling raw_name;
    struct alternatives list = {0};

    if (!split_frame(frame, &raw_class, &raw_name) ||
        !mapping_lists_class(mapping, raw_class.text)) {
        buffer_text(out, frame);
        return;
    }
    const char *class = mapping_source_type(mapping, raw_class.text);
    struct cursor methods = mapping_methods(mapping, raw_class.text);
    for (struct mapped_method method; mapping_next_method(&methods, &method);) {
        int order = strcmp(method.raw_name, raw_name.text);
        if (order > 0) {
            break;
        }
        if (order == 0) {
            const char *owner = mapped_method_moved(&method) ? method.owner : class;
            add_alternative(&list, (struct alternative){owner, method.name});
        }
    }
    if (list.count == 0) {
        add_alternative(&list, (struct alternative){class, raw_name.text});
    }
    for (size_t i = 0; i < list.count; i++) {
        buffer_text(out, i > 0 ? "|" : "");
        append_dotted_name(out, list.at[i].owner);
        buffer_u8(out, '.');
        buffer_text(out, list.at[i].name);
    }
    buffer_text(out, list.has_more ? "|..." : "");
}
