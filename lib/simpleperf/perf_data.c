/*
 * Reads the output of `simpleperf record`. A sample has only addresses, so the records are replayed
 * in order, to know each process's memory maps at the time of each sample.
 *
 * A record is a u32 type, a u16 of flags, a u16 size that includes these, and a body.
 */
#include "simpleperf/tracer.h"

#include "archive/unzstd.h"
#include "simpleperf/perf_file.h"

enum {
    RECORD_MMAP = 1,
    RECORD_COMM = 3,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_SIMPLEPERF = 32768, /* from here on, the flags are the high half of the size */
    RECORD_EVENT_ID = 32774,
};

/* In a record's flags. */
enum {
    MODE_MASK = 7,
    MODE_KERNEL = 1,
    MODE_GUEST_KERNEL = 4,
};

/* Bits of an attr's sample type. */
enum {
    HAS_IP = 1 << 0,
    HAS_THREAD = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    HAS_COUNTERS = 1 << 4,
    HAS_CALLCHAIN = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_CPU = 1 << 7,
    HAS_PERIOD = 1 << 8,
    HAS_STREAM = 1 << 9,
    HAS_LEADING_ID = 1 << 16,
};

/* Bits of its read format. */
enum {
    READ_TIMES = 3,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
};

enum {
    HEAD_BYTES = 8,
    WORD = sizeof(uint64_t),
    MMAP2_FILE_ID_BYTES = 24,
    PROT_JIT = 0x4000,
    /* A forked process copies a few dozen nodes for its first map, and then fewer and fewer. */
    BYTES_PER_MAP_NODE = 8,
    SPARE_MAP_NODES = 1 << 16,
};

/* In a call chain, these values say whose frames follow. */
#define FIRST_MARKER ((uint64_t)-4095)
#define MARKER_KERNEL ((uint64_t)-128)
#define MARKER_USER ((uint64_t)-512)

struct perf_replay {
    struct tracer *tracer;
    struct perf_header header;
    struct perf_symbols symbols;
    struct map_pool maps;
    struct unzstd zstd;
    struct buffer inflated; /* starts with a record that is not whole yet */
};

struct perf_record {
    uint32_t type;
    bool in_kernel;
    struct cursor body;
};

static bool replay_map(struct perf_replay *replay, struct perf_record *record, struct error *error)
{
    struct cursor *in = &record->body;
    uint32_t pid = (uint32_t)cursor_u64(in); /* the high half is the thread */
    struct memory_map map = {.start = cursor_u64(in)};
    uint64_t size = cursor_u64(in);
    size_t process;

    map.end = map.start + MIN(size, UINT64_MAX - map.start);
    map.offset = cursor_u64(in);
    if (record->type == RECORD_MMAP2) {
        cursor_take(in, MMAP2_FILE_ID_BYTES);
        map.is_jit = cursor_u64(in) & PROT_JIT;
    }
    const char *path = cursor_string(in);
    if (record->in_kernel) {
        return true;
    }
    if (!tracer_process(replay->tracer, pid, &process, error)) {
        return false;
    }
    /* Any of an app's files tells its package, whether or not a sample falls in it. */
    struct span package;
    if (app_of_path(span_of_text(path), &package) &&
        !tracer_note_app(replay->tracer, process, package, error)) {
        return false;
    }
    map.file = perf_symbols_file(&replay->symbols, path);
    return space_map(&replay->maps, &replay->tracer->processes.at[process].space, map, error);
}

static bool replay_name(struct perf_replay *replay, struct cursor *in, struct error *error)
{
    uint32_t pid = cursor_u32(in);
    uint32_t tid = cursor_u32(in);
    const char *name = cursor_string(in);

    /* A process has the name of its main thread. */
    if (pid != tid) {
        return true;
    }
    return tracer_name_process(replay->tracer, pid, span_of_text(name), error);
}

static bool replay_fork(struct perf_replay *replay, struct cursor *in, struct error *error)
{
    struct tracer *tracer = replay->tracer;
    size_t child;
    size_t parent;

    if (!tracer_process(tracer, cursor_u32(in), &child, error)) {
        return false;
    }
    if (!tracer_process(tracer, cursor_u32(in), &parent, error)) {
        return false;
    }
    /* A new thread is a fork within one process. */
    if (child != parent) {
        space_fork(&tracer->processes.at[parent].space, &tracer->processes.at[child].space);
        tracer->processes.at[child].name = tracer->processes.at[parent].name;
        tracer->processes.at[child].apps = tracer->processes.at[parent].apps;
    }
    return true;
}

