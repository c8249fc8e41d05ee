/*
 * Each group's items are named from its dex file and appended to a list of class lines or of method
 * lines. The two lists are then sorted, and written one after the other or merged. A group without
 * its dex file is counted and left out.
 */
#include "text/text_write.h"

#include "base/intern_table.h"
#include "base/key_sort.h"
#include "dex/descriptor.h"
#include "text/rule.h"

enum {
    LINES_AHEAD = 12
};

/* Offsets into the list's text. The line sorts by the bytes from `key` up to `key_end`. */
struct listed_line {
    size_t start;
    size_t key;
    size_t key_end;
    size_t end;
};

struct line_list {
    VEC_FIELDS(struct listed_line);
    struct buffer text;     /* the caller appends a line here, then pushes its offsets */
    struct sort_keys order; /* once it is sorted: the lines to write */
};

static void line_list_fini(struct line_list *list)
{
    vec_free(list);
    buffer_fini(&list->text);
    vec_free(&list->order);
}

/* Sorts by key, and keeps the first line of each. */
static bool line_list_sort(struct line_list *list, struct error *error)
{
    struct sort_keys *order = &list->order;
    size_t kept = 0;

    if (!buffer_check(&list->text, error)) {
        return false;
    }
    bool ok = vec_reserve(order, list->count);
    for (size_t i = 0; ok && i < list->count; i++) {
        const struct listed_line *line = &list->at[i];
        ok = sort_keys_add(order,
                           (struct span){list->text.data + line->key, line->key_end - line->key});
    }
    if (!ok || !sort_keys_sort(order)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < order->count; i++) {
        if (!order->at[i].is_repeat) {
            order->at[kept++] = order->at[i];
        }
    }
    order->count = kept;
    return true;
}

static void write_line(const struct line_list *list, size_t place, struct buffer *out)
{
    const struct listed_line *line = &list->at[list->order.at[place].number];

    /* In sorted order, the lines lie all over a text that may be larger than the cache. */
    if (place + LINES_AHEAD < list->order.count) {
        const struct sort_key *later = &list->order.at[place + LINES_AHEAD];
        __builtin_prefetch(&list->at[later->number]);
        __builtin_prefetch(later->bytes.data);
        __builtin_prefetch(later->bytes.data + later->bytes.size / 2);
        __builtin_prefetch(later->bytes.data + later->bytes.size);
    }
    buffer_append(out, list->text.data + line->start, line->end - line->start);
    buffer_u8(out, '\n');
}

/* Appends the lines of two sorted lists, merged if `mixed`, else one list after the other. */
static void line_lists_write(const struct line_list *a, const struct line_list *b, bool mixed,
                             struct buffer *out)
{
    size_t j = 0;

    buffer_reserve(out, a->text.size + a->count + b->text.size + b->count);
    for (size_t i = 0; i < a->order.count; i++) {
        while (mixed && j < b->order.count &&
               spans_compare(&b->order.at[j].bytes, &a->order.at[i].bytes) < 0) {
            write_line(b, j++, out);
        }
        write_line(a, i, out);
    }
    while (j < b->order.count) {
        write_line(b, j++, out);
    }
}

/* The receivers of the method whose line is being written. */
struct text_caches {
    VEC_FIELDS(struct seen_type);
    bool only_defined; /* a receiver that the code does not define counts as missing */
    size_t next;       /* the first call fact not yet passed; zero it for new items */
};

/* In the order of writing. A mark comes first, since it stands for the whole list. */
enum seen_rank {
    RANK_MISSING_TYPES,
    RANK_MEGAMORPHIC,
    RANK_TYPE
};

struct seen_type {
    const char *declared;
    enum seen_rank rank;
    const char *text;
};

const char *named_type(const struct named_items *source, uint32_t type)
{
    if (type_is_named(type)) {
        return dex_set_descriptor(source->code, source->dex,
                                  source->items->names.at[type - TYPE_NAMED]);
    }
    return source->dex && type < source->dex->id.type_ids ? dex_type(source->dex, type) : NULL;
}

