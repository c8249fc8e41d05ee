#include "text/denylist.h"

#include "base/lines.h"
#include "dex/descriptor.h"

static void append_replacing(struct buffer *out, const char *text, size_t size, char from, char to)
{
    uint8_t *room = buffer_reserve(out, size);
    if (room) {
        for (size_t i = 0; i < size; i++) {
            room[i] = (uint8_t)(text[i] == from ? to : text[i]);
        }
        out->size += size;
    }
}

static bool is_class_descriptor(const char *text, size_t size)
{
    return size > 2 && text[0] == 'L' && text[size - 1] == ';';
}

void append_dotted_name(struct buffer *out, const char *descriptor)
{
    size_t size = strlen(descriptor);
    size_t frame = is_class_descriptor(descriptor, size);
    append_replacing(out, descriptor + frame, size - 2 * frame, '/', '.');
}

/* Takes dots or slashes, with or without "L" and ";": each spelling can mean only one class. */
static void append_descriptor(struct buffer *out, const char *name)
{
    size_t size = strlen(name);
    bool framed = name[0] == '[' || is_class_descriptor(name, size);
    buffer_text(out, framed ? "" : "L");
    append_replacing(out, name, size, '.', '/');
    buffer_text(out, framed ? "" : ";");
}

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
    const char *name = line_copy(arena, line_without_comment(line));
    if (!name) {
        return error_no_memory(error);
    }
    scratch->size = 0;
    append_descriptor(scratch, name);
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
