/*
 * PCRE2's own limits start again at each position of each name, so they do not bound a whole merge.
 * A pattern therefore also has a budget of steps, which every name tops up by its length. Steps are
 * counted and not timed, so the same pattern and names always give the same outcome.
 */
#include "mono/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <pcre2.h>

#include "base/budget.h"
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

/* PCRE2 calls this before each item of the pattern. An item such as \w* may scan many bytes. */
static int take_step(pcre2_callout_block *step, void *context)
{
    struct regex *regex = context;
    size_t scanned = step->current_position - MIN(regex->position, step->current_position);

    regex->position = step->current_position;
    regex->steps_left -= (int64_t)(1 + scanned / SCANNED_BYTES_PER_STEP);
    return regex->steps_left < 0 || budget_spent() ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static void *allocate(size_t size, void *context)
{
    (void)context;
    return budget_malloc(size);
}

static void release(void *memory, void *context)
{
    (void)context;
    budget_free(memory);
}

static bool compile(struct regex *regex, pcre2_general_context *memory, struct error *error)
{
    /* A name is one piece of text, even if it has a line feed in it. */
    const uint32_t options =
        PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_UTF | PCRE2_AUTO_CALLOUT;
    int failure;
    size_t offset;

    regex->code = pcre2_compile((PCRE2_SPTR)regex->pattern, PCRE2_ZERO_TERMINATED, options,
                                &failure, &offset, NULL);
    if (!regex->code && failure != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(failure, cause, sizeof cause);
        return error_set(error, ERROR_INVALID, "the pattern is not a regular expression (%s)",
                         (const char *)cause);
    }
    regex->limits = pcre2_match_context_create(memory);
    regex->match = pcre2_match_data_create(1, memory);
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
    /* PCRE2 would silently read .NET's [a-z-[aeiou]] as a set and a bracket. */
    const char *minus = strstr(pattern, "-[");
    if (minus && strstr(minus, "]]")) {
        return error_set(error, ERROR_INVALID,
                         "subtracting sets with -[ is not supported; use lookahead, as in "
                         "(?![aeiou])[a-z]");
    }
    struct regex *regex = calloc(1, sizeof *regex + size + 1);
    if (!regex) {
        return error_no_memory(error);
    }
    memcpy(regex->pattern, pattern, size + 1);

    /* What PCRE2 takes for backtracking stays with each pattern, so it must be counted. */
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    bool ok = memory ? compile(regex, memory, error) : error_no_memory(error);
    pcre2_general_context_free(memory);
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
