#include "kinds/art/questions/java.h"

#include "dex/dex_names.h"

static const char *finish(struct buffer *out)
{
    const char *text = buffer_string(out);
    return text ? text : "";
}

static void append_dotted(struct buffer *out, const char *text, size_t size)
{
    uint8_t *room = buffer_reserve(out, size);

    for (size_t i = 0; room && i < size; i++) {
        room[i] = (uint8_t)(text[i] == '/' ? '.' : text[i]);
        out->size++;
    }
}

/* Returns the descriptor's size: 0 if `text` starts with none. */
static size_t append_type(struct buffer *out, const char *text)
{
    static const char letters[] = "VZBSCIJFD";
    static const char *const words[] = {"void", "boolean", "byte",  "short", "char",
                                        "int",  "long",    "float", "double"};
    size_t size = dex_descriptor_size(text);
    size_t dimensions = strspn(text, "[");

    if (size == 0) {
        return 0;
    }
    if (text[dimensions] == 'L') {
        append_dotted(out, text + dimensions + 1, size - dimensions - 2);
    } else {
        buffer_text(out, words[strchr(letters, text[dimensions]) - letters]);
    }
    for (size_t i = 0; i < dimensions; i++) {
        buffer_text(out, "[]");
    }
    return size;
}

const char *java_class(const char *name, struct buffer *out)
{
    out->size = 0;
    append_type(out, name);
    return finish(out);
}

const char *java_name(const char *name, struct buffer *out)
{
    out->size = 0;
    const char *member = name + append_type(out, name);
    const char *parameters = strchr(member, '(');

    if (parameters && strncmp(member, "->", 2) == 0) {
        buffer_u8(out, '.');
        buffer_append(out, member + 2, (size_t)(++parameters - member - 2));
        for (const char *at = parameters; dex_descriptor_size(at) > 0;) {
            buffer_text(out, at > parameters ? ", " : "");
            at += append_type(out, at);
        }
        buffer_u8(out, ')');
    }
    return finish(out);
}

const char *java_package(const char *name, struct buffer *out)
{
    const char *start = name + strspn(name, "[");
    size_t size = strcspn(start, ";");
    size_t frame = start[0] == 'L' && start[size] == ';';

    while (size > frame && start[size - 1] != '/' && start[size - 1] != '.') {
        size--;
    }
    out->size = 0;
    if (size > frame) {
        append_dotted(out, start + frame, size - frame - 1);
    } else {
        buffer_text(out, "(default)");
    }
    return finish(out);
}

static const char *fold(const char *text, size_t size, struct buffer *out)
{
    out->size = 0;
    uint8_t *room = buffer_reserve(out, size);

    for (size_t i = 0; room && i < size; i++) {
        bool colons = text[i] == ':' && text[i + 1] == ':';
        bool dot = colons || text[i] == '/' || text[i] == '$' || text[i] == '#';
        room[out->size] = (uint8_t)(dot ? '.' : text[i]);
        out->size += text[i] != ' ';
        i += colons;
    }
    return finish(out);
}

const char *java_fold(const char *text, struct buffer *out)
{
    return fold(text, strlen(text), out);
}

const char *java_fold_typed(const char *text, struct buffer *out)
{
    size_t letters = strspn(text, "HSP");

    if (!strstr(text, "->")) {
        return java_fold(text, out);
    }
    text += text[letters] == 'L' || text[letters] == '[' ? letters : 0;
    return fold(text, strcspn(text, "+"), out);
}
