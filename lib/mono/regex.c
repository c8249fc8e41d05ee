/*
 * PCRE2 and .NET share most of their syntax. A scan lets through only that part, since PCRE2 would
 * silently give some of the rest another meaning.
 *
 * PCRE2's own limits start again at each position of each name, so they do not bound a whole merge.
 * A pattern therefore also has a budget of steps, which every name tops up by its length. Steps are
 * counted and not timed, so the same pattern and names always give the same outcome.
 */
#include "mono/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <ctype.h>
#include <pcre2.h>

#include "base/vec.h"

enum {
    MAX_PATTERN_BYTES = 1024,
    MAX_STEPS = 30 * 1000 * 1000, /* the budget when it is full */
    STEPS_PER_NAME_BYTE = 256,    /* enough for ".+Name", which is quadratic, on real names */
    SCANNED_BYTES_PER_STEP = 8,
    MAX_DEPTH = 250 * 1000,
    MAX_HEAP_KIB = 32 * 1024,
};

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    int64_t steps_left;
    size_t position; /* in the name, at the last step */
    char pattern[];
};

struct regex_scan {
    const char *at;
    size_t open_groups;
    bool ignores_case;
    struct buffer out; /* the pattern for PCRE2 */
};

static bool unsupported(const char *what, size_t size, struct error *error)
{
    return error_set(error, ERROR_INVALID, "%.*s is not supported in patterns", (int)size, what);
}

static bool is_one_of(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter);
}

static void copy(struct regex_scan *scan, size_t size)
{
    buffer_append(&scan->out, scan->at, size);
    scan->at += size;
}

static bool scan_escape(struct regex_scan *scan, struct error *error)
{
    char letter = scan->at[1];

    if (letter == '\0') {
        return error_set(error, ERROR_INVALID, "the pattern ends in a backslash");
    }
    if (isalnum((uint8_t)letter) && !is_one_of(letter, "dDwWsSbBAzZtnrf")) {
        return unsupported(scan->at, 2, error);
    }
    copy(scan, 2);
    return true;
}

static bool scan_set(struct regex_scan *scan, struct error *error)
{
    copy(scan, scan->at[1] == '^' ? 2 : 1);
    const char *first = scan->at;

    /* PCRE2 would take a set such as [.:.] for a misplaced POSIX class. */
    if (is_one_of(*first, ":.=")) {
        buffer_u8(&scan->out, '\\');
    }
    while (*scan->at != ']' || scan->at == first) {
        const char *at = scan->at;
        if (at[0] == '\0') {
            return error_set(error, ERROR_INVALID, "a [ has no ]");
        }
        bool is_posix_class = at[0] == '[' && is_one_of(at[1], ":.=");
        bool is_subtraction = at[0] == '-' && at[1] == '[' && at != first;
        if (is_posix_class || is_subtraction) {
            return unsupported(at, 2, error);
        }
        if (at[0] != '\\') {
            copy(scan, 1);
        } else if (!scan_escape(scan, error)) {
            return false;
        }
    }
    copy(scan, 1);
    return true;
}

/* Takes a group's start, or options such as (?i), up to their closing bracket. */
static bool scan_group(struct regex_scan *scan, struct error *error)
{
    const char *at = scan->at;
    size_t size = 1;

    if (at[1] == '*') {
        return unsupported(at, 2, error);
    }
    if (at[1] == '?') {
        size_t options = strspn(at + 2, "imns-");
        bool sets_options = is_one_of(at[2 + options], ":)");
        bool looks_behind = at[2] == '<' && is_one_of(at[3], "=!");
        if (!sets_options && !looks_behind && !is_one_of(at[2], "=!>")) {
            return unsupported(at, 3 + options, error);
        }
        scan->ignores_case |= memchr(at + 2, 'i', options) != NULL;
        size = 2;
    }
    scan->open_groups++;
    copy(scan, size);
    return true;
}

static bool scan_repeat(struct regex_scan *scan, struct error *error)
{
    const char *at = scan->at;
    size_t size = 1;

    if (at[0] == '{') {
        size_t inside = strspn(at + 1, "0123456789, \t");
        if (inside == 0 || at[1 + inside] != '}') {
            copy(scan, 1); /* a plain brace */
            return true;
        }
        size = inside + 2;
        /* {,3} and {1, 3} are plain text to .NET, but repeats to some versions of PCRE2. */
        if (at[1] == ',' || strcspn(at, " \t") < size) {
            return unsupported(at, size, error);
        }
    }
    /* To PCRE2, this repeat would never give back what it took. */
    if (at[size] == '+') {
        return unsupported(at, size + 1, error);
    }
    copy(scan, size);
    return true;
}

