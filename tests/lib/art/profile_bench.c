/*
 * Times reading and writing profiles of version 009 or later, against inflating them alone.
 * Each figure is the thread's CPU time, summed over the files, in the best of several rounds.
 */
#include <stdio.h>
#include <time.h>

#include "archive/compress.h"
#include "art/layout.h"
#include "art/profile_read.h"
#include "art/profile_write.h"
#include "base/cursor.h"
#include "base/file.h"

enum {
    ROUNDS = 5
};

/* Kept from file to file, as a worker would. */
struct bench {
    struct span file;
    struct buffer scratch;
    struct items items;
    struct error error;
};

static const struct profile_limits limits = PROFILE_LIMITS_DEFAULT;

static bool inflate_part(struct bench *worker, size_t offset, size_t stored_size, size_t size)
{
    uint8_t *room = buffer_reserve(&worker->scratch, size);
    struct span stored = {worker->file.data + offset, stored_size};

    if (!room) {
        return error_no_memory(&worker->error);
    }
    if (size == 0) {
        return true;
    }
    return inflate_exactly(stored, room, size, &worker->error);
}

/* Trusts the file, which has been read before. */
static bool inflate_only(struct bench *worker)
{
    struct cursor in = cursor_over(worker->file);
    const char *signature = (const char *)cursor_take(&in, SIGNATURE_BYTES).data;
    const struct profile_version *row =
        in.overrun ? NULL
                   : profile_version_find((int)strtol(signature + sizeof PROFILE_MAGIC, NULL, 10));

    if (!row || !row->is_packed) {
        return error_set(&worker->error, ERROR_INVALID, "nothing in it is compressed");
    }
    if (!row->has_sections) {
        cursor_take(&in, row->group_bytes);
        size_t size = cursor_u32(&in);
        size_t stored_size = cursor_u32(&in);
        return inflate_part(worker, worker->file.size - stored_size, stored_size, size);
    }
    bool ok = true;
    for (size_t left = cursor_u32(&in); ok && left > 0; left--) {
        bool known = cursor_u32(&in) <= SECTION_METHODS;
        size_t offset = cursor_u32(&in);
        size_t stored_size = cursor_u32(&in);
        size_t size = cursor_u32(&in);
        if (known) {
            ok = inflate_part(worker, offset, stored_size, size);
        }
    }
    return ok;
}

static bool read_and_load(struct bench *worker)
{
    struct profile profile;
    bool ok = profile_read(&profile, worker->file, NULL, &limits, &worker->error);
    for (size_t i = 0; ok && i < profile.groups.count; i++) {
        ok = profile_load(&profile, i, &worker->items, &worker->error);
    }
    profile_fini(&profile);
    return ok;
}

static bool read_and_write(struct bench *worker)
{
    struct profile profile;
    struct write_summary summary;
    bool ok = profile_read(&profile, worker->file, NULL, &limits, &worker->error);
    if (ok) {
        ok = profile_write(&profile, profile.version, &(struct dex_set){0}, SIZE_MAX,
                           &worker->scratch, &summary, &worker->error);
    }
    worker->scratch.size = 0;
    profile_fini(&profile);
    return ok;
}

static const struct step {
    const char *name;
    bool (*run)(struct bench *worker);
} steps[] = {
    {"read and load", read_and_load},
    {"read and write", read_and_write},
    {"inflate only", inflate_only},
};

static double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool time_step(struct bench *worker, const struct step *step, double *total)
{
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_milliseconds();
        if (!step->run(worker)) {
            return false;
        }
        double taken = cpu_milliseconds() - start;
        best = round == 0 ? taken : MIN(best, taken);
    }
    *total += best;
    return true;
}

int main(int argc, char **argv)
{
    struct bench worker = {0};
    struct buffer file = {0};
    double totals[COUNT_OF(steps)] = {0};
    bool ok = true;

    if (argc < 2) {
        fputs("usage: profile-bench FILE...\n", stderr);
        return EXIT_FAILURE;
    }
    for (int i = 1; ok && i < argc; i++) {
        file.size = 0;
        ok = file_read(argv[i], SIZE_MAX, &file, &worker.error);
        worker.file = buffer_span(&file);
        for (size_t step = 0; ok && step < COUNT_OF(steps); step++) {
            ok = time_step(&worker, &steps[step], &totals[step]);
            if (!ok) {
                error_prefix(&worker.error, "%s", argv[i]);
            }
        }
    }
    for (size_t step = 0; ok && step < COUNT_OF(steps); step++) {
        printf("%-15s %9.3f ms a file, %5.2f times\n", steps[step].name, totals[step] / (argc - 1),
               totals[step] / totals[COUNT_OF(steps) - 1]);
    }
    if (!ok) {
        fprintf(stderr, "%s\n", worker.error.message);
    }
    buffer_fini(&file);
    buffer_fini(&worker.scratch);
    items_fini(&worker.items);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
