#include "art/profile_write.h"

#include "archive/zip_write.h"
#include "art/write_flat.h"
#include "art/write_sections.h"

/* Sizes and offsets in a file have 32 bits, and deflate can add a little. */
#define MAX_PLAIN_BYTES ((size_t)INT32_MAX)

const char *loss_name(enum loss loss)
{
    static const char *const names[LOSS_COUNT] = {
        [LOSS_METHOD_FLAGS] = "method_flags", [LOSS_METHODS] = "methods",
        [LOSS_CLASSES] = "classes",           [LOSS_NO_PRELOAD_CLASSES] = "no_preload_classes",
        [LOSS_CALL_SITES] = "call_sites",     [LOSS_RECEIVERS] = "receivers",
        [LOSS_ANNOTATIONS] = "annotations",
    };
    return names[loss];
}

static bool check_group_count(const struct plan *plan, struct error *error)
{
    return plan->count <= plan->layout->max_groups ||
           error_set(error, ERROR_TOO_LARGE,
                     "the profile has %zu groups, but version %03d holds at most %zu", plan->count,
                     plan->layout->number, plan->layout->max_groups);
}

bool profile_write(const struct profile *profile, int version, const struct dex_set *code,
                   size_t max_plain_bytes, struct buffer *out, struct write_summary *summary,
                   struct error *error)
{
    struct plan plan;
    struct writer writer = {.plan = &plan,
                            .max_plain_bytes = MIN(max_plain_bytes, MAX_PLAIN_BYTES)};

    bool ok = plan_init(&plan, profile, version, code, true, error) &&
              check_group_count(&plan, error) &&
              (plan.layout->has_sections ? write_sections(&writer, out, error)
                                         : write_flat(&writer, out, error)) &&
              buffer_check(out, error);
    *summary = writer.summary;
    summary->lost[LOSS_ANNOTATIONS] = plan.lost_annotations;
    writer_fini(&writer);
    plan_fini(&plan);
    return ok;
}

bool profile_measure(const struct profile *profile, int version, const struct dex_set *code,
                     size_t *group_bytes, struct error *error)
{
    struct plan plan;
    struct writer writer = {.plan = &plan};

    bool ok = plan_init(&plan, profile, version, code, false, error);
    for (size_t i = 0; ok && i < plan.count; i++) {
        ok = writer_load(&writer, i, error);
        if (ok) {
            group_bytes[i] =
                plan.layout->has_sections ? measure_sections(&writer) : measure_flat(&writer);
        }
    }
    writer_fini(&writer);
    plan_fini(&plan);
    return ok;
}

/* Stored, since a profile is compressed already. */
bool profile_write_dm(struct span profile_file, struct buffer *out, struct error *error)
{
    return zip_write(&(struct zip_item){"primary.prof", profile_file, .stored = true}, 1, out,
                     error);
}
