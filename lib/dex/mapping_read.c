/*
 * Most of a mapping.txt is line numbers and inlined calls, which profiles have no use for. What is
 * kept is one entry for each method.
 *
 * Whether a line is a method or a call inlined into one shows only at the next line, and notes may
 * come between. So each method line is held back until then. The methods of a class are collected,
 * and written out in order when the next class starts.
 */
#include "dex/mapping_read.h"

#include "base/buffer.h"
#include "base/intern_table.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "dex/descriptor.h"
#include "dex/dex_names.h"
#include "dex/mapping.h"

#define ARROW "->"
#define malformed(error, ...) error_set((error), ERROR_BAD_FILE, __VA_ARGS__)
#define REMOVED_CLASS "R8$$REMOVED$$CLASS"
#define NOTE_ID(name) "\"com.android.tools.r8." name "\""

enum {
    MAX_ID_BYTES = 128,
    MAX_METHODS_PER_CLASS = DEX_MAX_METHODS,
};

enum mapping_line_kind {
    MAPPING_BLANK,
    MAPPING_COMMENT,
    MAPPING_CLASS,  /* com.example.Cart -> a.b: */
    MAPPING_FIELD,  /* int count -> a */
    MAPPING_METHOD, /* 5:9:void other.Class.add(int,long):31:35 -> b */
};

/* One line, taken apart. The spans borrow from its text. */
struct mapping_line {
    enum mapping_line_kind kind;
    struct span name; /* "add", a class's source name, or what follows a comment's "#" */
    struct span raw_name;
    /* A method's. Each is empty if the line lacks it. */
    struct span range;        /* "5:9:" */
    struct span result;       /* "void" */
    struct span owner;        /* "other.Class" */
    struct span parameters;   /* "int,long" */
    struct span source_range; /* ":31:35" */
};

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

/* Parses a field or a method, from the text before the arrow. */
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

/* Each of these fails with ERROR_BAD_FILE or ERROR_TOO_LARGE, and leaves the line's number out. */
static bool parse_line(struct span text, struct mapping_line *line, struct error *error)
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
    append_class_descriptor(out, spelling.text);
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

/* These append a text and its NUL. The caller checks `out` for memory. */
static bool spell_class(struct span java_name, struct buffer *out, struct error *error)
{
    bool ok = append_class(java_name, out, error);

    buffer_u8(out, '\0');
    return ok;
}

static bool spell_name(struct span method_name, struct buffer *out, struct error *error)
{
    struct dex_spelling spelling;

    if (!spell(method_name, &spelling, error)) {
        return false;
    }
    buffer_append(out, spelling.text, strlen(spelling.text) + 1);
    return true;
}

static bool spell_signature(const struct mapping_line *method, struct buffer *out,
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

/* A method line that waits for the next, with what its notes said. */
struct held_line {
    size_t number; /* zero if none is held */
    struct buffer text;
    struct mapping_line parts; /* they point into `text` */
    uint8_t flags;
    struct buffer raw_signature;
};

struct method_entry {
    struct span names; /* the texts of struct mapped_method up to its raw signature */
    const char *raw_signature;
    uint8_t flags;
};

struct reducer {
    struct buffer *out;
    size_t line; /* that an error is about */
    struct held_line held;

    /* The header. */
    char id[MAX_ID_BYTES + 1];
    bool by_r8;
    bool notes_signatures;

    struct intern_table raw_classes;
    bool has_class;
    bool class_is_removed;
    struct buffer class_name; /* as the file spells it */
    VEC(struct method_entry) entries;
    struct arena entry_texts;
    struct buffer names;
};

static void reducer_fini(struct reducer *reducer)
{
    buffer_fini(&reducer->held.text);
    buffer_fini(&reducer->held.raw_signature);
    intern_table_fini(&reducer->raw_classes);
    buffer_fini(&reducer->class_name);
    vec_free(&reducer->entries);
    arena_fini(&reducer->entry_texts);
    buffer_fini(&reducer->names);
}

static bool check_size(const struct reducer *reducer, struct error *error)
{
    if (reducer->out->size + reducer->entry_texts.total > MAPPING_MAX_REDUCED_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "the names so far pass the limit of %d MiB",
                         MAPPING_MAX_REDUCED_BYTES >> 20);
    }
    return buffer_check(reducer->out, error);
}

