/*
 * Finds the file of a result that another file is an edition of. Names say little: a tree has two
 * files called boot-image-profile.txt, and people rename theirs. So the candidates are the files of
 * the same form. Those that cover the jars of most of the other file's lines stay, however their
 * thresholds differ, and of these the one whose lines are most like the other file's wins.
 */
#include "kinds/art/questions/diff.h"

#include "base/budget.h"
#include "base/lines.h"
#include "text/rule.h"
#include "text/syntax.h"

enum {
    /* A few stray lines of other jars must not make ART's file pass for the whole platform's. */
    ENOUGH_COVERED_PERCENT = 98
};

enum file_form {
    FORM_PROFILE,
    FORM_STARTUP,
    FORM_CLASS_LIST
};

/* A file's lines by jar. A profile also has classes of other jars, so its methods say more. */
struct jar_counts {
    VEC(int64_t) of[2]; /* classes and methods, by the place of the jar's first dex file */
    bool has_methods;
};

struct candidate_file {
    const char *name;
    int64_t covered; /* how many of the other file's lines are of jars that this one has lines of */
    double likeness; /* the lines that both have, as a share of those that either has */
    int name_fit;
};

struct matcher {
    const struct diff *diff;
    struct counterpart_search *search;
    struct code code;
    struct intern_table other_names;
    struct jar_counts other;
    struct jar_counts own; /* of the candidate in hand */
    struct buffer content; /* likewise */
    struct buffer spare;
    VEC(struct candidate_file) candidates; /* in the order of the search's names */
};

static bool is_method_line(struct span line)
{
    return span_contains(line, "->");
}

static size_t count_letters(struct span line)
{
    size_t count = 0;

    while (count < line.size && strchr(FLAG_LETTERS, line.data[count])) {
        count++;
    }
    return count;
}

/* Without a comment, and without a method's letters and inline caches. */
static struct span name_in_line(struct span whole)
{
    struct span line = line_without_comment(whole);

    if (!is_method_line(line)) {
        return line;
    }
    const uint8_t *start = line.data + count_letters(line);
    const uint8_t *plus = memchr(line.data, '+', line.size);
    return (struct span){start, (size_t)((plus ? plus : line.data + line.size) - start)};
}

static enum file_form form_of_name(const char *path)
{
    const char *name = file_base_name(path);

    if (span_has_suffix(span_of_text(name), "preloaded-classes")) {
        return FORM_CLASS_LIST;
    }
    return strcmp(name, "startup-prof.txt") == 0 ? FORM_STARTUP : FORM_PROFILE;
}

static bool has_only_startup_methods(struct span text)
{
    struct lines lines;
    struct error checked_already;

    if (!lines_init(&lines, text, &checked_already)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        bool is_method = is_method_line(line_without_comment(line));
        if (is_method && !memchr(line.data, 'S', count_letters(line))) {
            return false;
        }
    }
    return true;
}

static bool find_form(struct diff_file file, enum file_form *form, struct error *error)
{
    const char *name = file.name ? file_base_name(file.name) : "";
    enum text_syntax syntax;

    if (!text_find_syntax(file.content, &syntax, error)) {
        return false;
    }
    if (syntax == SYNTAX_EITHER) {
        *form = form_of_name(name);
    } else if (syntax == SYNTAX_CLASS_LIST) {
        *form = FORM_CLASS_LIST;
    } else if (strcasestr(name, "startup") || strcasestr(name, "baseline")) {
        /* The letters can mislead: some baseline profiles have S on every line. */
        *form = strcasestr(name, "startup") ? FORM_STARTUP : FORM_PROFILE;
    } else {
        *form = has_only_startup_methods(file.content) ? FORM_STARTUP : FORM_PROFILE;
    }
    return true;
}

/* Whether it is that file of any output, or its part for ART's jars. */
static bool is_edition_of(const char *name, const char *wanted)
{
    const char *base = file_base_name(name);
    const char *wanted_base = file_base_name(wanted);

    return strcmp(base, wanted_base) == 0 || (span_has_prefix(span_of_text(base), "art.") &&
                                              strcmp(base + strlen("art."), wanted_base) == 0);
}

enum {
    FIT_NONE,
    FIT_BASE_NAME,
    FIT_OUTPUT /* the path ends in the output's folder and the file's name */
};

static int fit_of_name(const char *name, const char *path)
{
    if (!path || strcmp(file_base_name(name), file_base_name(path)) != 0) {
        return FIT_NONE;
    }
    if (!strchr(name, '/') || !span_has_suffix(span_of_text(path), name)) {
        return FIT_BASE_NAME;
    }
    size_t before = strlen(path) - strlen(name);
    return before == 0 || path[before - 1] == '/' ? FIT_OUTPUT : FIT_BASE_NAME;
}