static bool replay_ids(struct perf_replay *replay, struct cursor *in, struct error *error)
{
    for (uint64_t left = cursor_u64(in); left > 0 && !in->overrun; left--) {
        uint64_t attr = cursor_u64(in);
        if (!perf_header_add_id(&replay->header, cursor_u64(in), attr, error)) {
            return false;
        }
    }
    return true;
}

static uint64_t word_if(struct cursor *in, bool present)
{
    return present ? cursor_u64(in) : 0;
}

static struct span take_words(struct cursor *in, uint64_t count, uint64_t each)
{
    return cursor_take(in, MIN(count, UINT32_MAX) * each * WORD);
}

static const struct perf_attr *attr_of(const struct perf_replay *replay, struct cursor in)
{
    const struct perf_attr *first = &replay->header.attrs.at[0];
    uint64_t type = first->sample_type;

    if (replay->header.attrs.count == 1 || !(type & (HAS_LEADING_ID | HAS_ID))) {
        return first;
    }
    if (!(type & HAS_LEADING_ID)) {
        take_words(&in, __builtin_popcountll(type & (HAS_IP | HAS_THREAD | HAS_TIME | HAS_ADDRESS)),
                   1);
    }
    return perf_header_attr(&replay->header, cursor_u64(&in));
}

static bool replay_frame(struct perf_replay *replay, uint64_t address, struct error *error)
{
    struct tracer *tracer = replay->tracer;
    const struct memory_map *map =
        space_find(&replay->maps, &tracer->processes.at[tracer->sample.process].space, address);
    struct traced_symbol *symbol = map ? perf_symbols_find(&replay->symbols, map, address) : NULL;

    if (!symbol) {
        return true;
    }
    return tracer_frame(tracer, symbol, error);
}

/* The chain may repeat the leaf, which is harmless, as a method counts once in a stack. */
static bool replay_stack(struct perf_replay *replay, uint64_t leaf, struct cursor chain,
                         bool in_kernel, struct error *error)
{
    if (!in_kernel && !replay_frame(replay, leaf, error)) {
        return false;
    }
    while (cursor_left(&chain) > 0) {
        uint64_t address = cursor_u64(&chain);
        if (address >= FIRST_MARKER) {
            in_kernel = address == MARKER_KERNEL || (in_kernel && address != MARKER_USER);
        } else if (!in_kernel && !replay_frame(replay, address, error)) {
            return false;
        }
    }
    return tracer_charge_frames(replay->tracer, error);
}

static bool replay_sample(struct perf_replay *replay, struct perf_record *record,
                          struct error *error)
{
    struct cursor *in = &record->body;
    const struct perf_attr *attr = attr_of(replay, *in);
    uint64_t type = attr->sample_type;

    word_if(in, type & HAS_LEADING_ID);
    uint64_t leaf = word_if(in, type & HAS_IP);
    uint64_t pid_and_tid = word_if(in, type & HAS_THREAD);
    struct trace_sample sample = {.event = attr->event, .thread = (uint32_t)(pid_and_tid >> 32)};
    sample.time = word_if(in, type & HAS_TIME);
    take_words(in, __builtin_popcountll(type & (HAS_ADDRESS | HAS_ID | HAS_STREAM | HAS_CPU)), 1);
    sample.weight = type & HAS_PERIOD ? cursor_u64(in) : 1;
    if (type & HAS_COUNTERS) {
        uint64_t count = attr->read_format & READ_GROUP ? cursor_u64(in) : 1;
        take_words(in, __builtin_popcountll(attr->read_format & READ_TIMES), 1);
        take_words(in, count, attr->read_format & READ_ID ? 2 : 1);
    }
    struct span chain = take_words(in, word_if(in, type & HAS_CALLCHAIN), 1);

    if (!tracer_counts_event(replay->tracer, sample.event)) {
        return true;
    }
    if (!tracer_process(replay->tracer, (uint32_t)pid_and_tid, &sample.process, error)) {
        return false;
    }
    if (!tracer_sample(replay->tracer, sample, error)) {
        return false;
    }
    return replay_stack(replay, leaf, cursor_over(chain), record->in_kernel, error);
}