static bool scan_next(struct regex_scan *scan, struct error *error)
{
    switch (*scan->at) {
    case '\\':
        return scan_escape(scan, error);
    case '[':
        return scan_set(scan, error);
    case '(':
        return scan_group(scan, error);
    case '*':
    case '+':
    case '?':
    case '{':
        return scan_repeat(scan, error);
    case ')':
        /* One that closes no group stands for itself, as in "Add \(int)". */
        if (scan->open_groups == 0) {
            buffer_u8(&scan->out, '\\');
        } else {
            scan->open_groups--;
        }
        break;
    default:
        break;
    }
    copy(scan, 1);
    return true;
}

static bool scan_pattern(struct regex_scan *scan, struct error *error)
{
    const char *pattern = scan->at;

    while (*scan->at) {
        if (!scan_next(scan, error)) {
            return false;
        }
    }
    for (const char *at = pattern; scan->ignores_case && *at; at++) {
        if (!isascii(*at)) {
            return error_set(error, ERROR_INVALID,
                             "(?i) works only in a pattern that is all ASCII; write out both "
                             "cases with | instead");
        }
    }
    return true;
}

/* PCRE2 calls this before each item of the pattern. An item such as \w* may scan many bytes. */
static int take_step(pcre2_callout_block *step, void *context)
{
    struct regex *regex = context;
    size_t scanned = step->current_position - MIN(regex->position, step->current_position);

    regex->position = step->current_position;
    regex->steps_left -= (int64_t)(1 + scanned / SCANNED_BYTES_PER_STEP);
    return regex->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static bool compile_scanned(struct regex *regex, const char *scanned, struct error *error)
{
    /* A name is one piece of text, even if it has a line feed in it. */
    const uint32_t options =
        PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_CAPTURE | PCRE2_AUTO_CALLOUT;
    int failure;
    size_t offset;

    if (!scanned) {
        return error_no_memory(error);
    }
    regex->code =
        pcre2_compile((PCRE2_SPTR)scanned, PCRE2_ZERO_TERMINATED, options, &failure, &offset, NULL);
    if (!regex->code && failure != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(failure, cause, sizeof cause);
        return error_set(error, ERROR_INVALID, "the pattern is not a regular expression (%s)",
                         (const char *)cause);
    }
    regex->limits = pcre2_match_context_create(NULL);
    regex->match = pcre2_match_data_create(1, NULL);
    if (!regex->code || !regex->limits || !regex->match) {
        return error_no_memory(error);
    }
    pcre2_set_match_limit(regex->limits, MAX_STEPS);
    pcre2_set_depth_limit(regex->limits, MAX_DEPTH);
    pcre2_set_heap_limit(regex->limits, MAX_HEAP_KIB);
    pcre2_set_callout(regex->limits, take_step, regex);
    regex->steps_left = MAX_STEPS;
    return true;
}

bool regex_compile(const char *pattern, struct regex **compiled, struct error *error)
{
    size_t size = strlen(pattern);

    if (size > MAX_PATTERN_BYTES) {
        return error_set(error, ERROR_INVALID, "a pattern has %d bytes at most", MAX_PATTERN_BYTES);
    }
    struct regex *regex = calloc(1, sizeof *regex + size + 1);
    if (!regex) {
        return error_no_memory(error);
    }
    memcpy(regex->pattern, pattern, size + 1);

    struct regex_scan scan = {.at = pattern};
    bool ok = scan_pattern(&scan, error);
    if (ok) {
        ok = compile_scanned(regex, buffer_string(&scan.out), error);
    }
    buffer_fini(&scan.out);
    if (!ok) {
        regex_free(regex);
        return false;
    }
    *compiled = regex;
    return true;
}

void regex_free(struct regex *regex)
{
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
    free(regex);
}

bool regex_search(struct regex *regex, struct span name, bool *found, struct error *error)
{
    /* A long pattern, such as a list of alternatives, needs more steps at each byte. */
    size_t earned = (name.size + 1) * (STEPS_PER_NAME_BYTE + strlen(regex->pattern));

    regex->steps_left = MIN(regex->steps_left + (int64_t)earned, MAX_STEPS);
    regex->position = 0;
    int result = pcre2_match(regex->code, name.data, name.size, 0, 0, regex->match, regex->limits);
    if (result == PCRE2_ERROR_NOMEMORY) {
        return error_no_memory(error);
    }
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        return error_set(error, ERROR_INVALID,
                         "the pattern takes too much work to match; start it with ^, and avoid a "
                         "repeat within a repeat, as in (a+)+: %s",
                         regex->pattern);
    }
    *found = result >= 0;
    return true;
}