static bool list_candidates(struct matcher *matcher, enum file_form form, struct error *error)
{
    const struct counterpart_search *search = matcher->search;

    for (size_t i = 0; i < search->names.count; i++) {
        const char *name = search->names.at[i];
        bool fits =
            search->wanted ? is_edition_of(name, search->wanted) : form_of_name(name) == form;
        struct candidate_file candidate = {name, .name_fit = fit_of_name(name, search->other.name)};
        if (fits && !vec_push(&matcher->candidates, candidate)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool reset_counts(struct jar_counts *counts, size_t places, struct error *error)
{
    counts->has_methods = false;
    for (size_t i = 0; i < COUNT_OF(counts->of); i++) {
        if (!vec_zeroed(&counts->of[i], places)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static void count_name(struct matcher *matcher, struct span name, struct jar_counts *counts)
{
    const struct named_dex *dex = find_dex_of_name(&matcher->code, name, &matcher->spare);
    bool is_method = is_method_line(name);

    counts->has_methods |= is_method;
    if (dex) {
        counts->of[is_method].at[(size_t)(dex - matcher->code.own.at) - dex->position]++;
    }
}

static int64_t lines_of_jar(const struct jar_counts *counts, size_t place)
{
    return counts->of[counts->has_methods].at[place];
}

static bool read_other(struct matcher *matcher, struct error *error)
{
    struct lines lines;

    if (!reset_counts(&matcher->other, matcher->code.own.count, error)) {
        return false;
    }
    if (!lines_init(&lines, matcher->search->other.content, error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        struct span name = name_in_line(line);
        size_t number;
        if (!budget_check(error)) {
            return false;
        }
        if (!intern_table_add(&matcher->other_names, name, &number, error)) {
            return false;
        }
        count_name(matcher, name, &matcher->other);
    }
    return true;
}

static bool score_candidate(struct matcher *matcher, struct candidate_file *candidate,
                            struct error *error)
{
    struct lines lines;
    size_t shared = 0;
    size_t either = matcher->other_names.words.count;

    if (!reset_counts(&matcher->own, matcher->code.own.count, error)) {
        return false;
    }
    matcher->content.size = 0;
    if (!store_read_result_file(matcher->diff->question->tx, matcher->search->result,
                                candidate->name, &matcher->content, error)) {
        return false;
    }
    if (!lines_init(&lines, buffer_span(&matcher->content), error)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        struct span name = name_in_line(line);
        size_t number;
        bool is_shared = intern_table_find(&matcher->other_names, name, &number);
        shared += is_shared;
        either += !is_shared;
        count_name(matcher, name, &matcher->own);
    }
    for (size_t i = 0; i < matcher->code.own.count; i++) {
        candidate->covered += lines_of_jar(&matcher->own, i) ? lines_of_jar(&matcher->other, i) : 0;
    }
    /* Of files that share no line with the other, the smallest is most like it. */
    candidate->likeness = (double)(shared + 1) / (double)(either + 1);
    return budget_check(error);
}

static bool score_candidates(struct matcher *matcher, struct error *error)
{
    const struct question *question = matcher->diff->question;

    if (!store_list_result_code(question->tx, matcher->search->result, question->arena,
                                &matcher->code.files, error)) {
        return false;
    }
    budget_begin_exempt();
    bool ok = code_open(question->tx, &matcher->code, error);
    budget_end_exempt();
    if (!ok || !read_other(matcher, error)) {
        return false;
    }
    budget_begin_exempt();
    for (size_t i = 0; ok && i < matcher->candidates.count; i++) {
        ok = score_candidate(matcher, &matcher->candidates.at[i], error);
    }
    budget_end_exempt();
    return ok ? buffer_check(&matcher->spare, error) : false;
}

/* For two that cover enough. If that is nothing, only their names can tell them apart. */
static bool is_better(const struct candidate_file *a, const struct candidate_file *b)
{
    if (a->covered == 0) {
        return a->name_fit > b->name_fit;
    }
    if ((a->name_fit == FIT_OUTPUT) != (b->name_fit == FIT_OUTPUT)) {
        return a->name_fit == FIT_OUTPUT;
    }
    return a->likeness > b->likeness;
}

/* Returns NULL if there is no candidate. */
static const char *choose(const struct matcher *matcher)
{
    const struct candidate_file *best = NULL;
    int64_t most = 0;

    for (size_t i = 0; i < matcher->candidates.count; i++) {
        most = MAX(most, matcher->candidates.at[i].covered);
    }
    for (size_t i = 0; i < matcher->candidates.count; i++) {
        const struct candidate_file *candidate = &matcher->candidates.at[i];
        bool covers_enough = 100 * candidate->covered >= ENOUGH_COVERED_PERCENT * most;
        if (covers_enough && (!best || is_better(candidate, best))) {
            best = candidate;
        }
    }
    return best ? best->name : NULL;
}

static bool match(struct matcher *matcher, struct error *error)
{
    enum file_form form;

    if (!find_form(matcher->search->other, &form, error)) {
        return false;
    }
    /* Only an app has a startup profile. */
    if (form == FORM_STARTUP && matcher->diff->kind->boot_image_merge) {
        form = FORM_PROFILE;
    }
    if (!list_candidates(matcher, form, error)) {
        return false;
    }
    if (matcher->candidates.count > 1 && !score_candidates(matcher, error)) {
        return false;
    }
    matcher->search->found = choose(matcher);
    return true;
}

bool art_find_counterpart(const struct diff *diff, struct counterpart_search *search,
                          struct error *error)
{
    struct matcher matcher = {.diff = diff, .search = search, .other_names.borrows = true};
    bool ok = match(&matcher, error);

    for (size_t i = 0; i < COUNT_OF(matcher.own.of); i++) {
        vec_free(&matcher.own.of[i]);
        vec_free(&matcher.other.of[i]);
    }
    vec_free(&matcher.candidates);
    buffer_fini(&matcher.content);
    buffer_fini(&matcher.spare);
    intern_table_fini(&matcher.other_names);
    code_fini(&matcher.code);
    return ok;
}
