#include "kinds/art/select/marks.h"

#include <math.h>

#include "base/budget.h"
#include "dex/descriptor.h"
#include "text/denylist.h"
#include "text/text_write.h"

enum {
    MAX_EXPANDED_ITEMS = 40 << 20
};

double covered_percent(struct covered covered)
{
    double share = (double)covered.part / (double)MAX(covered.whole, 1);
    return share_percent(llround(share * (double)SHARE_WHOLE));
}

bool marks_init(struct marks *marks, const struct dex_totals *totals,
                const struct named_lines *lines, const bool *in_scope, struct error *error)
{
    *marks = (struct marks){.totals = totals, .lines = lines, .in_scope = in_scope};
    return vec_zeroed(&marks->kinds, lines->count) ? true : error_no_memory(error);
}

void marks_fini(struct marks *marks)
{
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        intern_table_fini(&marks->unlisted[kind]);
    }
    vec_free(&marks->kinds);
    buffer_fini(&marks->name);
}

static void mark_line(struct marks *marks, const struct named_line *line, enum item_kind kind)
{
    if (marks_have(marks, line, kind)) {
        return;
    }
    marks->kinds.at[line - marks->lines->at] |= 1U << kind;
    marks->items[kind]++;
    marks->code_bytes += line_code_bytes(marks->totals, line);
}

/* Counts the line by the dex file that has its name, which is NULL if none has. */
static void count_home(struct marks *marks, const struct named_dex *dex)
{
    if (!dex) {
        marks->unknown_lines++;
    } else if (!marks->in_scope[dex - marks->totals->code->at]) {
        marks->other_jar_lines++;
    }
}

static void look_up_class(struct marks *marks, const char *descriptor)
{
    const char *element = descriptor + strspn(descriptor, "[");
    uint32_t type;

    /* Every build has the primitives and their arrays. */
    if (element[0] == 'L') {
        count_home(marks, dex_set_find_class(marks->totals->code, element, &type));
    }
}

static bool look_up_method(struct marks *marks, const char *name, struct error *error)
{
    const char *arrow = strstr(name, "->");
    uint32_t method;

    marks->name.size = 0;
    buffer_append(&marks->name, name, (size_t)(arrow - name));
    const char *owner = buffer_string(&marks->name);
    if (!owner) {
        return error_no_memory(error);
    }
    const struct named_dex *dex =
        dex_set_find_method(marks->totals->code, owner, arrow + strlen("->"), &method);
    count_home(marks, dex);
    if (dex) {
        marks->code_bytes += (int64_t)dex_method_code(&dex->dex, method).size;
    }
    return true;
}

bool marks_add_name(struct marks *marks, const char *name, enum item_kind kind, struct error *error)
{
    const struct named_line *line = lines_find_next(marks->lines, name, &marks->place);
    struct intern_table *unlisted = &marks->unlisted[kind];
    size_t known = unlisted->words.count;
    size_t number;

    if (line) {
        mark_line(marks, line, kind);
        return true;
    }
    if (!intern_table_add(unlisted, span_of_text(name), &number, error)) {
        return false;
    }
    if (number < known) {
        return true;
    }
    marks->items[kind]++;
    /* The copy, since the name may be in the marks' own buffer. */
    name = intern_table_text(unlisted, number);
    if (kind == ITEM_METHOD) {
        return look_up_method(marks, name, error);
    }
    look_up_class(marks, name);
    return true;
}

/* Adds the name that is in the marks' buffer. */
static bool add_spelled(struct marks *marks, enum item_kind kind, struct error *error)
{
    const char *name = buffer_string(&marks->name);

    if (!name) {
        return error_no_memory(error);
    }
    return marks_add_name(marks, name, kind, error);
}

