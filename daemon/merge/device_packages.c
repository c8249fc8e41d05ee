#include "merge/device_packages.h"

#include "merge/merge_counts.h"
#include "store/sizes.h"
#include "tally/stream_kind.h"

void package_counter_fini(struct package_counter *counter)
{
    for (size_t i = 0; i < counter->streams.count; i++) {
        vec_free(&counter->streams.at[i].by_slot);
    }
    vec_free(&counter->streams);
    vec_free(&counter->last_devices);
    intern_table_fini(&counter->names);
}

/* Gives the package's number plus one, or 0 if the name is empty. */
static bool number_package(struct package_counter *counter, const char *name, size_t *number,
                           struct error *error)
{
    *number = 0;
    if (!*name) {
        return true;
    }
    if (!intern_table_add(&counter->names, span_of_text(name), number, error)) {
        return false;
    }
    if (*number == counter->last_devices.count && !vec_push(&counter->last_devices, 0)) {
        return error_no_memory(error);
    }
    ++*number;
    return true;
}

static bool read_packages(struct package_counter *counter, struct tx *tx,
                          struct stream_packages *packages, struct error *error)
{
    struct arena arena = {0};
    struct slot_rows slots;
    bool ok = store_list_slots(tx, packages->stream, &arena, &slots, error);

    if (ok && slots.count > 0) {
        size_t end = (size_t)vec_last(&slots)->number + 1;
        ok = vec_zeroed(&packages->by_slot, end) ? true : error_no_memory(error);
    }
    for (size_t i = 0; ok && i < slots.count; i++) {
        ok = number_package(counter, package_of_key(slots.at[i].key),
                            &packages->by_slot.at[slots.at[i].number], error);
    }
    arena_fini(&arena);
    return ok;
}

static bool find_packages(struct package_counter *counter, struct tx *tx, int64_t stream,
                          struct stream_packages **packages, struct error *error)
{
    for (size_t i = 0; i < counter->streams.count; i++) {
        if (counter->streams.at[i].stream == stream) {
            *packages = &counter->streams.at[i];
            return true;
        }
    }
    if (!vec_push(&counter->streams, (struct stream_packages){.stream = stream})) {
        return error_no_memory(error);
    }
    *packages = vec_last(&counter->streams);
    return read_packages(counter, tx, *packages, error);
}

/* Whether that is a package, and the device has not been seen with it before. */
static bool meet(struct package_counter *counter, size_t number, int64_t device)
{
    if (number == 0 || counter->last_devices.at[number - 1] == device) {
        return false;
    }
    counter->last_devices.at[number - 1] = device;
    return true;
}

static bool count_in_stream(struct package_counter *counter, struct tx *tx, int64_t device,
                            const struct device_stream_row *member, int64_t *count,
                            struct error *error)
{
    const struct stream_kind *kind = stream_kind_find(member->kind);
    struct stream_packages *packages;
    size_t number;

    if (!kind || !kind->spans_packages) {
        bool ok = number_package(counter, member->package, &number, error);
        *count += ok && meet(counter, number, device);
        return ok;
    }
    if (!find_packages(counter, tx, member->stream, &packages, error)) {
        return false;
    }
    for (struct roster_reader in = roster_open(member->roster); roster_next(&in);) {
        if ((size_t)in.slot < packages->by_slot.count) {
            *count += meet(counter, packages->by_slot.at[in.slot], device);
        }
    }
    return true;
}

bool package_counter_count(struct package_counter *counter, struct tx *tx, int64_t device,
                           int64_t build, int64_t *count, struct error *error)
{
    struct arena arena = {0};
    struct device_stream_rows members;
    bool ok = store_list_device_streams(tx, device, build, &arena, &members, error);

    *count = 0;
    for (size_t i = 0; ok && i < members.count; i++) {
        ok = count_in_stream(counter, tx, device, &members.at[i], count, error);
    }
    arena_fini(&arena);
    return ok;
}
