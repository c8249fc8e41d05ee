/* Finds Mono methods by a part of their name, or by all of it, and explains their verdicts. */
#include "base/nearest.h"
#include "base/utf8.h"
#include "kinds/art/questions/explain.h"
#include "kinds/mono/files.h"
#include "kinds/mono/questions.h"
#include "mono/key.h"

struct finder {
    const struct subject *subject;
    const struct criteria *criteria;
    struct mono_votes votes;
    const char *wanted; /* folded */
    struct buffer typed;
    struct buffer spelled;
    struct buffer folded;
    VEC(const struct voted_method *) hits; /* the most votes first */
    struct nearest nearest;                /* only if there is no hit */
};

typedef void speller(struct span key, struct buffer *out);
typedef bool matcher(struct finder *finder, struct span key);

static const char *text_of(struct buffer *buffer)
{
    const char *text = buffer_string(buffer);
    return text ? text : "";
}

/* Evens out how people write one name: without blanks, and with a dot for : :: / and +. */
static const char *fold(const char *text, struct buffer *out)
{
    out->size = 0;
    for (; *text; text++) {
        if (*text != ' ' && !(text[0] == ':' && text[1] == ':')) {
            buffer_u8(out, (uint8_t)(strchr(":/+", *text) ? '.' : *text));
        }
    }
    return text_of(out);
}

static const char *spell(struct finder *finder, speller *append, struct span key)
{
    finder->spelled.size = 0;
    append(key, &finder->spelled);
    return text_of(&finder->spelled);
}

/* "N.G`1:Add", which stands for every instance of a generic type. */
static void append_bare_name(struct span key, struct buffer *out)
{
    struct mono_method method;
    struct mono_type type;

    mono_method_parse(key, &method);
    mono_type_parse(method.type, &type);
    buffer_printf(out, "%s:%s", type.name + (type.name[0] == '.'), method.name);
}

static bool has_text(struct finder *finder, struct span key)
{
    return strcasestr(fold(spell(finder, mono_append_line, key), &finder->folded),
                      finder->wanted) ||
           strcasestr(fold(spell(finder, append_bare_name, key), &finder->folded), finder->wanted);
}

static bool has_name(struct finder *finder, struct span key)
{
    static speller *const spellers[] = {append_bare_name, mono_append_member, mono_append_method,
                                        mono_append_line};
    size_t size = strlen(finder->wanted);

    for (size_t i = 0; i < COUNT_OF(spellers); i++) {
        const char *name = fold(spell(finder, spellers[i], key), &finder->folded);
        if (strncmp(name, finder->wanted, size) == 0 && (!name[size] || name[size] == '(')) {
            return true;
        }
    }
    return false;
}

static int compare_hits(const void *left, const void *right)
{
    const struct voted_method *a = *(const struct voted_method *const *)left;
    const struct voted_method *b = *(const struct voted_method *const *)right;
    return a->votes != b->votes ? COMPARE(b->votes, a->votes) : COMPARE(a, b);
}

/* The finder needs finder_close() even after a failure. */
static bool finder_open(struct finder *finder, const struct subject *subject, matcher *matches,
                        struct error *error)
{
    const struct mono_votes *votes = &finder->votes;

    *finder = (struct finder){.subject = subject, .criteria = &subject->options.own.criteria};
    finder->wanted = fold(subject->question->text, &finder->typed);
    bool ok = count_subject_votes(subject, &finder->votes, error);
    for (size_t i = 0; ok && i < votes->methods.count; i++) {
        ok = !matches(finder, votes->methods.at[i].key) ||
             vec_push(&finder->hits, &votes->methods.at[i]) || error_no_memory(error);
    }
    vec_sort(&finder->hits, compare_hits);
    nearest_init(&finder->nearest, subject->question->text);
    for (size_t i = 0; ok && finder->hits.count == 0 && i < votes->methods.count; i++) {
        nearest_offer(&finder->nearest,
                      spell(finder, mono_append_member, votes->methods.at[i].key));
    }
    return ok;
}

/* Returns `ok`, unless memory ran out meanwhile. */
static bool finder_close(struct finder *finder, bool ok, struct error *error)
{
    struct buffer *buffers[] = {&finder->typed, &finder->spelled, &finder->folded};

    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        ok = buffer_check(buffers[i], error) && ok;
        buffer_fini(buffers[i]);
    }
    vec_free(&finder->hits);
    mono_votes_fini(&finder->votes);
    return ok;
}

static void append_module(struct span key, struct buffer *out)
{
    utf8_append_printable(out, mono_module_of(key));
}