static bool spell_names(struct reducer *reducer, const struct mapping_line *method,
                        struct error *error)
{
    struct buffer *names = &reducer->names;

    names->size = 0;
    if (!spell_name(method->raw_name, names, error)) {
        return false;
    }
    if (method->owner.size == 0 || span_equal(method->owner, buffer_span(&reducer->class_name))) {
        buffer_u8(names, '\0');
    } else if (!spell_class(method->owner, names, error)) {
        return false;
    }
    if (!spell_name(method->name, names, error)) {
        return false;
    }
    if (!spell_signature(method, names, error)) {
        return false;
    }
    return buffer_check(names, error);
}

/*
 * Merges `more` into `entry` if both are one method. Only one of a method's lines has its notes, so
 * `more` may lack the raw signature. Two different raw signatures are two methods.
 */
static bool merge_entries(struct method_entry *entry, const struct method_entry *more)
{
    if (!span_equal(entry->names, more->names)) {
        return false;
    }
    if (*more->raw_signature && strcmp(entry->raw_signature, more->raw_signature) != 0) {
        return false;
    }
    uint8_t doubtful = entry->flags & more->flags & MAPPED_DOUBTFUL;
    entry->flags = ((entry->flags | more->flags) & MAPPED_SYNTHESIZED) | doubtful;
    return true;
}

static bool add_entry(struct reducer *reducer, struct method_entry entry, struct error *error)
{
    if (reducer->entries.count > 0 && merge_entries(vec_last(&reducer->entries), &entry)) {
        return true;
    }
    if (reducer->entries.count == MAX_METHODS_PER_CLASS) {
        return error_set(error, ERROR_TOO_LARGE, "the class passes the limit of %d methods",
                         MAX_METHODS_PER_CLASS);
    }
    if (!arena_keep(&reducer->entry_texts, &entry.names, error)) {
        return false;
    }
    entry.raw_signature = arena_text(&reducer->entry_texts, entry.raw_signature);
    if (!entry.raw_signature || !vec_push(&reducer->entries, entry)) {
        return error_no_memory(error);
    }
    return check_size(reducer, error);
}

/* Takes the held line, if there is one, for a method of the class. */
static bool release_held(struct reducer *reducer, struct error *error)
{
    struct held_line *held = &reducer->held;
    size_t current = reducer->line;

    if (held->number == 0) {
        return true;
    }
    reducer->line = held->number; /* an error in its names is about that line */
    held->number = 0;
    if (!spell_names(reducer, &held->parts, error)) {
        return false;
    }
    reducer->line = current;
    struct method_entry entry = {buffer_span(&reducer->names), buffer_string(&held->raw_signature),
                                 held->flags};
    if (!entry.raw_signature) {
        return error_no_memory(error);
    }
    return add_entry(reducer, entry, error);
}

/* Of one method's entries, those with a raw signature come first, so the others merge into them. */
static int compare_entries(const void *left, const void *right)
{
    const struct method_entry *a = left;
    const struct method_entry *b = right;
    int order = spans_compare(&a->names, &b->names);

    return order ? order : strcmp(b->raw_signature, a->raw_signature);
}

static bool finish_class(struct reducer *reducer, struct error *error)
{
    struct buffer *out = reducer->out;
    size_t size_at = out->size;

    if (!release_held(reducer, error)) {
        return false;
    }
    if (!reducer->has_class || reducer->class_is_removed) {
        return true;
    }
    buffer_u32(out, 0); /* the size of the methods, which is filled in below */
    vec_sort(&reducer->entries, compare_entries);
    for (size_t i = 0; i < reducer->entries.count;) {
        struct method_entry entry = reducer->entries.at[i++];
        while (i < reducer->entries.count && merge_entries(&entry, &reducer->entries.at[i])) {
            i++;
        }
        buffer_u8(out, entry.flags);
        buffer_append(out, entry.names.data, entry.names.size);
        buffer_append(out, entry.raw_signature, strlen(entry.raw_signature) + 1);
    }
    reducer->entries.count = 0;
    arena_fini(&reducer->entry_texts);
    if (!check_size(reducer, error)) {
        return false;
    }
    uint32_t size = (uint32_t)(out->size - size_at - sizeof size);
    memcpy(out->data + size_at, &size, sizeof size);
    return true;
}

