/* Finds the methods and classes whose names contain a text. */
#include "kinds/art/questions/search.h"

#include "kinds/art/questions/questions.h"

/* Looks in the file that was asked for, or else in all files of the first output. */
static bool open_catalogs(struct search *search, struct error *error)
{
    struct subject *subject = search->subject;
    const struct choices *choices = choices_of(&subject->inputs);
    const struct choice *chosen = subject_choice(subject);

    /* A catalog must not move, so make room for all at once. */
    if (!vec_reserve(&search->catalogs, choices->count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        if (subject->question->file ? choice != chosen : choice->output != chosen->output) {
            continue;
        }
        struct catalog *catalog = &search->catalogs.at[search->catalogs.count++];
        if (!catalog_add_up(catalog, subject, choice, &subject->counts, true, error)) {
            return false;
        }
        for (size_t j = 0; j < catalog->totals.units.count; j++) {
            struct searched_dex dex = {catalog, &catalog->totals.units.at[j]};
            if (!arena_push(&search->arena, &search->dex_files, dex)) {
                return error_no_memory(error);
            }
        }
    }
    return true;
}

bool search_answer(struct subject *subject, bool (*answer)(struct search *, struct error *),
                   struct error *error)
{
    struct search search = {.subject = subject};

    if (!subject_needs_code(subject, error)) {
        return false;
    }
    name_pattern_init(&search.pattern, subject->question->text ? subject->question->text : "");
    bool ok = open_catalogs(&search, error);
    if (ok) {
        ok = answer(&search, error);
    }
    for (size_t i = 0; i < search.catalogs.count; i++) {
        ok = catalog_close(&search.catalogs.at[i], ok, error);
    }
    vec_free(&search.catalogs);
    arena_fini(&search.arena);
    return name_pattern_close(&search.pattern, ok, error);
}

bool search_offer(void *context, const char *name)
{
    struct search *search = context;

    nearest_offer(&search->nearest, name_pattern_respell(&search->pattern, name));
    return false;
}

bool search_nearest(struct search *search, struct error *error)
{
    nearest_init(&search->nearest, search->subject->question->text);
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!catalog_list(&search->catalogs.at[i], search_offer, search, error)) {
            return false;
        }
    }
    return true;
}

static bool is_about_preloaded(const struct search *search)
{
    const char *asked = search->subject->question->file;
    const char *preloaded = subject_choice(search->subject)->preloaded_file;

    return asked && preloaded && strcmp(asked, preloaded) == 0;
}

static bool is_wanted(void *context, const char *name)
{
    struct search *search = context;

    if (is_about_preloaded(search) && strstr(name, "->")) {
        return false;
    }
    return name_pattern_within(&search->pattern, name);
}

bool search_list(struct search *search, struct catalog *catalog, struct error *error)
{
    return catalog_list(catalog, is_wanted, search, error);
}

enum item_kind search_judges_as(const struct search *search, enum item_kind kind)
{
    return is_about_preloaded(search) ? ITEM_PRELOADED : kind;
}

bool search_visit_unvoted(struct search *search, struct catalog *catalog, unvoted_visitor *visit,
                          void *context, struct error *error)
{
    /* Without a text, the answer would be a list of the whole code. */
    if (!*search->pattern.text) {
        return true;
    }
    return unvoted_visit(catalog, is_wanted, search, visit, context, error);
}

struct search_hit {
    struct catalog *catalog;
    const struct named_line *line;
    int64_t votes;
    bool in_signature;
};

struct unvoted_hit {
    struct catalog *catalog;
    struct item item;
};

/* What a search has found so far. Its vectors are in the search's arena. */
struct search_hits {
    struct search *search;
    VEC(struct search_hit) lines;
    VEC(struct unvoted_hit) late; /* without votes, and with the text only in their signature */
    bool any_name;                /* matched, even if `only` left it out */
    cJSON *items;                 /* the list that the page is filling */
};

static int compare_hits(const void *left, const void *right)
{
    const struct search_hit *a = left;
    const struct search_hit *b = right;
    int order = COMPARE(a->in_signature, b->in_signature);

    order = order ? order : COMPARE(b->votes, a->votes);
    order = order ? order : COMPARE(a->catalog, b->catalog);
    return order ? order : COMPARE(a->line, b->line);
}

