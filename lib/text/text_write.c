#include "text/text_write.h"

#include "art/receivers.h"
#include "dex/descriptor.h"
#include "text/line_list.h"
#include "text/rule.h"
#include "text/text_caches.h"

struct writer {
    const struct profile *profile;
    const struct dex_set *code;
    enum text_form form;
    bool inline_caches;
    VEC(const struct named_dex *) dex_of; /* by group; NULL if there is none */
    struct items loaded;
    struct items united;
    struct text_caches caches;
    struct line_list classes;
    struct line_list methods;
    size_t methods_with_caches;
};

static void writer_fini(struct writer *writer)
{
    vec_free(&writer->dex_of);
    items_fini(&writer->loaded);
    items_fini(&writer->united);
    vec_free(&writer->caches);
    line_list_fini(&writer->classes);
    line_list_fini(&writer->methods);
}

static struct listed_line start_line(struct line_list *list, const char *package)
{
    struct listed_line line = {.start = list->text.size, .key = list->text.size};
    if (package) {
        buffer_u8(&list->text, '{');
        buffer_text(&list->text, package);
        buffer_u8(&list->text, '}');
    }
    return line;
}

static bool add_class(struct writer *writer, const char *descriptor, const char *package,
                      struct error *error)
{
    struct line_list *list = &writer->classes;
    struct listed_line line = start_line(list, package);

    if (writer->form == TEXT_PRELOADED) {
        append_dotted_name(&list->text, descriptor);
    } else {
        buffer_text(&list->text, descriptor);
    }
    line.key_end = line.end = list->text.size;
    return vec_push(list, line) || error_no_memory(error);
}

static bool is_in_boot_order(enum text_form form)
{
    return form == TEXT_BOOT_IMAGE || form == TEXT_BOOT_ORDER;
}

static bool has_line(enum text_form form, struct method method)
{
    uint32_t wanted = form == TEXT_STARTUP ? METHOD_STARTUP : METHOD_LETTERS;
    return form == TEXT_BOOT_IMAGE || (form != TEXT_PRELOADED && (method.flags & wanted));
}

static bool add_method(struct writer *writer, const struct named_items *source,
                       struct method method, const char *package, struct error *error)
{
    struct line_list *list = &writer->methods;
    struct listed_line line = start_line(list, package);

    for (size_t i = 0; i < strlen(FLAG_LETTERS); i++) {
        if (method.flags >> i & 1) {
            buffer_u8(&list->text, (uint8_t)FLAG_LETTERS[i]);
        }
    }
    size_t name = list->text.size;
    dex_append_method(source->dex, method.index, &list->text);
    size_t name_end = list->text.size;
    if (writer->inline_caches && (method.flags & METHOD_HOT) &&
        !text_caches_append(&writer->caches, source, method.index, &list->text, error)) {
        return false;
    }
    writer->methods_with_caches += list->text.size > name_end;
    line.key_end = line.end = list->text.size;
    if (is_in_boot_order(writer->form)) {
        line.key = name;
        line.key_end = name_end;
    }
    return vec_push(list, line) || error_no_memory(error);
}

static bool add_items(struct writer *writer, const struct dex *dex, struct items *items,
                      const char *package, struct error *error)
{
    struct named_items source = {writer->code, dex, items};
    const struct facts *classes = &items->facts[FACTS_CLASSES];
    bool ok = !writer->inline_caches || receivers_unite(items, NULL, dex, writer->code, error);

    for (size_t i = 0; ok && i < classes->count; i++) {
        uint32_t type = fact_type(classes->at[i]);
        const char *descriptor = named_type(&source, type);
        /* Like a receiver, a class that the dex file does not even mention may be an app's. */
        if (descriptor && writer->caches.only_defined && type_is_named(type) &&
            !dex_set_defines(writer->code, descriptor)) {
            continue;
        }
        ok = !descriptor || add_class(writer, descriptor, package, error);
    }
    writer->caches.next = 0;
    for (size_t i = 0; ok && i < items->methods.count; i++) {
        struct method method = items->methods.at[i];
        if (method.index < dex->id.method_ids && has_line(writer->form, method)) {
            ok = add_method(writer, &source, method, package, error);
        }
    }
    return ok;
}