static void write_header(struct reducer *reducer)
{
    bool hides_signatures = reducer->by_r8 && !reducer->notes_signatures;

    buffer_append(reducer->out, MAPPING_MAGIC, sizeof MAPPING_MAGIC);
    buffer_u8(reducer->out, hides_signatures ? MAPPING_HIDES_SIGNATURES : 0);
    buffer_append(reducer->out, reducer->id, strlen(reducer->id) + 1);
}

/* Takes the raw descriptor that was written from `start` on. */
static bool check_class_is_new(struct reducer *reducer, size_t start, struct error *error)
{
    size_t count = reducer->raw_classes.words.count;
    size_t number;

    if (count == MAPPING_MAX_CLASSES) {
        return error_set(error, ERROR_TOO_LARGE, "the file passes the limit of %d classes",
                         MAPPING_MAX_CLASSES);
    }
    if (!check_size(reducer, error)) {
        return false;
    }
    struct span raw = {reducer->out->data + start, reducer->out->size - start};
    if (!intern_table_add(&reducer->raw_classes, raw, &number, error)) {
        return false;
    }
    if (number < count) {
        return error_set(error, ERROR_BAD_FILE,
                         "an earlier class also became %.200s; give the mapping of one build",
                         (const char *)raw.data);
    }
    return true;
}

static bool take_class(struct reducer *reducer, const struct mapping_line *line,
                       struct error *error)
{
    if (!finish_class(reducer, error)) {
        return false;
    }
    if (!reducer->has_class) {
        write_header(reducer);
    }
    reducer->has_class = true;
    /* R8 lists a class that it inlined away, only to name the source file of the inlined code. */
    reducer->class_is_removed = span_has_prefix(line->raw_name, REMOVED_CLASS);
    if (reducer->class_is_removed) {
        return true;
    }
    reducer->class_name.size = 0;
    buffer_append(&reducer->class_name, line->name.data, line->name.size);

    size_t start = reducer->out->size;
    if (!spell_class(line->raw_name, reducer->out, error)) {
        return false;
    }
    if (!check_class_is_new(reducer, start, error)) {
        return false;
    }
    if (!spell_class(line->name, reducer->out, error)) {
        return false;
    }
    return buffer_check(&reducer->class_name, error);
}

/* An inlined call and the method that holds it have consecutive lines with one range and name. */
static bool continues_run(const struct held_line *held, const struct mapping_line *line)
{
    if (held->number == 0 || line->range.size == 0) {
        return false;
    }
    return span_equal(held->parts.range, line->range) &&
           span_equal(held->parts.raw_name, line->raw_name);
}

static bool take_method(struct reducer *reducer, struct span text, const struct mapping_line *line,
                        struct error *error)
{
    struct held_line *held = &reducer->held;

    if (continues_run(held, line)) {
        /*
         * Inlining moves code to other lines. Without a sign of that, these may be two overloads
         * on one line of the source, as ProGuard lists a class's accessors.
         */
        bool inlined = held->parts.source_range.size > 0 || line->source_range.size > 0;
        held->number = inlined ? 0 : held->number;
        held->flags |= MAPPED_DOUBTFUL;
    }
    if (!release_held(reducer, error)) {
        return false;
    }
    held->number = reducer->line;
    held->flags = 0;
    held->raw_signature.size = 0;
    held->text.size = 0;
    buffer_append(&held->text, text.data, text.size);
    if (!buffer_check(&held->text, error)) {
        return false;
    }
    /* Parsed again, so that the parts point into the copy. */
    return parse_line(buffer_span(&held->text), &held->parts, error);
}

/* Puts a member of a JSON note into `out`, as a dex file would spell it. */
static bool read_note(struct span comment, const char *key, struct buffer *out, struct error *error)
{
    cJSON *note = NULL;

    if (!json_parse(comment, &note, error)) {
        error->code = error->code == ERROR_NO_MEMORY ? error->code : ERROR_BAD_FILE;
        return error_wrap(error, "R8's note");
    }
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(note, key));
    struct span text = span_of_text(value ? value : "");
    size_t room = 2 * text.size;

    out->size = 0;
    char *spelled = (char *)buffer_reserve(out, room + 1);
    if (spelled && dex_spell_into(text, spelled, room)) {
        out->size = strlen(spelled);
    }
    cJSON_Delete(note);
    if (!spelled) {
        return error_no_memory(error);
    }
    return true;
}