static bool replay_body(struct perf_replay *replay, struct perf_record *record, struct error *error)
{
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return replay_map(replay, record, error);
    case RECORD_COMM:
        return replay_name(replay, &record->body, error);
    case RECORD_FORK:
        return replay_fork(replay, &record->body, error);
    case RECORD_SAMPLE:
        return replay_sample(replay, record, error);
    case RECORD_EVENT_ID:
        return replay_ids(replay, &record->body, error);
    case RECORD_COMPRESSED:
        return error_set(error, ERROR_BAD_FILE, "a compressed record lies within another");
    default:
        return true;
    }
}

static bool replay_record(struct perf_replay *replay, struct perf_record *record,
                          struct error *error)
{
    if (!replay_body(replay, record, error)) {
        return false;
    }
    if (record->body.overrun) {
        return error_set(error, ERROR_BAD_FILE, "a record of type %u is shorter than its fields",
                         record->type);
    }
    return true;
}

/* A record that is not all there leaves `in` overrun. */
static bool take_record(struct cursor *in, struct perf_record *record, struct error *error)
{
    record->type = cursor_u32(in);
    uint32_t flags = cursor_u16(in);
    uint32_t size = cursor_u16(in) | (record->type >= RECORD_SIMPLEPERF ? flags << 16 : 0);

    if (!in->overrun && size < HEAD_BYTES) {
        return error_set(error, ERROR_BAD_FILE, "a record has the impossible size %u", size);
    }
    record->in_kernel =
        (flags & MODE_MASK) == MODE_KERNEL || (flags & MODE_MASK) == MODE_GUEST_KERNEL;
    record->body = cursor_over(cursor_take(in, size - HEAD_BYTES));
    if (record->type == RECORD_AUXTRACE) {
        cursor_take(in, cursor_u64(&record->body)); /* its data follows the record */
    }
    return true;
}

static void grow_allowance(struct perf_replay *replay, size_t inflated)
{
    replay->tracer->size += inflated;
    replay->maps.max_nodes = SPARE_MAP_NODES + replay->tracer->size / BYTES_PER_MAP_NODE;
}

static bool replay_compressed(struct perf_replay *replay, struct cursor piece, struct error *error)
{
    struct buffer *inflated = &replay->inflated;
    struct perf_record record;
    size_t waiting = inflated->size;

    if (!unzstd_feed(&replay->zstd, cursor_take_rest(&piece), inflated, error)) {
        return false;
    }
    grow_allowance(replay, inflated->size - waiting);

    struct cursor in = cursor_over(buffer_span(inflated));
    size_t left = inflated->size;
    for (;;) {
        if (!take_record(&in, &record, error)) {
            return false;
        }
        if (in.overrun) {
            break;
        }
        if (!replay_record(replay, &record, error)) {
            return false;
        }
        left = cursor_left(&in);
    }
    /* A record may span pieces, so its start waits for the next one. */
    if (left < inflated->size) {
        memmove(inflated->data, inflated->data + inflated->size - left, left);
        inflated->size = left;
    }
    return true;
}

static bool replay_records(struct perf_replay *replay, struct error *error)
{
    struct cursor in = cursor_over(replay->header.records);
    struct perf_record record;

    while (cursor_left(&in) > 0) {
        if (!take_record(&in, &record, error)) {
            return false;
        }
        if (in.overrun) {
            break;
        }
        bool ok = record.type == RECORD_COMPRESSED ? replay_compressed(replay, record.body, error)
                                                   : replay_record(replay, &record, error);
        if (!ok) {
            return false;
        }
    }
    if (!unzstd_check_end(&replay->zstd, error)) {
        return false;
    }
    if (in.overrun || replay->inflated.size > 0) {
        return error_set(error, ERROR_BAD_FILE, "the last record is cut short");
    }
    return true;
}

bool perf_data_read(struct span file, size_t max_inflated, struct tracer *tracer,
                    struct error *error)
{
    struct perf_replay replay = {.tracer = tracer, .zstd.limit = max_inflated};

    grow_allowance(&replay, 0);
    bool ok = perf_header_read(&replay.header, file, tracer, error);
    if (ok) {
        ok = perf_symbols_read(&replay.symbols, replay.header.symbols,
                               replay.header.symbols_are_protobuf, error);
    }
    if (ok) {
        ok = replay_records(&replay, error);
    }
    perf_header_fini(&replay.header);
    perf_symbols_fini(&replay.symbols);
    map_pool_fini(&replay.maps);
    unzstd_fini(&replay.zstd);
    buffer_fini(&replay.inflated);
    return ok;
}
