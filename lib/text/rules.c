/*
 * Parses a text profile into rules, and matches names against them. A line is one of:
 *
 *   {package}Lclass;
 *   {package}HSPLclass;->name(arguments)result+]Ldeclared;Lreceiver;,Lreceiver;
 *
 * The annotation, the letters and the inline caches after "+" are optional. The first malformed
 * line fails the whole text, with a message that quotes the bad part and says how to write it.
 */
#include "text/rules.h"

#include <assert.h>

#include "base/lines.h"
#include "base/utf8.h"
#include "dex/descriptor.h"
#include "dex/dex_names.h"
#include "text/rule_index.h"

enum {
    QUOTED_BYTES = 200
};

static struct span span_of(const char *text, size_t size)
{
    return (struct span){(const uint8_t *)text, size};
}

static bool refuse(struct span part, const char *fault, struct error *error)
{
    return error_set(error, ERROR_BAD_FILE, "\"%.*s\" %s", (int)MIN(part.size, QUOTED_BYTES),
                     (const char *)part.data, fault);
}

static bool check_descriptor(struct span type, struct error *error)
{
    if (descriptor_is_valid((const char *)type.data, type.size)) {
        return true;
    }
    return refuse(type,
                  memchr(type.data, '.', type.size)
                      ? "has dots; write a class such as java.util.Map as Ljava/util/Map;"
                      : "is not a type descriptor such as Ljava/util/Map; or [I",
                  error);
}

/* Cuts the first descriptor from a run of them, without checking it. */
static struct span first_descriptor(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size && text[at] == '[') {
        at++;
    }
    if (at < size && strchr("BCDFIJSVZ", text[at])) {
        return span_of(text, at + 1);
    }
    const char *end = memchr(text, ';', size);
    return span_of(text, end ? (size_t)(end + 1 - text) : size);
}

static bool check_wildcard(struct rule_pattern pattern, struct error *error)
{
    if (pattern.size > PATTERN_MAX_BYTES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "a class or method with wildcards has %u bytes; the limit is %d",
                         pattern.size, PATTERN_MAX_BYTES);
    }
    if (strchr(pattern.text, '.')) {
        return refuse(span_of_text(pattern.text),
                      "has dots; write classes such as java.util.** as Ljava/util/**;", error);
    }
    return true;
}

static bool check_type(struct rule_pattern type, struct error *error)
{
    struct span whole = span_of(type.text, type.size);
    if (pattern_is_literal(type)) {
        return check_descriptor(whole, error);
    }
    if (!check_wildcard(type, error)) {
        return false;
    }
    /* It must end with its only semicolon, or with a wildcard that can stand for one. */
    size_t stop = strcspn(type.text, ";(),+\t");
    bool closed = strcmp(type.text + stop, ";") == 0 ||
                  (stop == type.size && strchr(WILDCARDS, type.text[stop - 1]));
    if (!closed || !strchr("L[" WILDCARDS, type.text[0])) {
        return refuse(whole, "is not a class pattern such as Ljava/util/**;", error);
    }
    return true;
}

static bool check_signature(const char *open, const char *close, struct error *error)
{
    for (const char *at = open + 1; at < close;) {
        struct span type = first_descriptor(at, (size_t)(close - at));
        if (!check_descriptor(type, error)) {
            return false;
        }
        at += type.size;
    }
    return check_descriptor(span_of_text(close + 1), error);
}

static bool check_member(struct rule_pattern member, struct error *error)
{
    const char *open = member.text + strcspn(member.text, "();/[,\t");
    const char *close = *open == '(' ? open + 1 + strcspn(open + 1, "()") : open;
    bool has_name = open > member.text;
    bool has_arguments = *open == '(' && *close == ')';
    bool has_result = has_arguments && close[1] != '\0' && !strpbrk(close + 1, "()");

    if (!has_name || !has_result) {
        return refuse(span_of_text(member.text),
                      "is not a method such as get(I)Ljava/lang/Object; or, for any signature, "
                      "get(**)**",
                      error);
    }
    return pattern_is_literal(member) ? check_signature(open, close, error)
                                      : check_wildcard(member, error);
}