static bool take_method_note(struct held_line *held, struct span comment, struct error *error)
{
    if (span_contains(comment, NOTE_ID("synthesized"))) {
        held->flags |= MAPPED_SYNTHESIZED;
    }
    if (!span_contains(comment, NOTE_ID("residualsignature"))) {
        return true;
    }
    if (!read_note(comment, "signature", &held->raw_signature, error)) {
        return false;
    }
    if (!dex_is_signature((const char *)held->raw_signature.data)) {
        return error_set(error, ERROR_BAD_FILE, "R8's note lacks a signature such as \"(I)V\"");
    }
    return true;
}

static bool take_id(struct reducer *reducer, struct span id, struct error *error)
{
    bool plain = id.size <= MAX_ID_BYTES;

    for (size_t i = 0; i < id.size; i++) {
        plain &= id.data[i] >= ' ' && id.data[i] <= '~';
    }
    if (!plain) {
        return error_set(error, ERROR_BAD_FILE, "a pg_map_id is at most %d characters of ASCII",
                         MAX_ID_BYTES);
    }
    memcpy(reducer->id, id.data, id.size);
    reducer->id[id.size] = '\0';
    return true;
}

static bool take_header_comment(struct reducer *reducer, struct span comment, struct error *error)
{
    static const char id_label[] = "pg_map_id:";

    if (span_has_prefix(comment, id_label)) {
        struct span id = {comment.data + strlen(id_label), comment.size - strlen(id_label)};
        return take_id(reducer, line_trim(id), error);
    }
    if (span_equal(comment, span_of_text("compiler: R8"))) {
        reducer->by_r8 = true;
    }
    if (span_has_prefix(comment, "{") && span_contains(comment, NOTE_ID("mapping"))) {
        if (!read_note(comment, "version", &reducer->names, error)) {
            return false;
        }
        reducer->notes_signatures = strverscmp((const char *)reducer->names.data, "2.2") >= 0;
    }
    return true;
}

static bool take_comment(struct reducer *reducer, struct span comment, struct error *error)
{
    if (!reducer->has_class) {
        return take_header_comment(reducer, comment, error);
    }
    if (reducer->held.number == 0 || !span_has_prefix(comment, "{")) {
        return true;
    }
    return take_method_note(&reducer->held, comment, error);
}

static bool take_line(struct reducer *reducer, struct span text, struct error *error)
{
    struct mapping_line line;

    if (!parse_line(text, &line, error)) {
        return false;
    }
    switch (line.kind) {
    case MAPPING_BLANK:
        return true;
    case MAPPING_COMMENT:
        return take_comment(reducer, line.name, error);
    case MAPPING_CLASS:
        return take_class(reducer, &line, error);
    default:
        break;
    }
    if (!reducer->has_class) {
        return error_set(error, ERROR_BAD_FILE,
                         "a class such as \"com.example.Cart -> a.b:\" must come first");
    }
    if (line.kind == MAPPING_FIELD || reducer->class_is_removed) {
        return release_held(reducer, error);
    }
    return take_method(reducer, text, &line, error);
}

static bool take_lines(struct reducer *reducer, struct line_stream *stream, struct error *error)
{
    for (;;) {
        struct span text;
        reducer->line++;
        if (!line_stream_next(stream, &text, error)) {
            return false;
        }
        if (!text.data) {
            return finish_class(reducer, error);
        }
        if (!take_line(reducer, text, error)) {
            return false;
        }
    }
}

bool mapping_read(FILE *file, struct buffer *reduced, struct error *error)
{
    struct reducer reducer = {.out = reduced};
    struct line_stream stream = {.file = file};
    bool ok = take_lines(&reducer, &stream, error);

    line_stream_fini(&stream);
    reducer_fini(&reducer);
    if (!ok) {
        return error_wrap(error, "line %zu", reducer.line);
    }
    if (!reducer.has_class) {
        return error_set(error, ERROR_BAD_FILE,
                         "the mapping lists no class; give the mapping.txt of the APK's build");
    }
    return buffer_check(reduced, error);
}
