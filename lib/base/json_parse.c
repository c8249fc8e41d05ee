/*
 * cJSON builds the document, but cannot be told to keep to a size, cuts a text short at an escaped
 * NUL, and rounds every number to a double. So the text is scanned before, for what must be
 * refused, and again afterwards for the digits of large integers.
 *
 * The scan knows tokens but no grammar. It agrees with cJSON up to the first fault in the syntax,
 * where cJSON stops.
 */
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>

#include "base/json.h"
#include "base/vec.h"

struct scanner {
    struct span text;
    size_t at;
    size_t token; /* where the last one starts */
};

enum token {
    TOKEN_END,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COLON,
    TOKEN_TEXT,
    TOKEN_NUMBER,
    TOKEN_WORD,       /* such as true */
    TOKEN_BAD_ESCAPE, /* `at` is then at its backslash */
};

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || byte == '-' || byte == '+' || byte == '.';
}

/* cJSON reads \u as a NUL if anything but four hexadecimal digits follows. */
static bool escapes_nul(const uint8_t *escape, size_t size)
{
    if (size < 2 || escape[1] != 'u') {
        return false;
    }
    for (size_t i = 2; i < 6; i++) {
        if (i == size || !isxdigit(escape[i])) {
            return true;
        }
    }
    return memcmp(escape + 2, "0000", 4) == 0;
}

/* Moves from behind the opening quote to behind the closing one. */
static enum token skip_text(struct scanner *in)
{
    const struct span text = in->text;
    size_t at = in->at;

    for (; at < text.size && text.data[at] != '"'; at++) {
        if (text.data[at] != '\\') {
            continue;
        }
        if (escapes_nul(text.data + at, text.size - at)) {
            in->at = at;
            return TOKEN_BAD_ESCAPE;
        }
        at++;
    }
    in->at = MIN(at + 1, text.size);
    return TOKEN_TEXT;
}

static enum token next_token(struct scanner *in)
{
    while (in->at < in->text.size) {
        in->token = in->at;
        uint8_t first = in->text.data[in->at++];
        switch (first) {
        case '[':
        case '{':
            return TOKEN_OPEN;
        case ']':
        case '}':
            return TOKEN_CLOSE;
        case ':':
            return TOKEN_COLON;
        case '"':
            return skip_text(in);
        default:
            break;
        }
        if (!is_word_byte(first)) {
            continue;
        }
        while (in->at < in->text.size && is_word_byte(in->text.data[in->at])) {
            in->at++;
        }
        return first == '-' || isdigit(first) ? TOKEN_NUMBER : TOKEN_WORD;
    }
    return TOKEN_END;
}

static bool refuse_at(struct span text, size_t fault, const char *cause, struct error *error)
{
    size_t line = 1;
    size_t column = 1;

    for (size_t at = 0; at < fault; at++) {
        line += text.data[at] == '\n';
        column = text.data[at] == '\n' ? 1 : column + 1;
    }
    return error_set(error, ERROR_INVALID, "not valid JSON at line %zu, column %zu (%s)", line,
                     column, cause);
}

static bool scan(struct span text, int64_t max_values, struct error *error)
{
    struct scanner in = {.text = text};
    int64_t values = 0;
    int64_t depth = 0;

    for (enum token token; (token = next_token(&in)) != TOKEN_END;) {
        if (token == TOKEN_BAD_ESCAPE) {
            return refuse_at(text, in.at,
                             "\\u needs four hexadecimal digits, and text cannot hold a NUL",
                             error);
        }
        depth += (token == TOKEN_OPEN) - (token == TOKEN_CLOSE);
        if (token == TOKEN_COLON) {
            values--; /* the text before it was only a key */
        } else if (token != TOKEN_CLOSE) {
            values++;
        }
        if (depth > JSON_MAX_DEPTH) {
            return error_set(error, ERROR_INVALID, "the JSON is nested more than %d deep",
                             JSON_MAX_DEPTH);
        }
        if (values > max_values) {
            return error_set(error, ERROR_INVALID, "the JSON has more than %lld values",
                             (long long)max_values);
        }
    }
    return true;
}

static struct span next_number(struct scanner *in)
{
    for (enum token token; (token = next_token(in)) != TOKEN_NUMBER;) {
        assert(token != TOKEN_END && token != TOKEN_BAD_ESCAPE); /* cJSON found one more */
    }
    return (struct span){in->text.data + in->token, in->at - in->token};
}

static bool is_plain_integer(struct span number)
{
    size_t first = number.data[0] == '-';

    for (size_t i = first; i < number.size; i++) {
        if (!isdigit(number.data[i])) {
            return false;
        }
    }
    return number.data[first] != '0';
}

/* The document's numbers come in the order of the text's. Returns false if memory runs out. */
/* NOLINTNEXTLINE(misc-no-recursion): only as deep as JSON_MAX_DEPTH */
static bool keep_large_integers(cJSON *value, struct scanner *in)
{
    for (cJSON *child = value->child; child; child = child->next) {
        if (!keep_large_integers(child, in)) {
            return false;
        }
    }
    if (!cJSON_IsNumber(value)) {
        return true;
    }
    struct span digits = next_number(in);
    if (fabs(value->valuedouble) < (double)JSON_LARGE_INTEGER || !is_plain_integer(digits)) {
        return true;
    }
    char *copy = cJSON_malloc(digits.size + 1);
    if (!copy) {
        return false;
    }
    memcpy(copy, digits.data, digits.size);
    copy[digits.size] = '\0';
    value->type = cJSON_Raw;
    value->valuestring = copy;
    return true;
}

static bool build(struct span text, cJSON **document, struct error *error)
{
    /* cJSON's parser writes its last error to a global. */
    static pthread_mutex_t parser = PTHREAD_MUTEX_INITIALIZER;
    const char *end = NULL;

    pthread_mutex_lock(&parser);
    errno = 0;
    cJSON *parsed = cJSON_ParseWithLengthOpts((const char *)text.data, text.size, &end, false);
    bool exhausted = errno == ENOMEM; /* cJSON itself reports this as a syntax error */
    pthread_mutex_unlock(&parser);
    if (!parsed && exhausted) {
        return error_no_memory(error);
    }
    /* cJSON stops after the first value. Only blanks may follow it. */
    size_t rest = (size_t)((const uint8_t *)end - text.data);
    while (parsed && rest < text.size && strchr(" \t\r\n", text.data[rest])) {
        rest++;
    }
    if (!parsed || rest < text.size) {
        cJSON_Delete(parsed);
        return refuse_at(text, rest, "JSON has no comments, single quotes or trailing commas",
                         error);
    }
    if (!keep_large_integers(parsed, &(struct scanner){.text = text})) {
        cJSON_Delete(parsed);
        return error_no_memory(error);
    }
    *document = parsed;
    return true;
}

static bool parse(struct span text, int64_t max_values, cJSON **document, struct error *error)
{
    *document = NULL;
    if (text.size == 0) {
        return error_set(error, ERROR_INVALID, "empty, where JSON is expected");
    }
    if (memchr(text.data, '\0', text.size)) {
        return error_set(error, ERROR_INVALID,
                         "has a NUL byte, so it is not UTF-8 text (UTF-16?); save it as UTF-8");
    }
    if (!scan(text, max_values, error)) {
        return false;
    }
    return build(text, document, error);
}

bool json_parse(struct span text, cJSON **document, struct error *error)
{
    return parse(text, JSON_MAX_VALUES, document, error);
}

bool json_parse_trusted(struct span text, cJSON **document, struct error *error)
{
    return parse(text, INT64_MAX, document, error);
}
