/* Polls a subject. Counts a selection of Mono methods, and how it changes over one share. */
#include "kinds/art/questions/catalog.h"
#include "kinds/mono/questions.h"
#include "query/invocation.h"

bool count_subject_votes(const struct subject *subject, struct mono_votes *votes,
                         struct error *error)
{
    return mono_votes_take(votes, &subject->counts, &subject->options.mono_patterns,
                           subject->question->min_merged_devices, error);
}

static void describe_selection(const struct mono_votes *votes, const struct criteria *criteria,
                               cJSON *object)
{
    struct amount amount = {0};

    for (size_t i = 0; i < votes->methods.count; i++) {
        amount.items[ITEM_METHOD] +=
            ruling_admits(mono_votes_judge(votes, criteria, &votes->methods.at[i]).ruling);
    }
    amount_describe(amount, object);
}

static bool sweep(const struct mono_votes *votes, const struct merge_options *options,
                  const char *option, cJSON *answer, struct error *error)
{
    struct criteria criteria = options->own.criteria;
    bool of_packages = options->also_packages.count > 0 && !strcmp(option, "min_package_share");
    int64_t *share = of_packages ? &criteria.min_package_share : &criteria.min_device_share;

    if (!of_packages && strcmp(option, "min_device_share") != 0) {
        return error_set(error, ERROR_INVALID,
                         "sweep: must be min_device_share or, with --also-package, "
                         "min_package_share");
    }
    json_text(answer, "option", option);
    json_number(answer, "value", (double)*share / (double)SHARE_PERCENT);
    cJSON *points = json_array(answer, "points");
    for (*share = 0; *share <= SHARE_WHOLE; *share += SHARE_PERCENT) {
        cJSON *point = json_object(points, NULL);
        json_integer(point, "value", *share / SHARE_PERCENT);
        describe_selection(votes, &criteria, point);
    }
    return true;
}

bool mono_what_if(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    struct mono_votes votes;
    bool ok = count_subject_votes(subject, &votes, error);

    if (ok) {
        describe_selection(&votes, &subject->options.own.criteria, question->answer);
        cJSON *warnings = json_array(question->answer, "warnings");
        for (enum mono_option option = 0; option < MONO_OPTION_COUNT; option++) {
            if (votes.idle[option]) {
                json_printf(warnings, NULL, "--%s leaves no method out", mono_option_name(option));
            }
        }
    }
    ok = ok && invocation_write(subject->document, question->answer, error) &&
         (!question->sweep || sweep(&votes, &subject->options, question->sweep,
                                    json_object(question->answer, "sweep"), error));
    mono_votes_fini(&votes);
    return ok;
}
