/* Counts a selection of Mono methods, finds them by name, and explains their verdicts. */
#include "kinds/mono/questions.h"

#include "base/nearest.h"
#include "base/utf8.h"
#include "kinds/mono/votes.h"
#include "merge/options.h"
#include "mono/key.h"

/* The votes as a merge would count them. They need mono_votes_fini() even after a failure. */
static bool count_subject_votes(const struct subject *subject, struct mono_votes *votes,
                                struct error *error)
{
    return mono_votes_count(votes, &subject->counts, &mono_options_of(&subject->inputs)->patterns,
                            subject->question->min_merged_devices, error);
}

static void describe_selection(const struct mono_votes *votes, const struct mono_options *options,
                               cJSON *object)
{
    struct amount amount = {0};

    for (size_t i = 0; i < votes->methods.count; i++) {
        amount.items[ITEM_METHOD] +=
            ruling_admits(mono_votes_judge(votes, options, &votes->methods.at[i]).ruling);
    }
    amount_describe(amount, object);
}

static bool sweep(const struct mono_votes *votes, const struct mono_options *given,
                  const char *option, cJSON *answer, struct error *error)
{
    struct mono_options options = *given;
    bool of_packages = given->merge.also_packages.count > 0 && !strcmp(option, "min_package_share");
    int64_t *share = of_packages ? &options.min_package_share : &options.min_device_share;

    if (!of_packages && strcmp(option, "min_device_share") != 0) {
        return error_set(error, ERROR_INVALID,
                         "sweep: must be min_device_share or, with --also-package, "
                         "min_package_share");
    }
    json_text(answer, "option", option);
    json_number(answer, "value", share_percent(*share));
    cJSON *points = json_array(answer, "points");
    for (*share = 0; *share <= SHARE_WHOLE; *share += SHARE_PERCENT) {
        cJSON *point = json_object(points, NULL);
        json_integer(point, "value", *share / SHARE_PERCENT);
        describe_selection(votes, &options, point);
    }
    return true;
}

static bool describe_what_if(const struct subject *subject, const struct mono_votes *votes,
                             struct error *error)
{
    const struct question *question = subject->question;
    const struct mono_options *options = mono_options_of(&subject->inputs);

    describe_selection(votes, options, question->answer);
    cJSON *sweepable = json_object(question->answer, "sweepable");
    json_number(sweepable, "min_device_share", share_percent(options->min_device_share));
    if (options->merge.also_packages.count > 0) {
        json_number(sweepable, "min_package_share", share_percent(options->min_package_share));
    }
    merge_counts_list_set_aside(&subject->counts, json_array(question->answer, "set_aside"));
    cJSON *warnings = json_array(question->answer, "warnings");
    for (enum mono_option option = 0; option < MONO_OPTION_COUNT; option++) {
        if (votes->idle[option]) {
            json_printf(warnings, NULL, "--%s leaves no method out", mono_option_name(option));
        }
    }
    if (!subject_write_invocation(subject, error)) {
        return false;
    }
    if (!question->sweep) {
        return true;
    }
    return sweep(votes, options, question->sweep, json_object(question->answer, "sweep"), error);
}

static bool what_if(struct subject *subject, struct error *error)
{
    struct mono_votes votes;
    bool ok = count_subject_votes(subject, &votes, error);

    if (ok) {
        ok = describe_what_if(subject, &votes, error);
    }
    mono_votes_fini(&votes);
    return ok;
}

struct method_finder {
    const struct subject *subject;
    const struct mono_options *options;
    struct mono_votes votes;
    const char *wanted; /* folded */
    struct buffer typed;
    struct buffer spelled;
    struct buffer folded;
    VEC(const struct voted_method *) hits; /* the most votes first */
    struct nearest nearest;                /* only if there is no hit */
};

typedef void speller(struct span key, struct buffer *out);
typedef bool matcher(struct method_finder *finder, struct span key);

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

static const char *spell(struct method_finder *finder, speller *append, struct span key)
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

static bool has_text(struct method_finder *finder, struct span key)
{
    return name_contains(fold(spell(finder, mono_append_line, key), &finder->folded),
                         finder->wanted) ||
           name_contains(fold(spell(finder, append_bare_name, key), &finder->folded),
                         finder->wanted);
}

static bool has_name(struct method_finder *finder, struct span key)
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
static bool finder_open(struct method_finder *finder, const struct subject *subject,
                        matcher *matches, struct error *error)
{
    const struct mono_votes *votes = &finder->votes;

    *finder =
        (struct method_finder){.subject = subject, .options = mono_options_of(&subject->inputs)};
    finder->wanted = fold(subject->question->text, &finder->typed);
    if (!count_subject_votes(subject, &finder->votes, error)) {
        return false;
    }
    for (size_t i = 0; i < votes->methods.count; i++) {
        const struct voted_method *method = &votes->methods.at[i];
        if (matches(finder, method->key) && !vec_push(&finder->hits, method)) {
            return error_no_memory(error);
        }
    }
    vec_sort(&finder->hits, compare_hits);
    nearest_init(&finder->nearest, subject->question->text);
    for (size_t i = 0; finder->hits.count == 0 && i < votes->methods.count; i++) {
        nearest_offer(&finder->nearest,
                      spell(finder, mono_append_member, votes->methods.at[i].key));
    }
    return true;
}

