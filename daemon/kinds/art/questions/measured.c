#include "kinds/art/questions/measured.h"

#include "kinds/art/select/timing_join.h"

bool measured_read(struct subject *subject, struct error *error)
{
    const struct measurement *measurement = &subject_choices(subject)->measurement;
    struct measure_request request = weights_request(&subject->inputs);

    if (!choices_measure(&subject->inputs, subject->question->tx, error)) {
        return false;
    }
    if (measurement->timing.event) {
        measure_describe(&measurement->timing, json_object(subject->question->answer, "measured"));
        return true;
    }
    json_text(subject->question->answer, "measured", NULL);
    return !request.event || measure_explain_absence(measurement, &request, error);
}

bool measured_describe(const struct subject *subject, const struct item *item, cJSON *object,
                       struct error *error)
{
    const struct join start = {.timing = &subject_choices(subject)->measurement.timing,
                               .dex = &item->unit->dex->dex};
    const struct timed *timed = NULL;
    struct join join = start;
    int64_t overloads = 0;

    while (item->kind == ITEM_METHOD && !timed && join_next(&join)) {
        timed = join.method == item->index ? join.timed : NULL;
    }
    bool ok = join_close(&join, true, error);
    if (!timed) {
        json_text(object, "measured", NULL);
        return ok;
    }
    for (join = start; join_next(&join);) {
        overloads += join.timed == timed;
    }
    cJSON *figures = json_object(object, "measured");
    json_text(figures, "name", timed->name);
    json_integer(figures, "overloads", overloads);
    measure_describe_method(start.timing, timed, figures);
    return join_close(&join, ok, error);
}
