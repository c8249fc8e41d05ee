#include "kinds/art/questions/names.h"

#include <ctype.h>

#include "base/vec.h"
#include "dex/dex_names.h"
#include "store/any_case.h"

static const char *text_or_empty(struct buffer *out)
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
    return text_or_empty(out);
}

const char *java_name(const char *name, struct buffer *out)
{
    out->size = 0;
    const char *member = name + append_type(out, name);
    const char *parameters = strchr(member, '(');

    if (parameters && strncmp(member, "->", 2) == 0) {
        buffer_u8(out, '.');
        buffer_append(out, member + 2, (size_t)(parameters - member - 1));
        for (const char *at = parameters + 1; dex_descriptor_size(at) > 0;) {
            buffer_text(out, at > parameters + 1 ? ", " : "");
            at += append_type(out, at);
        }
        buffer_u8(out, ')');
    }
    return text_or_empty(out);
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
    return text_or_empty(out);
}

/* Evens out the ways in which people write one name. */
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
    return text_or_empty(out);
}

/* Takes the text's longest word, but not a primitive type, which a descriptor abbreviates. */
static void choose_word(struct name_pattern *pattern)
{
    static const char only_in_java[] = "void boolean byte short char int long float double";

    for (const char *at = pattern->text; *at; at += *at != '\0') {
        char word[sizeof pattern->word] = "";
        for (size_t size = 0; isalnum((uint8_t)*at) && size + 1 < sizeof word; size++) {
            word[size] = *at++;
        }
        if (strlen(word) > strlen(pattern->word) && !strcasestr(only_in_java, word)) {
            memcpy(pattern->word, word, sizeof word);
        }
    }
}

void name_pattern_init(struct name_pattern *pattern, const char *typed)
{
    size_t letters = strspn(typed, "HSP");
    size_t size = strlen(typed);

    /* A method's line loses the flags before its name, and the inline caches after it. */
    if (strstr(typed, "->")) {
        typed += typed[letters] == 'L' || typed[letters] == '[' ? letters : 0;
        size = strcspn(typed, "+");
    }
    *pattern = (struct name_pattern){0};
    pattern->text = fold(typed, size, &pattern->typed);
    choose_word(pattern);
}

bool name_pattern_close(struct name_pattern *pattern, bool ok, struct error *error)
{
    struct buffer *buffers[] = {&pattern->typed, &pattern->spelled, &pattern->folded};

    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (ok) {
            ok = buffer_check(buffers[i], error);
        }
        buffer_fini(buffers[i]);
    }
    return ok;
}

static const char *fold_name(struct name_pattern *pattern, const char *name)
{
    return fold(name, strlen(name), &pattern->folded);
}

static const char *fold_java(struct name_pattern *pattern, const char *name)
{
    return fold_name(pattern, java_name(name, &pattern->spelled));
}

bool name_pattern_within(void *context, const char *name)
{
    struct name_pattern *pattern = context;

    return strcasestr(name, pattern->word) &&
           (any_case_find(fold_name(pattern, name), pattern->text) ||
            any_case_find(fold_java(pattern, name), pattern->text));
}

static bool starts_before_signature(const struct name_pattern *pattern, const char *spelling)
{
    const char *found = any_case_find(spelling, pattern->text);
    return found && found < strchrnul(spelling, '(');
}

bool name_pattern_in_signature(struct name_pattern *pattern, const char *name)
{
    return !starts_before_signature(pattern, fold_name(pattern, name)) &&
           !starts_before_signature(pattern, fold_java(pattern, name));
}

typedef bool spelling_test(const struct name_pattern *pattern, const char *spelling);

static bool any_spelling(struct name_pattern *pattern, const char *name, spelling_test *fits)
{
    if (!pattern->partial) {
        return fits(pattern, fold_name(pattern, name)) || fits(pattern, fold_java(pattern, name));
    }
    /* Try what follows each dot before the parameters. */
    for (const char *at = fold_java(pattern, name); *at && *at != '('; at++) {
        if (*at == '.' && fits(pattern, at + 1)) {
            return true;
        }
    }
    return false;
}

static bool is_whole(const struct name_pattern *pattern, const char *spelling)
{
    size_t size = pattern->typed.size;
    return strncmp(spelling, pattern->text, size) == 0 &&
           (!spelling[size] || spelling[size] == '(');
}

bool name_pattern_is(struct name_pattern *pattern, const char *name)
{
    return any_spelling(pattern, name, is_whole);
}

static bool is_start(const struct name_pattern *pattern, const char *spelling)
{
    size_t size = strlen(spelling);
    return strncmp(pattern->text, spelling, size) == 0 && !isalnum((uint8_t)pattern->text[size]);
}

bool name_pattern_starts_with(struct name_pattern *pattern, const char *descriptor)
{
    return any_spelling(pattern, descriptor, is_start);
}

const char *name_pattern_respell(struct name_pattern *pattern, const char *name)
{
    return strchr(pattern->text, ';') ? name : java_name(name, &pattern->spelled);
}
