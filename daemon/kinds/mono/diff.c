/* Compares Mono methods by their lines. Either side may be a profile, or the listing of one. */
#include "base/lines.h"
#include "kinds/mono/questions.h"
#include "mono/key.h"

static bool list_profile(const struct diff *diff, struct span file, struct buffer *listing,
                         struct error *error)
{
    struct mono_profile profile = {0};
    size_t limit = file.data == diff->request->text.data ? diff->request->max_bytes : MONO_TRUSTED;
    bool ok = mono_read(&profile, file, limit, error);

    spans_sort_unique(&profile.methods);
    if (ok) {
        mono_append_listing(&profile.methods, listing);
    }
    mono_profile_fini(&profile);
    return ok && buffer_check(listing, error);
}

static bool read_lines(const struct diff *diff, struct span text, struct strings *names,
                       struct error *error)
{
    bool is_profile = span_starts_with(text, MONO_MAGIC, strlen(MONO_MAGIC));
    struct buffer listing = {0};
    struct lines lines;
    bool ok = (!is_profile || list_profile(diff, text, &listing, error)) &&
              lines_init(&lines, is_profile ? buffer_span(&listing) : text, error);

    for (struct span line; ok && lines_next(&lines, &line);) {
        const char *name = arena_copy(diff->question->arena, line.data, line.size);
        ok = (line.data[0] == '[' ||
              error_set(error, ERROR_BAD_FILE,
                        "line %zu does not start with [ASSEMBLY], as a Mono method's does; give a "
                        "Mono profile, or the listing of a result",
                        lines.number)) &&
             ((name && vec_push(names, name)) || error_no_memory(error));
    }
    vec_sort(names, strings_compare);
    buffer_fini(&listing);
    return ok;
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
bool mono_compare(struct diff *diff, const struct span texts[SIDE_COUNT], struct error *error)
{
    struct strings old = {0};
    struct strings new = {0};
    bool ok = read_lines(diff, texts[SIDE_FROM], &old, error) &&
              read_lines(diff, texts[SIDE_TO], &new, error);

    diff->difference.methods.before = (int64_t)old.count;
    for (size_t i = 0, j = 0; ok && (i < old.count || j < new.count);) {
        int order = i < old.count && j < new.count ? strcmp(old.at[i], new.at[j])
                                                   : COMPARE(i == old.count, j == new.count);
        ok = order == 0 || add_change(diff, order < 0 ? old.at[i] : new.at[j], order > 0) ||
             error_no_memory(error);
        i += order <= 0;
        j += order >= 0;
    }
    vec_free(&old);
    vec_free(&new);
    return ok;
}
