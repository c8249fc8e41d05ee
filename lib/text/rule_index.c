/*
 * A pattern's head is its text before the first wildcard. Patterns are sorted by head, and each is
 * linked to the nearest one with a shorter head that starts its own. A binary search and that chain
 * then reach just the patterns whose head starts a name, and only those are matched against it.
 */
#include "text/rule_index.h"

#include <assert.h>

#include "base/budget.h"
#include "text/rules.h"

static struct span head_of(struct rule_pattern pattern)
{
    return (struct span){(const uint8_t *)pattern.text, pattern.head};
}

static int compare_bytes(struct span a, struct span b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

/* By head, then by the rest. */
static int pattern_compare(struct rule_pattern a, struct rule_pattern b)
{
    int order = compare_bytes(head_of(a), head_of(b));
    return order ? order : strcmp(a.text + a.head, b.text + b.head);
}

/*
 * Every place in the pattern that the name so far can lead to. Following them all at once needs
 * no backtracking.
 */
struct pattern_places {
    const char *pattern;
    size_t first;
    size_t end;
    bool live[PATTERN_MAX_BYTES + 2];
};

/* Lets each live star also match nothing, and drops the places that can no longer matter. */
static void settle(struct pattern_places *places)
{
    for (size_t i = places->first; i < places->end; i++) {
        if (places->live[i] && places->pattern[i] == '*') {
            places->live[i + 1] = true;
            places->end = MAX(places->end, i + 2);
            /* Whatever an earlier place would go on to match, "**" matches too. */
            places->first = places->pattern[i + 1] == '*' ? i : places->first;
        }
    }
    while (places->first < places->end && !places->live[places->first]) {
        places->first++;
    }
    while (places->first < places->end && !places->live[places->end - 1]) {
        places->end--;
    }
}

/* As in profgen, which makes an app's profile of the same rules. */
static bool star_takes(char byte)
{
    return byte != '/' && byte != ';';
}

static bool question_mark_takes(char byte)
{
    return star_takes(byte) && byte != '$' && byte != '-';
}

/* Moves every live place over one byte of the name. A "?" takes all the bytes of a character. */
static void advance(struct pattern_places *places, char byte, bool inside_character)
{
    const char *pattern = places->pattern;
    bool fits_question_mark = !inside_character && question_mark_takes(byte);

    places->live[places->end] = false;
    for (size_t i = places->end++; i-- > places->first;) {
        if (!places->live[i]) {
            continue;
        }
        if (pattern[i] == '*') {
            places->live[i] = star_takes(byte) || pattern[i + 1] == '*';
            continue;
        }
        places->live[i + 1] |= pattern[i] == '?' ? fits_question_mark : pattern[i] == byte;
        places->live[i] = inside_character && i > 0 && pattern[i - 1] == '?';
    }
}

/* In modified UTF-8, a low surrogate is the second half of a character. */
static bool is_inside_character(struct span name, size_t at)
{
    return (name.data[at] & 0xc0) == 0x80 ||
           (name.data[at] == 0xed && at + 1 < name.size && name.data[at + 1] >= 0xb0);
}

/* Most patterns that fail do so on their last bytes, which are cheap to try first. */
static bool tail_matches(struct rule_pattern pattern, struct span name)
{
    const char *at = pattern.text + pattern.size - 1;
    for (size_t left = name.size; *at != '*' && *at != '?'; at--) {
        if (left == 0 || name.data[--left] != (uint8_t)*at) {
            return false;
        }
    }
    return true;
}

bool wildcard_matches(struct rule_pattern pattern, struct span name, uint64_t *steps)
{
    ++*steps;
    if (pattern_is_literal(pattern)) {
        return span_equal(head_of(pattern), name);
    }
    if (!tail_matches(pattern, name) || !span_starts_with(name, pattern.text, pattern.head)) {
        return false;
    }
    assert(pattern.size <= PATTERN_MAX_BYTES);

    struct pattern_places places;
    places.pattern = pattern.text;
    places.first = pattern.head;
    places.end = pattern.head + 1;
    places.live[places.first] = true;
    settle(&places);
    for (size_t at = pattern.head; at < name.size && places.first < places.end; at++) {
        *steps += places.end - places.first;
        advance(&places, (char)name.data[at], is_inside_character(name, at));
        settle(&places);
    }
    return places.first < places.end && places.end == pattern.size + 1;
}

/* Fills in `shorter`, in entries sorted by pattern_compare(). */
static void patterns_link(struct pattern_entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t other = (uint32_t)i;
        for (; other > 0; other = entries[other - 1].shorter) {
            struct rule_pattern earlier = entries[other - 1].pattern;
            if (span_starts_with(head_of(entries[i].pattern), earlier.text, earlier.head)) {
                break;
            }
        }
        entries[i].shorter = other;
    }
}

/* Each head that starts the name also starts the last head that sorts no later than the name. */
static struct pattern_search patterns_search(struct pattern_entry *entries, size_t count,
                                             struct span name)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_bytes(head_of(entries[middle].pattern), name) <= 0) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return (struct pattern_search){entries, name, (uint32_t)low};
}

/* The next entry that matches the name, or NULL. */
static struct pattern_entry *patterns_next(struct pattern_search *search, uint64_t *steps)
{
    while (search->next > 0 && !budget_spent()) {
        struct pattern_entry *entry = &search->entries[search->next - 1];
        search->next = entry->shorter;
        if (wildcard_matches(entry->pattern, search->name, steps)) {
            return entry;
        }
    }
    return NULL;
}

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
    /* With room for every class pattern, selecting cannot fail. */
    if (!vec_reserve(&index->selected, index->types.count)) {
        return error_no_memory(error);
    }
    return true;
}

bool rule_index_check_pace(const struct rule_index *index, struct error *error)
{
    if (index->steps <= RULES_SPARE_STEPS + index->names * RULES_STEPS_PER_NAME) {
        return budget_check(error);
    }
    return error_set(error, ERROR_TOO_LARGE,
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
    for (;;) {
        struct pattern_entry *found = patterns_next(&search->members, &index->steps);
        if (found || search->next_type == index->selected.count) {
            return found;
        }
        const struct pattern_entry *type = index->selected.at[search->next_type++];
        search->members =
            patterns_search(index->members.at + type->first, type->count, search->member);
        index->steps++;
    }
}
