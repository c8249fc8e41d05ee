#include "text/syntax.h"

#include "base/lines.h"

enum {
    ENOUGH_LINES = 4096
};

static bool has_any(struct span line, const char *bytes)
{
    for (; *bytes; bytes++) {
        if (memchr(line.data, *bytes, line.size)) {
            return true;
        }
    }
    return false;
}

/* A method's line may have a blank or a comma, but it also has a class that ends in ';'. */
static bool is_foreign(struct span line)
{
    return span_contains(line, "\"") || (has_any(line, " \t,:=") && !span_contains(line, ";"));
}

static enum text_syntax syntax_of_line(struct span line)
{
    bool ends_as_descriptor = span_has_suffix(line, ";");

    /* An array of a primitive type is written alike in both, and "I" may be an int or a class. */
    if (!ends_as_descriptor && (span_has_prefix(line, "[") || line.size == 1)) {
        return SYNTAX_EITHER;
    }
    if (has_any(line, "/>") || (ends_as_descriptor && !span_contains(line, "."))) {
        return SYNTAX_PROFILE;
    }
    if (span_has_prefix(line, "{")) {
        return ends_as_descriptor ? SYNTAX_PROFILE : SYNTAX_EITHER;
    }
    return has_any(line, "*}]") ? SYNTAX_EITHER : SYNTAX_CLASS_LIST;
}

bool text_find_syntax(struct span text, enum text_syntax *syntax, struct error *error)
{
    struct lines lines;
    struct span line;
    size_t of_syntax[SYNTAX_CLASS_LIST + 1] = {0};
    size_t foreign = 0;
    size_t first_foreign = 0;

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    for (size_t i = 0; i < ENOUGH_LINES && lines_next(&lines, &line); i++) {
        struct span name = line_without_comment(line);
        if (!is_foreign(name)) {
            of_syntax[syntax_of_line(name)]++;
        } else if (foreign++ == 0) {
            first_foreign = lines.number;
        }
    }
    size_t telling = of_syntax[SYNTAX_PROFILE] + of_syntax[SYNTAX_CLASS_LIST];
    if (foreign > telling) {
        return error_set(error, ERROR_BAD_FILE,
                         "this is neither a text profile nor a list of classes: most of its lines, "
                         "such as line %zu, name no class or method",
                         first_foreign);
    }
    if (telling == 0) {
        *syntax = SYNTAX_EITHER;
    } else {
        *syntax = of_syntax[SYNTAX_CLASS_LIST] > of_syntax[SYNTAX_PROFILE] ? SYNTAX_CLASS_LIST
                                                                           : SYNTAX_PROFILE;
    }
    return true;
}