static bool add_items(struct marks *marks, const struct named_items *source, struct error *error)
{
    const struct items *items = source->items;

    for (size_t i = 0; i < items->methods.count; i++) {
        marks->name.size = 0;
        dex_append_method(source->dex, items->methods.at[i].index, &marks->name);
        if (!add_spelled(marks, ITEM_METHOD, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < items_of_kind(items, ITEM_CLASS); i++) {
        const char *descriptor = named_type(source, index_at(items, ITEM_CLASS, i));
        if (descriptor && !marks_add_name(marks, descriptor, ITEM_CLASS, error)) {
            return false;
        }
    }
    return true;
}

/* Adds what the rules name in the code, as an app's build would expand them. */
static bool expand_wildcards(struct marks *marks, struct rules *rules, struct error *error)
{
    const struct dex_set *code = marks->totals->code;
    struct profile named = {0};
    struct items items = {0};
    bool ok = rules_resolve(rules, code, profile_default_version(false), NULL, MAX_EXPANDED_ITEMS,
                            &named, error);

    for (size_t i = 0; ok && i < named.groups.count; i++) {
        struct named_items source = {code, &dex_set_find(code, named.groups.at[i].dex)->dex,
                                     &items};
        ok = profile_load(&named, i, &items, error);
        if (ok) {
            ok = add_items(marks, &source, error);
        }
    }
    for (size_t i = 0; ok && i < rules_count(rules); i++) {
        struct rule_line line = rules_line(rules, i);
        marks->unknown_lines += !line.type && !line.matched;
    }
    items_fini(&items);
    profile_fini(&named);
    return ok;
}

struct text_marker {
    struct marks *marks;
    bool has_wildcards;
};

static bool add_literal_line(void *context, struct rule_line line, struct error *error)
{
    struct text_marker *marker = context;
    struct marks *marks = marker->marks;

    if (!line.type) {
        marker->has_wildcards = true;
        return true;
    }
    marks->name.size = 0;
    buffer_text(&marks->name, line.type);
    if (*line.member) {
        buffer_text(&marks->name, "->");
        buffer_text(&marks->name, line.member);
    }
    return add_spelled(marks, *line.member ? ITEM_METHOD : ITEM_CLASS, error);
}

static bool add_wildcard_lines(struct marks *marks, struct span text, struct error *error)
{
    struct rules *rules;

    if (!rules_parse(text, &rules, error)) {
        return false;
    }
    bool ok = expand_wildcards(marks, rules, error);
    rules_free(rules);
    return ok;
}

static bool add_text_profile(struct marks *marks, struct span text, struct error *error)
{
    struct text_marker marker = {.marks = marks};

    if (!rules_each_line(text, add_literal_line, &marker, error)) {
        return false;
    }
    if (marker.has_wildcards && !add_wildcard_lines(marks, text, error)) {
        return false;
    }
    return budget_check(error);
}

static bool add_preloaded(struct marks *marks, const struct strings *dotted, struct error *error)
{
    for (size_t i = 0; i < dotted->count; i++) {
        marks->name.size = 0;
        append_class_descriptor(&marks->name, dotted->at[i]);
        if (!add_spelled(marks, ITEM_PRELOADED, error)) {
            return false;
        }
    }
    return true;
}

static bool add_class_list(struct marks *marks, struct span text, struct error *error)
{
    struct arena arena = {0};
    struct strings dotted = {0};
    bool ok = denylist_parse(text, &arena, &dotted, error);

    if (ok) {
        ok = add_preloaded(marks, &dotted, error);
    }
    vec_free(&dotted);
    arena_fini(&arena);
    return ok;
}

bool marks_add_text(struct marks *marks, struct span text, bool preloaded, struct error *error)
{
    return preloaded ? add_class_list(marks, text, error) : add_text_profile(marks, text, error);
}

void marks_add_selection(struct marks *marks, struct judge *judge, enum item_kind kind)
{
    for (size_t i = 0; i < marks->lines->count; i++) {
        const struct named_line *line = &marks->lines->at[i];
        if (line_is_for(line, kind) && finding_of_line(judge, line, kind).selected) {
            mark_line(marks, line, kind);
        }
    }
}

bool marks_have_name(const struct marks *marks, const char *name, enum item_kind kind)
{
    const struct named_line *line = lines_find(marks->lines, name);
    size_t number;

    if (line) {
        return marks_have(marks, line, kind);
    }
    return intern_table_find(&marks->unlisted[kind], span_of_text(name), &number);
}

struct covered marks_cover(const struct marks *marks, enum item_kind kind)
{
    struct covered covered = {0};

    for (size_t i = 0; i < marks->lines->count; i++) {
        const struct named_line *line = &marks->lines->at[i];
        int64_t votes = line_is_for(line, kind) ? line_votes(marks->totals, line) : 0;
        covered.whole += votes;
        covered.part += marks_have(marks, line, kind) ? votes : 0;
    }
    return covered;
}