/* With the fields of an ART method, so that one table can show either. */
static cJSON *describe(struct finder *finder, const struct voted_method *method, enum ruling ruling,
                       cJSON *list)
{
    cJSON *object = json_object(list, NULL);
    int64_t packages = 0;

    for (const struct package_votes *vote = method->by_package; vote; vote = vote->next) {
        packages++;
    }
    json_text(object, "kind", "method");
    json_text(object, "name", spell(finder, mono_append_line, method->key));
    json_text(object, "java_name", spell(finder, mono_append_member, method->key));
    json_text(object, "jar", spell(finder, append_module, method->key));
    json_text(object, "file", MONO_LISTING);
    json_integer(object, "votes", method->votes);
    json_integer(object, "top_votes", finder->votes.voters);
    json_percent(object, "percent", method->votes, finder->votes.voters);
    json_integer(object, "packages", packages);
    json_bool(object, "selected", ruling_admits(ruling));
    json_text(object, "flags", "");
    json_text(object, "rule", ruling_name(ruling));
    return object;
}

bool mono_search(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    cJSON *items = json_array(question->answer, "items");
    struct finder finder;
    bool ok = finder_open(&finder, subject, has_text, error) && check_only(question, error);

    for (size_t i = 0; ok && i < finder.hits.count; i++) {
        enum ruling ruling =
            mono_votes_judge(&finder.votes, finder.criteria, finder.hits.at[i]).ruling;
        if (only_keeps(question, ruling_admits(ruling)) && page_takes(&question->page)) {
            describe(&finder, finder.hits.at[i], ruling, items);
        }
    }
    page_describe(&question->page, question->answer);
    cJSON *names = json_array(question->answer, "nearest");
    for (size_t i = 0; i < finder.nearest.count; i++) {
        json_text(names, NULL, finder.nearest.at[i].text);
    }
    return finder_close(&finder, ok, error);
}

static void append_reason(const struct voted_method *method, enum ruling ruling, struct buffer *out)
{
    if (ruling == RULING_EXCLUDED) {
        buffer_printf(out, "Out: --%s leaves it out.", mono_option_name(method->dropped_by));
    } else {
        buffer_printf(out, "%s: %s.", ruling_admits(ruling) ? "In" : "Out", ruling_reason(ruling));
    }
}

static void state_reason(struct finder *finder, const struct voted_method *method,
                         struct mono_verdict verdict, cJSON *object)
{
    const struct criteria *criteria = finder->criteria;
    const struct mono_votes *votes = &finder->votes;
    double percent = (double)criteria->min_device_share / (double)SHARE_PERCENT;
    int64_t needed = share_needed(votes->voters, criteria->min_device_share);
    struct buffer *text = &finder->spelled;

    text->size = 0;
    append_reason(method, verdict.ruling, text);
    json_number(object, "threshold_percent", percent);
    if (votes->packages == 1) {
        json_integer(object, "votes_needed", needed);
        buffer_printf(text,
                      " It has %lld vote%s, and the threshold is %lld (%g%% of %lld devices).",
                      (long long)method->votes, method->votes == 1 ? "" : "s", (long long)needed,
                      percent, (long long)votes->voters);
    } else {
        json_text(object, "votes_needed", NULL);
        buffer_printf(
            text,
            " It reaches the share of devices (%g%%) in %lld of %lld packages, and must in %lld.",
            percent, (long long)verdict.packages, (long long)votes->packages,
            (long long)share_needed(votes->packages, criteria->min_package_share));
    }
    json_text(object, "explanation", text_of(text));
}

static void explain(struct finder *finder, const struct voted_method *method, cJSON *list)
{
    struct mono_verdict verdict = mono_votes_judge(&finder->votes, finder->criteria, method);
    cJSON *object = describe(finder, method, verdict.ruling, list);

    state_reason(finder, method, verdict, object);
    json_integer(object, "code_bytes", 0);
    json_object(object, "flag_votes");
    json_array(object, "receivers");
    cJSON *packages = json_array(object, "by_package");
    for (const struct package_votes *vote = method->by_package; vote; vote = vote->next) {
        cJSON *entry = json_object(packages, NULL);
        json_text(entry, "name", subject_package_name(finder->subject, vote->package));
        json_integer(entry, "votes", vote->devices);
        json_integer(entry, "devices", vote->package->devices);
    }
    json_integer(object, "hidden_packages", 0);
    json_text(object, "measured", NULL);
}

bool mono_why(struct subject *subject, struct error *error)
{
    cJSON *answer = subject->question->answer;
    cJSON *items = json_array(answer, "items");
    struct finder finder;
    bool ok = finder_open(&finder, subject, has_name, error);

    if (ok && finder.hits.count == 0) {
        error_format(error, ERROR_NOT_FOUND, "no profile has a method \"%.200s\"",
                     subject->question->text);
        ok = nearest_suggest(&finder.nearest, error);
    }
    for (size_t i = 0; ok && i < MIN(finder.hits.count, MAX_EXPLAINED); i++) {
        explain(&finder, finder.hits.at[i], items);
    }
    json_text(answer, "measured", NULL);
    json_integer(answer, "omitted", MAX((int64_t)finder.hits.count - MAX_EXPLAINED, 0));
    return finder_close(&finder, ok, error);
}