bool rule_next_cache(const char **caches, struct cache_text *cache)
{
    if (**caches == '\0') {
        return false;
    }
    bool declares = **caches == ']';
    const char *start = *caches + declares;
    size_t size = declares ? strcspn(start, "]") : strlen(start);

    cache->declared = declares ? first_descriptor(start, size) : span_of(start, 0);
    cache->receivers = span_of(start + cache->declared.size, size - cache->declared.size);
    *caches = start + size;
    return true;
}

bool rule_next_receiver(struct span *receivers, struct span *receiver)
{
    if (receivers->size == 0) {
        return false;
    }
    const uint8_t *comma = memchr(receivers->data, ',', receivers->size);
    size_t size = comma ? (size_t)(comma - receivers->data) : receivers->size;
    size_t taken = size + (comma != NULL);

    *receiver = (struct span){receivers->data, size};
    *receivers = (struct span){receivers->data + taken, receivers->size - taken};
    return true;
}

static bool check_receivers(struct span receivers, struct error *error)
{
    if (span_equal(receivers, span_of_text(MISSING_TYPES_MARK)) ||
        span_equal(receivers, span_of_text(MEGAMORPHIC_MARK))) {
        return true;
    }
    for (struct span receiver; rule_next_receiver(&receivers, &receiver);) {
        if (!check_descriptor(receiver, error)) {
            return false;
        }
    }
    return true;
}

static bool check_caches(const char *caches, struct error *error)
{
    bool declares = *caches == ']';

    for (struct cache_text cache; rule_next_cache(&caches, &cache);) {
        if (declares && !check_descriptor(cache.declared, error)) {
            return false;
        }
        if (!check_receivers(cache.receivers, error)) {
            return false;
        }
    }
    return true;
}

/* The flag letters in front, if a class follows them. Alone, "S" is the type short. */
static size_t count_letters(const char *text)
{
    size_t count = strspn(text, FLAG_LETTERS);
    return text[count] && strchr("L[" WILDCARDS, text[count]) ? count : 0;
}

static bool parse_class_line(const char *text, struct rule *rule, struct error *error)
{
    size_t letters = count_letters(text);

    rule->type = pattern_of(text + letters);
    rule->member = pattern_of("");
    if (!check_type(rule->type, error)) {
        if (strchr(text, '(')) {
            return refuse(span_of_text(text), "lacks the \"->\" between a class and its method",
                          error);
        }
        return false;
    }
    if (letters > 0) {
        return refuse(
            span_of_text(text),
            "is a class, which takes no letters; remove them, or add ->**(**)** for its methods",
            error);
    }
    return true;
}

/* Cuts `text` into its parts. */
static bool parse_method_line(char *text, char *arrow, struct rule *rule, struct error *error)
{
    char *member = arrow + strlen("->");
    char *plus = strchr(member, '+');

    *arrow = '\0';
    if (plus) {
        *plus = '\0';
        rule->caches = plus + 1;
    }
    size_t letters = count_letters(text);
    for (size_t i = 0; i < letters; i++) {
        rule->flags |= 1U << (strchr(FLAG_LETTERS, text[i]) - FLAG_LETTERS);
    }
    /* A method without letters is hot. */
    if (letters == 0) {
        rule->flags = METHOD_HOT;
    }
    rule->type = pattern_of(text + letters);
    /* A dotted name passes here, since check_type() has better advice for it. */
    if (!strchr("L[" WILDCARDS, rule->type.text[0]) && !strchr(text, '.')) {
        return refuse(span_of_text(text), "must be letters from HSP, then a class such as La/B;",
                      error);
    }
    bool whole_class = strcmp(member, "*") == 0;
    rule->member = pattern_of(whole_class ? "**" : member);
    if (!check_type(rule->type, error)) {
        return false;
    }
    if (!whole_class && !check_member(rule->member, error)) {
        return false;
    }
    if (!check_caches(rule->caches, error)) {
        return error_wrap(error, "inline cache");
    }
    return true;
}

bool annotation_check(const char *package, struct error *error)
{
    if (!label_check("annotation", package, error)) {
        error->code = ERROR_BAD_FILE;
        return false;
    }
    if (strpbrk(package, ":}")) {
        return refuse(span_of_text(package), "cannot be an annotation, for its \":\" or \"}\"",
                      error);
    }
    return true;
}

