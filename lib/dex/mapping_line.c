#include "dex/mapping_line.h"

#include "base/lines.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "dex/dex_names.h"

#define ARROW "->"
#define malformed(error, ...) error_set((error), ERROR_BAD_FILE, __VA_ARGS__)

static struct span between(const uint8_t *start, const uint8_t *end)
{
    return line_trim((struct span){start, (size_t)(end - start)});
}

static const uint8_t *end_of(struct span text)
{
    return text.data + text.size;
}

/* The size of the digits and colons that `text` starts with. */
static size_t range_size(struct span text)
{
    size_t size = 0;

    while (size < text.size && (text.data[size] == ':' || text.data[size] - (unsigned)'0' < 10)) {
        size++;
    }
    return size;
}

/* Takes all that precedes the arrow. */
static bool parse_member(struct span text, struct mapping_line *line, struct error *error)
{
    line->range = (struct span){text.data, range_size(text)};
    text = between(end_of(line->range), end_of(text));

    const uint8_t *open = memchr(text.data, '(', text.size);
    struct span head = between(text.data, open ? open : end_of(text));
    const uint8_t *space = memchr(head.data, ' ', head.size);
    if (!space) {
        return malformed(error, "a member needs a type and a name, and a class a \":\" at the end");
    }
    line->result = between(head.data, space);
    line->name = between(space, end_of(head));
    if (!open) {
        line->kind = MAPPING_FIELD;
        return true;
    }
    const uint8_t *close = memchr(open, ')', (size_t)(end_of(text) - open));
    if (!close) {
        return malformed(error, "the method's parameters lack their \")\"");
    }
    line->kind = MAPPING_METHOD;
    line->parameters = between(open + 1, close);
    line->source_range = between(close + 1, end_of(text));
    if (range_size(line->source_range) != line->source_range.size) {
        return malformed(error, "only line numbers may follow the method's parameters");
    }
    const uint8_t *dot = memrchr(line->name.data, '.', line->name.size);
    if (dot) {
        line->owner = between(line->name.data, dot);
        line->name = between(dot + 1, end_of(line->name));
    }
    return true;
}

bool mapping_line_parse(struct span text, struct mapping_line *line, struct error *error)
{
    *line = (struct mapping_line){.kind = MAPPING_BLANK};
    text = line_trim(text);
    if (text.size == 0) {
        return true;
    }
    if (memchr(text.data, '\0', text.size)) {
        return malformed(error, "this is binary data or UTF-16; give mapping.txt as UTF-8 text");
    }
    if (text.data[0] == '#') {
        line->kind = MAPPING_COMMENT;
        line->name = between(text.data + 1, end_of(text));
        return true;
    }
    const uint8_t *arrow = memmem(text.data, text.size, ARROW, strlen(ARROW));
    if (!arrow) {
        return malformed(error, "\"" ARROW "\" is missing; a mapping.txt has lines such as "
                                "\"com.example.Cart -> a.b:\"");
    }
    line->raw_name = line_without_comment(between(arrow + strlen(ARROW), end_of(text)));
    if (line->raw_name.size == 0) {
        return malformed(error, "no name follows \"" ARROW "\"");
    }
    if (!span_has_suffix(line->raw_name, ":")) {
        return parse_member(between(text.data, arrow), line, error);
    }
    line->kind = MAPPING_CLASS;
    line->name = between(text.data, arrow);
    line->raw_name = between(line->raw_name.data, end_of(line->raw_name) - 1);
    return true;
}

static bool is_utf8(const char *text)
{
    while (*text) {
        size_t size = (uint8_t)*text < 0x80 ? 1 : utf8_printable_size(text);
        if (size == 0) {
            return false;
        }
        text += size;
    }
    return true;
}

/* A class's name and a method's are bound by the same rules. Its descriptor adds two bytes. */
static bool spell(struct span name, struct dex_spelling *spelling, struct error *error)
{
    if (name.size == 0) {
        return malformed(error, "a name is empty");
    }
    if (!dex_spell_into(name, spelling->text, DEX_MAX_NAME_BYTES - strlen("L;"))) {
        return error_set(error, ERROR_TOO_LARGE, "a name passes the limit of %d bytes",
                         DEX_MAX_NAME_BYTES);
    }
    char plain[DEX_MAX_NAME_BYTES + 1];
    memcpy(plain, name.data, name.size);
    plain[name.size] = '\0';
    if (!is_utf8(plain)) {
        return malformed(error, "a name is not UTF-8; save the file as UTF-8");
    }
    if (!dex_is_method_name(span_of_text(spelling->text))) {
        return malformed(error, "a name has a bracket, a semicolon or a control character");
    }
    return true;
}

static bool append_class(struct span java_name, struct buffer *out, struct error *error)
{
    struct dex_spelling spelling;

    if (!spell(java_name, &spelling, error)) {
        return false;
    }
    for (char *dot = spelling.text; (dot = strchr(dot, '.'));) {
        *dot = '/';
    }
    buffer_u8(out, 'L');
    buffer_text(out, spelling.text);
    buffer_u8(out, ';');
    return true;
}

static bool append_type(struct span java_name, struct buffer *out, struct error *error)
{
    static const struct {
        const char *name;
        uint8_t letter;
    } primitives[] = {
        {"void", 'V'}, {"boolean", 'Z'}, {"byte", 'B'},  {"short", 'S'},  {"char", 'C'},
        {"int", 'I'},  {"long", 'J'},    {"float", 'F'}, {"double", 'D'},
    };

    for (; span_has_suffix(java_name, "[]"); java_name.size -= strlen("[]")) {
        buffer_u8(out, '[');
    }
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (span_equal(java_name, span_of_text(primitives[i].name))) {
            buffer_u8(out, primitives[i].letter);
            return true;
        }
    }
    return append_class(java_name, out, error);
}

bool mapping_spell_class(struct span java_name, struct buffer *out, struct error *error)
{
    bool ok = append_class(java_name, out, error);

    buffer_u8(out, '\0');
    return ok;
}

bool mapping_spell_name(struct span method_name, struct buffer *out, struct error *error)
{
    struct dex_spelling spelling;

    if (!spell(method_name, &spelling, error)) {
        return false;
    }
    buffer_append(out, spelling.text, strlen(spelling.text) + 1);
    return true;
}

bool mapping_spell_signature(const struct mapping_line *method, struct buffer *out,
                             struct error *error)
{
    const uint8_t *end = end_of(method->parameters);

    buffer_u8(out, '(');
    for (const uint8_t *at = method->parameters.data; at < end;) {
        const uint8_t *comma = memchr(at, ',', (size_t)(end - at));
        if (!append_type(between(at, comma ? comma : end), out, error)) {
            return false;
        }
        at = comma ? comma + 1 : end;
    }
    buffer_u8(out, ')');
    bool ok = append_type(method->result, out, error);
    buffer_u8(out, '\0');
    return ok;
}
