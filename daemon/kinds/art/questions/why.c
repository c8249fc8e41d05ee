/* Finds the items of one name, with votes or without, and explains each. */
#include "kinds/art/questions/explain.h"
#include "kinds/art/questions/measured.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/search.h"

struct inquiry {
    struct search search;
    cJSON *items;
    int64_t found;
};

/* A dex file that merely refers to a name has nothing to say of it. */
static bool consider(struct inquiry *inquiry, struct catalog *catalog, struct item item,
                     bool defined, struct error *error)
{
    if ((!defined && item.at == NOWHERE && !item.included) ||
        !name_pattern_is(&inquiry->search.pattern, catalog_name(catalog, &item)) ||
        inquiry->found++ >= MAX_EXPLAINED) {
        return true;
    }
    if (!explain_item(catalog, item, json_object(inquiry->items, NULL), error)) {
        return false;
    }
    if (item.kind == ITEM_METHOD || !catalog->choice->preloaded_file) {
        return true;
    }
    item.kind = ITEM_PRELOADED;
    return explain_item(catalog, item, json_object(inquiry->items, NULL), error);
}

static bool look_in(struct inquiry *inquiry, struct catalog *catalog, const struct dex_total *unit,
                    struct error *error)
{
    const struct dex *dex = &unit->dex->dex;
    bool ok = true;

    for (uint32_t type = 0; ok && type < dex->id.type_ids; type++) {
        uint32_t method;
        uint32_t end;
        bool named = name_pattern_starts_with(&inquiry->search.pattern, dex_type(dex, type));
        if (named) {
            ok = consider(inquiry, catalog, item_at(unit, ITEM_CLASS, type),
                          dex_defines_type(dex, type), error);
        } else if (!dex_mapping(dex)) {
            continue;
        }
        for (dex_class_methods(dex, type, &method, &end); ok && method < end; method++) {
            if (named || dex_method_moved(dex, method)) {
                ok = consider(inquiry, catalog, item_at(unit, ITEM_METHOD, method),
                              dex_defines_method(dex, method), error);
            }
        }
    }
    for (uint32_t i = 0; ok && i < unit->sum.items.names.count; i++) {
        ok = consider(inquiry, catalog, item_at(unit, ITEM_CLASS, TYPE_NAMED + i), false, error);
    }
    return ok;
}

static bool is_searched(const struct search *search, size_t place)
{
    for (size_t i = 0; i < search->catalogs.count; i++) {
        if (search->catalogs.at[i].choice->in_scope[place]) {
            return true;
        }
    }
    return false;
}

/* The classes without votes, and the methods of the class that was named. */
static bool offer_defined(struct name_pattern *pattern, const struct dex *dex,
                          struct nearest *nearest, struct error *error)
{
    struct buffer name = {0};

    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        uint32_t method = 0;
        uint32_t end = 0;
        if (!dex_defines_type(dex, type)) {
            continue;
        }
        nearest_offer(nearest, name_pattern_respell(pattern, dex_type(dex, type)));
        if (name_pattern_starts_with(pattern, dex_type(dex, type))) {
            dex_class_methods(dex, type, &method, &end);
        }
        for (; method < end; method++) {
            name.size = 0;
            dex_append_method(dex, method, &name);
            if (dex_defines_method(dex, method) && buffer_string(&name)) {
                nearest_offer(nearest, name_pattern_respell(pattern, buffer_string(&name)));
            }
        }
    }
    bool ok = buffer_check(&name, error);
    buffer_fini(&name);
    return ok;
}

static bool explain_absence(struct search *search, const struct subject *subject,
                            struct error *error)
{
    const struct dex_set *code = &subject->inputs.code.own;
    const char *typed = subject->question->text;
    struct nearest nearest;

    for (size_t place = 0; place < code->count; place++) {
        const struct dex *dex = &code->at[place].dex;
        for (uint32_t type = 0; !is_searched(search, place) && type < dex->id.type_ids; type++) {
            if (dex_defines_type(dex, type) &&
                name_pattern_starts_with(&search->pattern, dex_type(dex, type))) {
                return error_set(error, ERROR_NOT_FOUND, "%.255s is in %s, which %s", typed,
                                 code->at[place].jar,
                                 subject->question->file ? "that file does not cover"
                                                         : "these options leave out");
            }
        }
    }
    bool ok = search_nearest(search, typed, &nearest, error);
    for (size_t place = 0; ok && place < code->count; place++) {
        ok = offer_defined(&search->pattern, &code->at[place].dex, &nearest, error);
    }
    if (!ok) {
        return false;
    }
    error_format(error, ERROR_NOT_FOUND, "the registered code has no method or class \"%.200s\"",
                 typed);
    return nearest_suggest(&nearest, error);
}

static bool look_everywhere(struct inquiry *inquiry, bool partial, struct error *error)
{
    bool ok = true;

    inquiry->search.pattern.partial = partial;
    for (size_t i = 0; ok && i < inquiry->search.catalogs.count; i++) {
        struct catalog *catalog = &inquiry->search.catalogs.at[i];
        for (size_t j = 0; ok && j < catalog->totals.units.count; j++) {
            ok = look_in(inquiry, catalog, &catalog->totals.units.at[j], error);
        }
    }
    inquiry->search.pattern.partial = false;
    return ok;
}

bool art_why(struct subject *subject, struct error *error)
{
    cJSON *answer = subject->question->answer;
    struct inquiry inquiry = {.items = json_array(answer, "items")};
    bool ok = search_open(&inquiry.search, subject, error) && measured_read(subject, error) &&
              look_everywhere(&inquiry, false, error) &&
              (inquiry.found > 0 || look_everywhere(&inquiry, true, error));

    json_integer(answer, "omitted", MAX(inquiry.found - MAX_EXPLAINED, 0));
    ok = ok && (inquiry.found > 0 || explain_absence(&inquiry.search, subject, error));
    return search_close(&inquiry.search, ok, error);
}