static int compare_seen(const void *left, const void *right)
{
    const struct seen_type *a = left;
    const struct seen_type *b = right;
    int order = a->declared == b->declared ? 0 : strcmp(a->declared, b->declared);
    if (order == 0) {
        order = COMPARE(a->rank, b->rank);
    }
    return order ? order : strcmp(a->text, b->text);
}

/* Returns false if memory runs out. */
static bool collect_site(struct text_caches *caches, const struct named_items *source,
                         const struct call_site *site)
{
    uint32_t target = dex_call_target(source->dex, site->method, site->pc);
    if (target == DEX_NO_INDEX) {
        return true;
    }
    const char *declared = dex_type(source->dex, dex_method_class(source->dex, target));
    struct seen_type missing = {declared, RANK_MISSING_TYPES, MISSING_TYPES_MARK};
    struct seen_type megamorphic = {declared, RANK_MEGAMORPHIC, MEGAMORPHIC_MARK};

    if (site->state != CALL_TYPES) {
        return vec_push(caches, site->state == CALL_MEGAMORPHIC ? megamorphic : missing);
    }
    for (size_t i = 0; i < site->count; i++) {
        struct seen_type seen = {declared, RANK_TYPE, named_type(source, site->types[i])};
        bool has_name =
            seen.text && (!caches->only_defined || dex_set_defines(source->code, seen.text));
        if (!vec_push(caches, has_name ? seen : missing)) {
            return false;
        }
    }
    return true;
}

static void append_sorted(const struct text_caches *caches, struct buffer *out)
{
    const struct seen_type *first = NULL; /* of the current declared type */

    for (size_t i = 0; i < caches->count; i++) {
        const struct seen_type *seen = &caches->at[i];
        if (!first || strcmp(first->declared, seen->declared) != 0) {
            buffer_text(out, first ? "]" : "+]");
            buffer_text(out, seen->declared);
            buffer_text(out, seen->text);
            first = seen;
        } else if (first->rank == RANK_TYPE && compare_seen(seen - 1, seen) != 0) {
            buffer_u8(out, ',');
            buffer_text(out, seen->text);
        }
    }
}

/* Appends "+]Ldeclared;Lseen;…", or nothing. Takes the methods in the order of their indexes. */
static bool text_caches_append(struct text_caches *caches, const struct named_items *source,
                               uint32_t method, struct buffer *out, struct error *error)
{
    const struct facts *calls = &source->items->facts[FACTS_CALLS];

    caches->count = 0;
    while (caches->next < calls->count && fact_method(calls->at[caches->next]) <= method) {
        struct call_site site;
        caches->next = items_call_site(source->items, caches->next, &site);
        if (site.method == method && !collect_site(caches, source, &site)) {
            return error_no_memory(error);
        }
    }
    vec_sort(caches, compare_seen);
    append_sorted(caches, out);
    return true;
}

