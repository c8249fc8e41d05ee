/* Compares Mono methods by their lines. Either side may be a profile, or the listing of one. */
#include "base/lines.h"
#include "kinds/mono/questions.h"
#include "mono/key.h"

static bool list_profile(const struct diff *diff, enum side side, struct buffer *listing,
                         struct error *error)
{
    struct mono_profile profile = {0};
    size_t max_bytes = diff->request->results[side] ? MONO_TRUSTED : diff->request->max_bytes;
    bool ok = mono_read(&profile, diff->files[side].content, max_bytes, error);

    if (ok) {
        spans_sort_unique(&profile.methods);
        mono_append_listing(&profile.methods, listing);
        ok = buffer_check(listing, error);
    }
    mono_profile_fini(&profile);
    return ok;
}

static bool read_listing(struct arena *arena, struct span text, struct strings *names,
                         struct error *error)
{
    struct lines lines;

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        if (line.data[0] != '[') {
            return error_set(error, ERROR_BAD_FILE,
                             "line %zu does not start with [ASSEMBLY], as a Mono method's does; "
                             "give a Mono profile, or the listing of a result",
                             lines.number);
        }
        const char *name = arena_copy(arena, line.data, line.size);
        if (!name || !vec_push(names, name)) {
            return error_no_memory(error);
        }
    }
    vec_sort(names, strings_compare);
    return true;
}

static bool read_lines(const struct diff *diff, enum side side, struct strings *names,
                       struct error *error)
{
    struct span text = diff->files[side].content;
    struct buffer listing = {0};
    bool ok = true;

    if (span_has_prefix(text, MONO_MAGIC)) {
        ok = list_profile(diff, side, &listing, error);
        text = buffer_span(&listing);
    }
    if (ok) {
        ok = read_listing(diff->question->arena, text, names, error);
    }
    buffer_fini(&listing);
    return ok ? true : diff_blame(diff, side, error);
}

/* In "[App] N.R<A, B> N.G`1<A, B>:Add (int)", the "N" after the last blank outside of < and >. */
static const char *copy_namespace(struct arena *arena, const char *line)
{
    const char *type = line;
    int depth = 0;

    for (const char *at = line; *at && *at != ':'; at++) {
        depth += (*at == '<') - (*at == '>');
        type = *at == ' ' && depth == 0 ? at + 1 : type;
    }
    const char *dot = memrchr(type, '.', strcspn(type, "</:"));
    return dot ? arena_copy(arena, type, (size_t)(dot - type)) : "(default)";
}

/* False if memory runs out. */
static bool add_change(struct diff *diff, const char *name, bool added)
{
    struct arena *arena = diff->question->arena;
    struct changed_line line = {arena_copy(arena, name + 1, strcspn(name + 1, "]")),
                                copy_namespace(arena, name), name, added ? NULL : name,
                                added ? name : NULL};

    diff->difference.methods.added += added;
    diff->difference.methods.removed += !added;
    return line.jar && line.java_package && vec_push(&diff->lines, line);
}

/* Repeats count: methods share a line if only a generic argument's assembly differs. */
static bool add_changes(struct diff *diff, struct strings old, struct strings new,
                        struct error *error)
{
    diff->difference.methods.before = (int64_t)old.count;
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = COMPARE(i == old.count, j == new.count);
        if (order == 0) {
            order = strcmp(old.at[i], new.at[j]);
        }
        if (order != 0 && !add_change(diff, order < 0 ? old.at[i] : new.at[j], order > 0)) {
            return error_no_memory(error);
        }
        i += order <= 0;
        j += order >= 0;
    }
    return true;
}

bool mono_claims_file(struct span file)
{
    struct lines lines;
    struct span line;
    struct error not_text;

    if (span_has_prefix(file, MONO_MAGIC)) {
        return true;
    }
    if (!lines_init(&lines, file, &not_text) || !lines_next(&lines, &line)) {
        return false;
    }
    /* ART's arrays start with a bracket too, but none closes it before a blank. */
    return line.data[0] == '[' && span_contains(line_without_comment(line), "] ");
}

bool mono_compare(struct diff *diff, struct error *error)
{
    struct strings names[SIDE_COUNT] = {0};
    bool ok = true;

    for (enum side side = 0; ok && side < SIDE_COUNT; side++) {
        ok = read_lines(diff, side, &names[side], error);
    }
    if (ok) {
        ok = add_changes(diff, names[SIDE_FROM], names[SIDE_TO], error);
    }
    vec_free(&names[SIDE_FROM]);
    vec_free(&names[SIDE_TO]);
    return ok;
}