/* Returns `ok`, unless memory ran out meanwhile. */
static bool finder_close(struct method_finder *finder, bool ok, struct error *error)
{
    struct buffer *buffers[] = {&finder->typed, &finder->spelled, &finder->folded};

    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i]->failed) {
            ok = error_no_memory(error);
        }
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
static cJSON *describe(struct method_finder *finder, const struct voted_method *method,
                       enum ruling ruling, cJSON *list)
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

static bool search(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    cJSON *items = json_array(question->answer, "items");
    struct method_finder finder;

    if (!check_only(question, error)) {
        return false;
    }
    bool ok = finder_open(&finder, subject, has_text, error);

    for (size_t i = 0; ok && i < finder.hits.count; i++) {
        enum ruling ruling =
            mono_votes_judge(&finder.votes, finder.options, finder.hits.at[i]).ruling;
        if (only_keeps(question, ruling_admits(ruling)) && page_takes(&question->page)) {
            describe(&finder, finder.hits.at[i], ruling, items);
        }
    }
    page_describe(&question->page, question->answer);
    /* No code is registered for Mono, so every known method has votes. */
    cJSON *unvoted = json_object(question->answer, "unvoted");
    json_array(unvoted, "items");
    json_integer(unvoted, "total", 0);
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

/*
 * Sets `*share`, a member of `trial`, to the highest value up to `most` that admits the method. It
 * asks the judge, so the value holds whatever the other options are. If not even 0 admits it, it
 * sets `most` and returns false.
 */
static bool lower_until_admitted(const struct mono_votes *votes, const struct voted_method *method,
                                 const struct mono_options *trial, int64_t *share, int64_t most)
{
    int64_t admitting = -1;
    int64_t refusing = most + 1;

    while (refusing - admitting > 1) {
        *share = (admitting + refusing) / 2;
        if (ruling_admits(mono_votes_judge(votes, trial, method).ruling)) {
            admitting = *share;
        } else {
            refusing = *share;
        }
    }
    *share = admitting >= 0 ? admitting : most;
    return admitting >= 0;
}

/* The options with the highest thresholds that admit the method; unchanged if there are none. */
static struct mono_options admitting_options(const struct method_finder *finder,
                                             const struct voted_method *method)
{
    const struct mono_votes *votes = &finder->votes;
    const struct mono_options *given = finder->options;
    struct mono_options trial = *given;

    if (lower_until_admitted(votes, method, &trial, &trial.min_device_share,
                             given->min_device_share)) {
        return trial;
    }
    /* Too few packages have it at all. It must still reach the share of devices in one of them. */
    trial.min_package_share = 0;
    lower_until_admitted(votes, method, &trial, &trial.min_device_share, given->min_device_share);
    lower_until_admitted(votes, method, &trial, &trial.min_package_share, given->min_package_share);
    return trial;
}

static void describe_lowered(const char *key, int64_t given, int64_t lowered, cJSON *list,
                             struct buffer *text)
{
    double percent = (double)lowered / (double)SHARE_PERCENT;

    if (lowered < given) {
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "option", key);
        json_number(entry, "value", percent);
        buffer_printf(text, " %s %g", option_name_of(key).text, percent);
    }
}

/* Lists the thresholds that together would admit the method, and says so at the end of `text`. */
static void describe_admission(const struct method_finder *finder,
                               const struct voted_method *method, cJSON *list, struct buffer *text)
{
    const struct mono_options *given = finder->options;
    struct mono_options lowered = admitting_options(finder, method);
    size_t before = text->size;

    describe_lowered("min_device_share", given->min_device_share, lowered.min_device_share, list,
                     text);
    describe_lowered("min_package_share", given->min_package_share, lowered.min_package_share, list,
                     text);
    if (text->size > before) {
        buffer_text(text, " would admit it.");
    }
}

static void state_reason(struct method_finder *finder, const struct voted_method *method,
                         struct mono_verdict verdict, cJSON *object)
{
    const struct mono_options *options = finder->options;
    const struct mono_votes *votes = &finder->votes;
    double percent = (double)options->min_device_share / (double)SHARE_PERCENT;
    int64_t needed = share_needed(votes->voters, options->min_device_share);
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
            (long long)share_needed(votes->packages, options->min_package_share));
    }
    describe_admission(finder, method, json_array(object, "admitted_by"), text);
    json_text(object, "explanation", text_of(text));
}

static void explain(struct method_finder *finder, const struct voted_method *method, cJSON *list)
{
    struct mono_verdict verdict = mono_votes_judge(&finder->votes, finder->options, method);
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

static bool why(struct subject *subject, struct error *error)
{
    cJSON *answer = subject->question->answer;
    cJSON *items = json_array(answer, "items");
    struct method_finder finder;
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

const struct answerer mono_answerers[] = {
    {"what-if", what_if}, {"search", search}, {"why", why}, {0}};
