#include "text/denylist.h"

#include "base/lines.h"
#include "dex/descriptor.h"
#include "dex/dex_names.h"

static const char *advice_for(const char *name)
{
    if (strstr(name, "->") || strchr(name, '(')) {
        return "this list takes classes, not methods";
    }
    return strpbrk(name, "*?") ? "this list takes no wildcards, so name each class"
                               : "write one to a line, such as java.util.Map$Entry";
}

/* A name goes to a descriptor and back, which checks it and gives all spellings one form. */
static bool add_name(struct span line, struct buffer *scratch, struct arena *arena,
                     struct strings *names, struct error *error)
{
    const char *given = dex_spell_copy(arena, line_without_comment(line));
    if (!given) {
        return error_no_memory(error);
    }
    scratch->size = 0;
    append_class_descriptor(scratch, given);
    const char *descriptor =
        scratch->failed ? NULL : arena_copy(arena, scratch->data, scratch->size);
    if (!descriptor) {
        return error_no_memory(error);
    }
    if (!descriptor_is_valid(descriptor, scratch->size)) {
        return error_set(error, ERROR_BAD_FILE, "\"%.200s\" is not a class name; %s", given,
                         advice_for(given));
    }
    scratch->size = 0;
    append_dotted_name(scratch, descriptor);
    const char *name = scratch->failed ? NULL : arena_copy(arena, scratch->data, scratch->size);
    if (!name || !vec_push(names, name)) {
        return error_no_memory(error);
    }
    return true;
}

bool denylist_parse(struct span text, struct arena *arena, struct strings *names,
                    struct error *error)
{
    struct lines lines;
    struct buffer scratch = {0};

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        if (!add_name(line, &scratch, arena, names, error)) {
            buffer_fini(&scratch);
            return error_wrap(error, "line %zu", lines.number);
        }
    }
    buffer_fini(&scratch);
    strings_sort_unique(names);
    return true;
}
