#include "mono/dotnet_regex.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/vec.h"

enum {
    MAX_PATTERN_BYTES = 1024,
    /* regcomp() copies what is repeated, so repeats multiply a pattern's size. */
    MAX_UNROLLED_BYTES = 4096,
    /* Its time also explodes on loops or long runs of what can match no character. */
    MAX_HOLLOW_PARTS = 32,
};

/* A part is solid if it cannot match without taking a character, and hollow otherwise. */
struct group {
    size_t start;  /* in `unrolled` */
    bool is_solid; /* its current branch, before the last part */
    bool has_hollow_branch;
};

struct translation {
    const char *at;
    struct buffer posix;
    size_t unrolled;
    size_t hollow_parts;
    size_t last_start; /* in `unrolled`, of the last part, which a repeat would apply to */
    bool last_is_solid;
    struct group groups[MAX_PATTERN_BYTES + 1]; /* the whole pattern, and those that are open */
    size_t depth;
};

static bool unsupported(const char *what, int size, struct error *error)
{
    return error_set(error, ERROR_INVALID, "%.*s is not supported in patterns", size, what);
}

static bool take_escape(struct translation *state, struct error *error)
{
    char letter = state->at[1];

    if (!letter) {
        return error_set(error, ERROR_INVALID, "the pattern ends in a backslash");
    }
    if (letter == 'd' || letter == 'D') {
        buffer_text(&state->posix, letter == 'd' ? "[0-9]" : "[^0-9]");
    } else if (strchr("wWsSbB.[]{}()*+?^$|\\", letter)) {
        buffer_append(&state->posix, state->at, 2);
    } else if (isalnum((uint8_t)letter)) {
        return unsupported(state->at, 2, error);
    } else {
        /* With a backslash, glibc would take ` < and > for anchors. */
        buffer_u8(&state->posix, (uint8_t)letter);
    }
    state->at += 2;
    return true;
}

static bool take_set(struct translation *state, struct error *error)
{
    const char *first = state->at + 1 + (state->at[1] == '^');
    const char *end = *first ? strchr(first + 1, ']') : NULL;

    if (!end) {
        return error_set(error, ERROR_INVALID, "a [ has no ]");
    }
    if (memchr(first, '\\', (size_t)(end - first))) {
        return error_set(error, ERROR_INVALID,
                         "a backslash is not supported between [ and ]; list the characters, as in "
                         "[A-Za-z0-9_.]");
    }
    /* POSIX would read on past the ] after any of these. */
    for (const char *at = first; at < end; at++) {
        if (at[0] == '[' && strchr(":.=", at[1])) {
            return unsupported(at, 2, error);
        }
    }
    buffer_append(&state->posix, state->at, (size_t)(end + 1 - state->at));
    state->at = end + 1;
    return true;
}

static bool open_group(struct translation *state, struct error *error)
{
    const char *kind = state->at[1] == '?' ? state->at + 2 : NULL;

    if (kind && *kind != ':') {
        char sense = kind[*kind == '<'];
        return sense == '!' || sense == '='
                   ? error_set(error, ERROR_INVALID,
                               "lookahead and lookbehind are not supported; to leave an assembly "
                               "out, use --skip-module '^MyApp' (or --skip-type, --skip-method)")
                   : unsupported(state->at, 3, error);
    }
    state->groups[++state->depth] = (struct group){.start = state->unrolled};
    buffer_u8(&state->posix, '(');
    state->at = kind ? kind + 1 : state->at + 1;
    return true;
}

static bool take_repeat(struct translation *state, struct error *error)
{
    if (!state->last_is_solid && *state->at != '?') {
        return error_set(error, ERROR_INVALID,
                         "%c must follow something that takes a character, unlike a* or (a|)",
                         *state->at);
    }
    bool is_optional =
        *state->at == '{' ? strtoul(state->at + 1, NULL, 10) == 0 : *state->at != '+';
    size_t size = *state->at == '{' ? 1 + strspn(state->at + 1, "0123456789,") : 1;
    size_t copies = *state->at == '+' ? 2 : 1;

    for (size_t i = 1; i < size; i++) {
        unsigned long bound = strtoul(state->at + i, NULL, 10);
        copies = MAX(copies, MIN(bound, MAX_UNROLLED_BYTES) + 1);
    }
    size += *state->at == '{' && state->at[size] == '}';
    state->unrolled = state->last_start + (state->unrolled - state->last_start) * copies + 1;
    buffer_append(&state->posix, state->at, size);
    state->last_is_solid &= !is_optional;
    state->hollow_parts += is_optional;
    /* A lazy repeat matches the same names as a greedy one. */
    state->at += size + (state->at[size] == '?');
    return true;
}

/* Makes what comes next the last part. */
static void begin_part(struct translation *state)
{
    struct group *group = &state->groups[state->depth];
    const char *at = state->at;
    bool closes = *at == ')' && state->depth > 0;
    bool is_anchor = strchr("^$", *at) || (*at == '\\' && tolower((uint8_t)at[1]) == 'b');

    group->is_solid |= state->last_is_solid;
    if (closes || *at == '|') {
        group->has_hollow_branch |= !group->is_solid;
        state->hollow_parts += !group->is_solid;
        group->is_solid = false;
    }
    state->hollow_parts += is_anchor;
    state->last_is_solid = closes ? !group->has_hollow_branch : !is_anchor && !strchr("(|", *at);
    state->last_start = closes ? group->start : state->unrolled;
    state->depth -= closes;
    state->unrolled++;
}

static bool check_cost(const struct translation *state, struct error *error)
{
    if (state->hollow_parts > MAX_HOLLOW_PARTS) {
        return error_set(error, ERROR_INVALID,
                         "a pattern has at most %d anchors and optional parts; give several",
                         MAX_HOLLOW_PARTS);
    }
    return state->unrolled <= MAX_UNROLLED_BYTES ||
           error_set(error, ERROR_INVALID,
                     "with its repeats written out, the pattern passes %d characters",
                     MAX_UNROLLED_BYTES);
}

static bool take_next(struct translation *state, struct error *error)
{
    char next = *state->at;

    if (strchr("*+?{", next)) {
        return take_repeat(state, error);
    }
    begin_part(state);
    switch (next) {
    case '\\':
        return take_escape(state, error);
    case '[':
        return take_set(state, error);
    case '(':
        return open_group(state, error);
    default:
        buffer_u8(&state->posix, (uint8_t)*state->at++);
        return true;
    }
}

static bool compile(const char *posix, regex_t *compiled, struct error *error)
{
    int result = posix ? regcomp(compiled, posix, REG_EXTENDED | REG_NOSUB) : REG_ESPACE;
    char cause[128];

    if (result == 0 || result == REG_ESPACE) {
        return result == 0 || error_no_memory(error);
    }
    regerror(result, compiled, cause, sizeof cause);
    return error_set(error, ERROR_INVALID, "the pattern is not a regular expression (%s)", cause);
}

bool dotnet_regex_compile(const char *pattern, regex_t *compiled, struct error *error)
{
    struct translation state = {.at = pattern};
    bool ok = strlen(pattern) <= MAX_PATTERN_BYTES ||
              error_set(error, ERROR_INVALID, "a pattern has %d bytes at most", MAX_PATTERN_BYTES);

    while (ok && *state.at) {
        ok = take_next(&state, error) && check_cost(&state, error);
    }
    ok = ok && compile(buffer_string(&state.posix), compiled, error);
    buffer_fini(&state.posix);
    return ok;
}
