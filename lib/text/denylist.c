#include "text/denylist.h"

#include "base/lines.h"
#include "dex/descriptor.h"
#include "dex/dex_names.h"

static const char *cure_for(const char *name)
{
    if (strstr(name, "->") || strchr(name, '(')) {
        return "this list takes classes, not methods";
    }
    return strpbrk(name, "*?") ? "this list takes no wildcards, so name each class"
                               : "write one to a line, such as java.util.Map$Entry";
}

static bool add_name(struct span line, struct buffer *scratch, struct arena *arena,
                     struct strings *names, struct error *error)
{
    const char *name = dex_spell_copy(arena, line_without_comment(line));
    if (!name) {
        return error_no_memory(error);
    }
    scratch->size = 0;
    append_class_descriptor(scratch, name);
    const char *descriptor = buffer_string(scratch);
    if (descriptor && !descriptor_is_valid(descriptor, scratch->size)) {
        return error_set(error, ERROR_BAD_FILE, "\"%.200s\" is not a class name; %s", name,
                         cure_for(name));
    }
    descriptor = descriptor ? arena_text(arena, descriptor) : NULL;
    if (!descriptor) {
        return error_no_memory(error);
    }
    scratch->size = 0;
    append_dotted_name(scratch, descriptor);
    name = scratch->failed ? NULL : arena_copy(arena, scratch->data, scratch->size);
    return (name && vec_push(names, name)) || error_no_memory(error);
}

bool denylist_parse(struct span text, struct arena *arena, struct strings *names,
                    struct error *error)
{
    struct lines lines;
    struct buffer scratch = {0};
    bool ok = lines_init(&lines, text, error);

    for (struct span line; ok && lines_next(&lines, &line);) {
        ok = add_name(line, &scratch, arena, names, error) ||
             error_wrap(error, "line %zu", lines.number);
    }
    buffer_fini(&scratch);
    strings_sort_unique(names);
    return ok;
}
