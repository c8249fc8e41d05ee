#include "mono/key.h"

#include "base/utf8.h"
#include "mono/mono.h"

/* The bytes that were read since `start`. */
static struct span since(const uint8_t *start, const struct cursor *in)
{
    return (struct span){start, (size_t)(in->at - start)};
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by the depth */
static struct span take_arguments(struct cursor *in, int depth)
{
    const uint8_t *start = in->at;
    uint64_t head = cursor_varint(in);

    if (head > 1 && depth >= MONO_MAX_DEPTH) {
        cursor_fail(in);
    }
    for (uint64_t i = 1; i < head && !in->overrun; i++) {
        cursor_string(in);
        cursor_string(in);
        take_arguments(in, depth + 1);
    }
    return since(start, in);
}

static struct span take_type(struct cursor *in, struct mono_type *type)
{
    const uint8_t *start = in->at;

    type->module = cursor_string(in);
    type->name = cursor_string(in);
    type->arguments = take_arguments(in, 0);
    return since(start, in);
}

bool mono_type_parse(struct span key, struct mono_type *type)
{
    struct cursor in = cursor_over(key);

    take_type(&in, type);
    return !in.overrun && cursor_left(&in) == 0;
}

bool mono_method_parse(struct span key, struct mono_method *method)
{
    struct cursor in = cursor_over(key);
    struct mono_type type;

    method->type = take_type(&in, &type);
    method->name = cursor_string(&in);
    method->signature = cursor_string(&in);
    method->parameters = (uint32_t)cursor_varint(&in);
    method->arguments = take_arguments(&in, 0);
    return !in.overrun && cursor_left(&in) == 0;
}

struct mono_arguments mono_arguments_open(struct span arguments)
{
    struct mono_arguments list = {cursor_over(arguments), false};

    list.present = cursor_varint(&list.rest) > 0;
    return list;
}

bool mono_arguments_next(struct mono_arguments *arguments, struct span *type)
{
    struct mono_type parts;

    *type = take_type(&arguments->rest, &parts);
    return !arguments->rest.overrun;
}

const char *mono_module_of(struct span key)
{
    struct cursor in = cursor_over(key);
    return cursor_string(&in);
}

/* NOLINTNEXTLINE(misc-no-recursion): a key that parses has a bounded depth */
static void append_arguments(struct span arguments, struct buffer *out)
{
    struct mono_arguments list = mono_arguments_open(arguments);
    const char *separator = "";

    buffer_text(out, list.present ? "<" : "");
    for (struct span type; mono_arguments_next(&list, &type); separator = ", ") {
        buffer_text(out, separator);
        mono_append_type(type, out);
    }
    buffer_text(out, list.present ? ">" : "");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void mono_append_type(struct span key, struct buffer *out)
{
    struct mono_type type;

    if (mono_type_parse(key, &type)) {
        /* A name without a namespace starts with a dot, and gets its module in front. */
        buffer_text(out, type.name[0] == '.' ? type.module : "");
        buffer_text(out, type.name);
        append_arguments(type.arguments, out);
    }
}

static void append_name(const struct mono_method *method, struct buffer *out)
{
    mono_append_type(method->type, out);
    buffer_u8(out, ':');
    buffer_text(out, method->name);
}

void mono_append_method(struct span key, struct buffer *out)
{
    struct mono_method method;

    mono_method_parse(key, &method);
    /* aprofutil puts the name before every "(", even a function pointer's. */
    for (const char *at = method.signature; *at; at++) {
        if (*at == '(') {
            buffer_u8(out, ' ');
            append_name(&method, out);
            buffer_u8(out, ' ');
        }
        buffer_u8(out, (uint8_t)*at);
    }
}

/* Where the parameters start: at the last outer "(", since a function pointer has its own. */
static size_t find_parameters(const char *signature)
{
    size_t at = strlen(signature);

    for (int depth = 0; at > 0;) {
        at--;
        depth += (signature[at] == ')') - (signature[at] == '(');
        if (depth == 0 && signature[at] == '(') {
            break;
        }
    }
    return at;
}

static void append_member(const struct mono_method *method, struct buffer *out)
{
    append_name(method, out);
    append_arguments(method->arguments, out);
    buffer_printf(out, " %s", method->signature + find_parameters(method->signature));
}

static void move_printable(struct buffer *raw, struct buffer *out)
{
    const char *text = buffer_string(raw);

    utf8_append_printable(out, text ? text : "");
    out->failed |= !text;
    buffer_fini(raw);
}

void mono_append_member(struct span key, struct buffer *out)
{
    struct mono_method method;
    struct buffer raw = {0};

    mono_method_parse(key, &method);
    append_member(&method, &raw);
    move_printable(&raw, out);
}

void mono_append_line(struct span key, struct buffer *out)
{
    struct mono_method method;
    struct buffer raw = {0};

    mono_method_parse(key, &method);
    buffer_printf(&raw, "[%s] %.*s ", mono_module_of(key), (int)find_parameters(method.signature),
                  method.signature);
    append_member(&method, &raw);
    move_printable(&raw, out);
}

void mono_append_listing(const struct spans *methods, struct buffer *out)
{
    for (size_t i = 0; i < methods->count; i++) {
        mono_append_line(methods->at[i], out);
        buffer_u8(out, '\n');
    }
}
