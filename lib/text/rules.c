#include "text/rules.h"

#include "base/lines.h"
#include "text/rule_index.h"

static bool parse_lines(struct span text, struct rules *rules, struct error *error)
{
    struct lines lines;
    size_t wildcards = 0;

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        struct rule rule;
        if (!rule_parse(line, &rules->arena, &rule, error)) {
            return error_wrap(error, "line %zu", lines.number);
        }
        rule.number = lines.number;
        wildcards += !rule_is_literal(&rule);
        if (rules->count == RULES_MAX_LINES || wildcards > RULES_MAX_WILDCARD_LINES) {
            return error_set(error, ERROR_TOO_LARGE,
                             "line %zu: the limit is %d rules, %d of them with wildcards",
                             lines.number, RULES_MAX_LINES, RULES_MAX_WILDCARD_LINES);
        }
        if (!vec_push(rules, rule)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool index_all(struct rules *rules, struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (!vec_push(&rules->index.rules, &rules->at[i])) {
            return error_no_memory(error);
        }
    }
    return rule_index_build(&rules->index, error);
}

bool rules_parse(struct span text, struct rules **rules, struct error *error)
{
    *rules = calloc(1, sizeof **rules);
    if (!*rules) {
        return error_no_memory(error);
    }
    if (!parse_lines(text, *rules, error) || !index_all(*rules, error)) {
        rules_free(*rules);
        *rules = NULL;
        return false;
    }
    return true;
}

void rules_free(struct rules *rules)
{
    if (rules) {
        rule_index_fini(&rules->index);
        arena_fini(&rules->arena);
        vec_free(rules);
        free(rules);
    }
}

enum {
    MATCHED = 1 << METHOD_FLAG_COUNT
};

/* The flags of the rules that match, and MATCHED if there are any. */
static uint32_t match(struct rule_index *index, struct span descriptor, const char *member)
{
    struct rule_search search = {.member = span_of_text(member)};
    struct error too_slow;
    uint32_t flags = 0;

    if (!rule_index_check_pace(index, &too_slow)) {
        return 0;
    }
    index->names++;
    rule_index_select(index, descriptor);
    for (struct pattern_entry *found; (found = rule_index_next(index, &search));) {
        size_t unseen = found->flags ? 0 : found->count;
        for (size_t i = 0; i < unseen; i++) {
            index->rules.at[found->first + i]->matched = true;
            found->flags |= MATCHED | index->rules.at[found->first + i]->flags;
        }
        flags |= found->flags;
    }
    return flags;
}

bool rules_match_class(struct rules *rules, const char *descriptor)
{
    return match(&rules->index, span_of_text(descriptor), "") != 0;
}

bool rules_match_method(struct rules *rules, const char *method)
{
    return rules_method_flags(rules, method) != 0;
}

uint32_t rules_method_flags(struct rules *rules, const char *method)
{
    const char *arrow = strstr(method, "->");
    if (!arrow) {
        return 0;
    }
    struct span descriptor = {(const uint8_t *)method, (size_t)(arrow - method)};
    return match(&rules->index, descriptor, arrow + strlen("->")) & METHOD_LETTERS;
}

bool rules_check_pace(const struct rules *rules, struct error *error)
{
    return rule_index_check_pace(&rules->index, error);
}

size_t rules_count(const struct rules *rules)
{
    return rules->count;
}

struct rule_line rules_line(const struct rules *rules, size_t index)
{
    const struct rule *rule = &rules->at[index];
    return (struct rule_line){rule->number, rule->text, rule->matched};
}