/* Takes "{package}" from the front of the line, if it is there. */
static bool take_annotation(struct span *line, struct arena *arena, struct rule *rule,
                            struct error *error)
{
    if (line->data[0] != '{') {
        return true;
    }
    const uint8_t *close = memchr(line->data, '}', line->size);
    if (!close) {
        return refuse(*line, "lacks the \"}\" that ends its annotation", error);
    }
    struct span package = {line->data + 1, (size_t)(close - line->data) - 1};
    *line = (struct span){close + 1, line->size - package.size - 2};
    if (package.size == 0) {
        return true;
    }
    rule->package = arena_copy(arena, package.data, package.size);
    if (!rule->package) {
        return error_no_memory(error);
    }
    return annotation_check(rule->package, error);
}

/* Takes a line from lines_next(), and keeps its text in `arena`. */
static bool rule_parse(struct span line, struct arena *arena, struct rule *rule,
                       struct error *error)
{
    *rule = (struct rule){.text = arena_copy(arena, line.data, line.size), .caches = ""};
    if (!take_annotation(&line, arena, rule, error)) {
        return false;
    }
    char *text = dex_spell_copy(arena, line_without_comment(line));
    if (!text || !rule->text) {
        return error_no_memory(error);
    }
    char *arrow = strstr(text, "->");
    return arrow ? parse_method_line(text, arrow, rule, error)
                 : parse_class_line(text, rule, error);
}

struct rule_reader {
    struct lines lines;
    size_t rules;
    size_t wildcards;
};

/* Parses the line that the reader is at, and holds the file to its limits. */
static bool read_rule(struct rule_reader *reader, struct span line, struct arena *arena,
                      struct rule *rule, struct error *error)
{
    size_t number = reader->lines.number;

    if (!rule_parse(line, arena, rule, error)) {
        return error_wrap(error, "line %zu", number);
    }
    rule->number = number;
    reader->rules++;
    reader->wildcards += !rule_is_literal(rule);
    if (reader->rules > RULES_MAX_LINES || reader->wildcards > RULES_MAX_WILDCARD_LINES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "line %zu: the limit is %d rules, %d of them with wildcards", number,
                         RULES_MAX_LINES, RULES_MAX_WILDCARD_LINES);
    }
    return true;
}

static bool parse_lines(struct span text, struct rules *rules, struct error *error)
{
    struct rule_reader reader = {0};

    if (!lines_init(&reader.lines, text, error)) {
        return false;
    }
    for (struct span line; lines_next(&reader.lines, &line);) {
        struct rule rule;
        if (!read_rule(&reader, line, &rules->arena, &rule, error)) {
            return false;
        }
        if (!vec_push(rules, rule)) {
            return error_no_memory(error);
        }
    }
    /* The index points into the array of rules, so it comes after the last has been added. */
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
    if (!parse_lines(text, *rules, error)) {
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

    /* The caller learns of this from rules_check_pace(). */
    if (!rule_index_check_pace(index, &too_slow)) {
        return 0;
    }
    index->names++;
    rule_index_select(index, descriptor);
    for (struct pattern_entry *found; (found = rule_index_next(index, &search));) {
        /* An entry keeps its rules' flags, so that many repeated lines are walked only once. */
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

static struct rule_line line_of_rule(const struct rule *rule)
{
    struct rule_line line = {.number = rule->number, .text = rule->text, .matched = rule->matched};

    if (rule_is_literal(rule)) {
        line.type = rule->type.text;
        line.member = rule->member.text;
    }
    return line;
}

struct rule_line rules_line(const struct rules *rules, size_t index)
{
    assert(index < rules->count);
    return line_of_rule(&rules->at[index]);
}

bool rules_each_line(struct span text, rule_line_visitor *visit, void *context, struct error *error)
{
    struct rule_reader reader = {0};
    bool ok = lines_init(&reader.lines, text, error);

    for (struct span line; ok && lines_next(&reader.lines, &line);) {
        struct arena arena = {0};
        struct rule rule;
        ok = read_rule(&reader, line, &arena, &rule, error);
        if (ok) {
            ok = visit(context, line_of_rule(&rule), error);
        }
        arena_fini(&arena);
    }
    return ok;
}