static bool find_lines(struct search_hits *hits, struct catalog *catalog, struct error *error)
{
    struct search *search = hits->search;

    if (!search_list(search, catalog, error)) {
        return false;
    }
    hits->any_name |= catalog->lines.count > 0;
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        struct finding finding =
            finding_of_line(&catalog->judge, line, search_judges_as(search, line->kind));
        if (!only_keeps(search->subject->question, finding.selected)) {
            continue;
        }
        struct search_hit hit = {catalog, line, finding.verdict.votes,
                                 name_pattern_in_signature(&search->pattern, line->name)};
        if (!arena_push(&search->arena, &hits->lines, hit)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static void page_line(struct search_hits *hits, const struct search_hit *hit)
{
    if (page_takes(&hits->search->subject->question->page)) {
        enum item_kind kind = search_judges_as(hits->search, hit->line->kind);
        struct finding finding = finding_of_line(&hit->catalog->judge, hit->line, kind);
        finding_describe(hit->catalog, &finding, json_object(hits->items, NULL));
    }
}

static void page_unvoted(struct search_hits *hits, struct unvoted_hit hit)
{
    if (page_takes(&hits->search->subject->question->page)) {
        hit.item.kind = search_judges_as(hits->search, hit.item.kind);
        struct finding finding = finding_of_item(&hit.catalog->judge, hit.item);
        finding_describe(hit.catalog, &finding, json_object(hits->items, NULL));
    }
}

static bool take_unvoted(void *context, struct catalog *catalog, struct item item, const char *name,
                         struct error *error)
{
    struct search_hits *hits = context;
    struct search *search = hits->search;
    struct page *page = &search->subject->question->page;
    struct unvoted_hit hit = {catalog, item};

    hits->any_name = true;
    if (!only_keeps(search->subject->question, false)) {
        return true;
    }
    /* Once the page is full, the rest are only counted, and their order does not matter. */
    bool is_page_full = page->total - page->offset >= page->limit;
    if (is_page_full || !name_pattern_in_signature(&search->pattern, name)) {
        page_unvoted(hits, hit);
        return true;
    }
    return arena_push(&search->arena, &hits->late, hit) ? true : error_no_memory(error);
}

static bool find_unvoted(struct search_hits *hits, struct error *error)
{
    struct search *search = hits->search;

    if (hits->any_name && !only_keeps(search->subject->question, false)) {
        return true;
    }
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!search_visit_unvoted(search, &search->catalogs.at[i], take_unvoted, hits, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < hits->late.count; i++) {
        page_unvoted(hits, hits->late.at[i]);
    }
    return true;
}

/* For a text that no name has. The names without votes are offered too. */
static bool suggest(struct search *search, struct error *error)
{
    if (!search_nearest(search, error)) {
        return false;
    }
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!unvoted_visit(&search->catalogs.at[i], search_offer, search, NULL, NULL, error)) {
            return false;
        }
    }
    return true;
}

static bool answer_search(struct search *search, struct error *error)
{
    struct question *question = search->subject->question;
    struct search_hits hits = {.search = search, .items = json_array(question->answer, "items")};

    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (!find_lines(&hits, &search->catalogs.at[i], error)) {
            return false;
        }
    }
    vec_sort(&hits.lines, compare_hits);
    for (size_t i = 0; i < hits.lines.count; i++) {
        page_line(&hits, &hits.lines.at[i]);
    }
    page_describe(&question->page, question->answer);

    /* The page runs on into a second list, so `total` and `items` have only the lines. */
    int64_t lines = question->page.total;
    cJSON *unvoted = json_object(question->answer, "unvoted");
    hits.items = json_array(unvoted, "items");
    if (!find_unvoted(&hits, error)) {
        return false;
    }
    json_integer(unvoted, "total", question->page.total - lines);
    if (!hits.any_name && !suggest(search, error)) {
        return false;
    }
    cJSON *names = json_array(question->answer, "nearest");
    for (size_t i = 0; i < search->nearest.count; i++) {
        json_text(names, NULL, search->nearest.at[i].text);
    }
    return true;
}

bool art_search(struct subject *subject, struct error *error)
{
    if (!check_only(subject->question, error)) {
        return false;
    }
    return search_answer(subject, answer_search, error);
}
