#include "text/wildcard.h"

#include <assert.h>

#include "base/vec.h"

struct pattern pattern_of(const char *text)
{
    return (struct pattern){text, (uint32_t)strlen(text), (uint32_t)strcspn(text, WILDCARDS)};
}

static struct span head_of(struct pattern pattern)
{
    return (struct span){(const uint8_t *)pattern.text, pattern.head};
}

static int compare_bytes(struct span a, struct span b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

int pattern_compare(struct pattern a, struct pattern b)
{
    int order = compare_bytes(head_of(a), head_of(b));
    return order ? order : strcmp(a.text + a.head, b.text + b.head);
}

/*
 * Every place in the pattern that the name so far can lead to. Following them all at once needs
 * no backtracking.
 */
struct places {
    const char *pattern;
    size_t first;
    size_t end;
    bool live[PATTERN_MAX_BYTES + 2];
};

/* Lets each live star also match nothing, and drops the places that can no longer matter. */
static void settle(struct places *places)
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

static void advance(struct places *places, char byte, bool inside_character)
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
static bool tail_matches(struct pattern pattern, struct span name)
{
    const char *at = pattern.text + pattern.size - 1;
    for (size_t left = name.size; *at != '*' && *at != '?'; at--) {
        if (left == 0 || name.data[--left] != (uint8_t)*at) {
            return false;
        }
    }
    return true;
}

bool wildcard_matches(struct pattern pattern, struct span name, uint64_t *steps)
{
    ++*steps;
    if (pattern_is_literal(pattern)) {
        return span_equal(head_of(pattern), name);
    }
    if (!tail_matches(pattern, name) || !span_starts_with(name, pattern.text, pattern.head)) {
        return false;
    }
    assert(pattern.size <= PATTERN_MAX_BYTES);

    struct places places;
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

void patterns_link(struct pattern_entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t other = (uint32_t)i;
        for (; other > 0; other = entries[other - 1].shorter) {
            struct pattern earlier = entries[other - 1].pattern;
            if (span_starts_with(head_of(entries[i].pattern), earlier.text, earlier.head)) {
                break;
            }
        }
        entries[i].shorter = other;
    }
}

/* Each head that starts the name also starts the last head that sorts no later than the name. */
struct pattern_search patterns_search(struct pattern_entry *entries, size_t count, struct span name)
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

struct pattern_entry *patterns_next(struct pattern_search *search, uint64_t *steps)
{
    while (search->next > 0) {
        struct pattern_entry *entry = &search->entries[search->next - 1];
        search->next = entry->shorter;
        if (wildcard_matches(entry->pattern, search->name, steps)) {
            return entry;
        }
    }
    return NULL;
}