static bool add_group(struct writer *writer, size_t group, struct error *error)
{
    const char *key = writer->profile->groups.at[group].key;
    const char *package = writer->form == TEXT_ANNOTATED ? key_package(key) : NULL;

    package = package && *package ? package : NULL;
    if (package && !annotation_check(package, error)) {
        return error_wrap(error, "group %s", key);
    }
    return profile_load(writer->profile, group, &writer->loaded, error) &&
           add_items(writer, &writer->dex_of.at[group]->dex, &writer->loaded, package, error);
}

static size_t size_of(const struct items *items)
{
    return items->methods.count + items->facts[FACTS_CLASSES].count +
           items->facts[FACTS_CALLS].count;
}

static bool add_united(struct writer *writer, const struct named_dex *dex, struct error *error)
{
    struct items *united = &writer->united;
    size_t distinct = 0;
    bool ok = true;

    items_clear(united);
    for (size_t i = 0; ok && i < writer->dex_of.count; i++) {
        if (writer->dex_of.at[i] != dex) {
            continue;
        }
        ok = profile_load(writer->profile, i, &writer->loaded, error) &&
             items_append(united, &writer->loaded, error);
        /* Dropping repeats at each doubling bounds both memory and time. */
        if (ok && size_of(united) > 2 * distinct) {
            ok = items_normalize(united, error);
            distinct = size_of(united);
        }
    }
    return ok && items_normalize(united, error) &&
           add_items(writer, &dex->dex, united, NULL, error);
}

static bool match_groups(struct writer *writer, size_t *unnamed_groups, struct error *error)
{
    for (size_t i = 0; i < writer->profile->groups.count; i++) {
        const struct named_dex *dex = dex_set_find(writer->code, writer->profile->groups.at[i].dex);
        if (!vec_push(&writer->dex_of, dex)) {
            return error_no_memory(error);
        }
        if (!dex && !profile_load(writer->profile, i, &writer->loaded, error)) {
            return false;
        }
        *unnamed_groups += !dex && !items_are_empty(&writer->loaded);
    }
    return true;
}

static bool add_all(struct writer *writer, struct error *error)
{
    bool ok = true;

    if (writer->form == TEXT_BASELINE || writer->form == TEXT_STARTUP ||
        writer->form == TEXT_BOOT_ORDER) {
        for (size_t i = 0; ok && i < writer->code->count; i++) {
            ok = add_united(writer, &writer->code->at[i], error);
        }
    } else {
        for (size_t i = 0; ok && i < writer->dex_of.count; i++) {
            ok = !writer->dex_of.at[i] || add_group(writer, i, error);
        }
    }
    return ok;
}

bool text_write(const struct profile *profile, const struct dex_set *code, enum text_form form,
                bool inline_caches, struct buffer *out, struct text_summary *summary,
                struct error *error)
{
    struct writer writer = {
        .profile = profile, .code = code, .form = form, .inline_caches = inline_caches};

    /* The platform's files are public, and the classes of people's apps must not be named there. */
    writer.caches.only_defined = is_in_boot_order(form);
    *summary = (struct text_summary){0};
    bool ok = match_groups(&writer, &summary->unnamed_groups, error) && add_all(&writer, error) &&
              line_list_sort(&writer.classes, error) && line_list_sort(&writer.methods, error);
    if (ok) {
        line_lists_write(&writer.classes, &writer.methods, !is_in_boot_order(form), out);
        summary->classes = writer.classes.count;
        summary->methods = writer.methods.count;
        summary->methods_with_caches = writer.methods_with_caches;
    }
    writer_fini(&writer);
    return ok && buffer_check(out, error);
}