struct text_writer {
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

static void writer_fini(struct text_writer *writer)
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

static bool add_class(struct text_writer *writer, const char *descriptor, const char *package,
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
    if (!vec_push(list, line)) {
        return error_no_memory(error);
    }
    return true;
}

static bool is_in_boot_order(enum text_form form)
{
    return form == TEXT_BOOT_IMAGE || form == TEXT_BOOT_ORDER;
}

static bool has_line(enum text_form form, struct method method)
{
    switch (form) {
    case TEXT_BOOT_IMAGE:
        return true;
    case TEXT_PRELOADED:
        return false;
    case TEXT_STARTUP:
        return method.flags & METHOD_STARTUP;
    default:
        return method.flags & METHOD_LETTERS;
    }
}

static bool add_method(struct text_writer *writer, const struct named_items *source,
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
    if (!vec_push(list, line)) {
        return error_no_memory(error);
    }
    return true;
}

static bool add_items(struct text_writer *writer, const struct dex *dex, struct items *items,
                      const char *package, struct error *error)
{
    struct named_items source = {writer->code, dex, items};
    const struct facts *classes = &items->facts[FACTS_CLASSES];

    if (writer->inline_caches && !receivers_unite(items, NULL, dex, writer->code, error)) {
        return false;
    }
    for (size_t i = 0; i < classes->count; i++) {
        uint32_t type = fact_type(classes->at[i]);
        const char *descriptor = named_type(&source, type);
        /* Like a receiver, a class that the dex file does not even mention may be an app's. */
        bool must_be_defined = writer->caches.only_defined && type_is_named(type);
        if (!descriptor || (must_be_defined && !dex_set_defines(writer->code, descriptor))) {
            continue;
        }
        if (!add_class(writer, descriptor, package, error)) {
            return false;
        }
    }
    writer->caches.next = 0;
    for (size_t i = 0; i < items->methods.count; i++) {
        struct method method = items->methods.at[i];
        bool wanted = method.index < dex->id.method_ids && has_line(writer->form, method);
        if (wanted && !add_method(writer, &source, method, package, error)) {
            return false;
        }
    }
    return true;
}

static bool add_group(struct text_writer *writer, size_t group, struct error *error)
{
    const char *key = writer->profile->groups.at[group].key;
    const char *package = writer->form == TEXT_ANNOTATED ? key_package(key) : NULL;

    package = package && *package ? package : NULL;
    if (package && !annotation_check(package, error)) {
        return error_wrap(error, "group %s", key);
    }
    if (!profile_load(writer->profile, group, &writer->loaded, error)) {
        return false;
    }
    return add_items(writer, &writer->dex_of.at[group]->dex, &writer->loaded, package, error);
}

static bool add_united(struct text_writer *writer, const struct named_dex *dex, struct error *error)
{
    struct items *united = &writer->united;
    size_t distinct = 0;

    items_clear(united);
    for (size_t i = 0; i < writer->dex_of.count; i++) {
        if (writer->dex_of.at[i] != dex) {
            continue;
        }
        if (!profile_load(writer->profile, i, &writer->loaded, error)) {
            return false;
        }
        if (!items_accumulate(united, &writer->loaded, &distinct, error)) {
            return false;
        }
    }
    if (!items_normalize(united, error)) {
        return false;
    }
    return add_items(writer, &dex->dex, united, NULL, error);
}

static bool match_groups(struct text_writer *writer, size_t *unnamed_groups, struct error *error)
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

static bool add_all(struct text_writer *writer, struct error *error)
{
    bool unites_groups = writer->form == TEXT_BASELINE || writer->form == TEXT_STARTUP ||
                         writer->form == TEXT_BOOT_ORDER;

    if (unites_groups) {
        for (size_t i = 0; i < writer->code->count; i++) {
            if (!add_united(writer, &writer->code->at[i], error)) {
                return false;
            }
        }
        return true;
    }
    for (size_t i = 0; i < writer->dex_of.count; i++) {
        if (writer->dex_of.at[i] && !add_group(writer, i, error)) {
            return false;
        }
    }
    return true;
}

static bool write_lines(struct text_writer *writer, struct buffer *out,
                        struct text_summary *summary, struct error *error)
{
    if (!match_groups(writer, &summary->unnamed_groups, error)) {
        return false;
    }
    if (!add_all(writer, error)) {
        return false;
    }
    if (!line_list_sort(&writer->classes, error)) {
        return false;
    }
    if (!line_list_sort(&writer->methods, error)) {
        return false;
    }
    line_lists_write(&writer->classes, &writer->methods, !is_in_boot_order(writer->form), out);
    summary->classes = writer->classes.order.count;
    summary->methods = writer->methods.order.count;
    summary->methods_with_caches = writer->methods_with_caches;
    return buffer_check(out, error);
}

bool text_write(const struct profile *profile, const struct dex_set *code, enum text_form form,
                bool inline_caches, struct buffer *out, struct text_summary *summary,
                struct error *error)
{
    struct text_writer writer = {
        .profile = profile, .code = code, .form = form, .inline_caches = inline_caches};

    /* The platform's files are public, and the classes of people's apps must not be named there. */
    writer.caches.only_defined = is_in_boot_order(form);
    *summary = (struct text_summary){0};
    bool ok = write_lines(&writer, out, summary, error);
    writer_fini(&writer);
    return ok;
}
