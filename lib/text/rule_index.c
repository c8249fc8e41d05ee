#include "text/rule_index.h"

#include "text/rules.h"

void rule_index_fini(struct rule_index *index)
{
    vec_free(&index->rules);
    vec_free(&index->members);
    vec_free(&index->types);
    vec_free(&index->selected);
}

static int compare_rules(const void *left, const void *right)
{
    const struct rule *a = *(struct rule *const *)left;
    const struct rule *b = *(struct rule *const *)right;
    int order = pattern_compare(a->type, b->type);
    return order ? order : pattern_compare(a->member, b->member);
}

static bool add_rule(struct rule_index *index, size_t at)
{
    const struct rule *rule = index->rules.at[at];
    struct pattern_entry type = {.pattern = rule->type, .first = (uint32_t)index->members.count};
    struct pattern_entry member = {.pattern = rule->member, .first = (uint32_t)at};
    bool new_type = at == 0 || pattern_compare(vec_last(&index->types)->pattern, rule->type) != 0;

    if (new_type && !vec_push(&index->types, type)) {
        return false;
    }
    if (new_type || pattern_compare(vec_last(&index->members)->pattern, rule->member) != 0) {
        if (!vec_push(&index->members, member)) {
            return false;
        }
        vec_last(&index->types)->count++;
    }
    vec_last(&index->members)->count++;
    return true;
}

bool rule_index_build(struct rule_index *index, struct error *error)
{
    vec_sort(&index->rules, compare_rules);
    for (size_t i = 0; i < index->rules.count; i++) {
        if (!add_rule(index, i)) {
            return error_no_memory(error);
        }
    }
    patterns_link(index->types.at, index->types.count);
    for (size_t i = 0; i < index->types.count; i++) {
        patterns_link(index->members.at + index->types.at[i].first, index->types.at[i].count);
    }
    return vec_reserve(&index->selected, index->types.count) || error_no_memory(error);
}

bool rule_index_check_pace(const struct rule_index *index, struct error *error)
{
    return index->steps <= RULES_SPARE_STEPS + index->names * RULES_STEPS_PER_NAME ||
           error_set(error, ERROR_TOO_LARGE,
                     "matching passes the limit of %llu steps for each name; start patterns with "
                     "a package, as in Lcom/example/**",
                     (unsigned long long)RULES_STEPS_PER_NAME);
}

bool rule_index_select(struct rule_index *index, struct span descriptor)
{
    struct pattern_search search = patterns_search(index->types.at, index->types.count, descriptor);

    index->selected.count = 0;
    for (struct pattern_entry *type; (type = patterns_next(&search, &index->steps));) {
        index->selected.at[index->selected.count++] = type;
    }
    return index->selected.count > 0;
}

struct pattern_entry *rule_index_next(struct rule_index *index, struct rule_search *search)
{
    struct pattern_entry *found;

    while (!(found = patterns_next(&search->members, &index->steps)) &&
           search->next_type < index->selected.count) {
        const struct pattern_entry *type = index->selected.at[search->next_type++];
        search->members =
            patterns_search(index->members.at + type->first, type->count, search->member);
        index->steps++;
    }
    return found;
}
