/*
 * Reads the output of `simpleperf report-sample --protobuf`, whose frames already name symbols.
 *
 * After the magic and a u16 version come records: a u32 size and a protobuf message. Size 0 ends
 * the file. The tables follow the samples that use them, so there are two passes.
 */
#include "simpleperf/tracer.h"

#include "simpleperf/protobuf.h"

/* clang-format off */
enum { RECORD_SAMPLE = 1, RECORD_FILE = 3, RECORD_THREAD = 4, RECORD_META = 5 };
enum { SAMPLE_TIME = 1, SAMPLE_THREAD, SAMPLE_FRAME, SAMPLE_WEIGHT, SAMPLE_EVENT };
enum { FRAME_FILE = 2, FRAME_SYMBOL };
enum { FILE_ID = 1, FILE_PATH, FILE_SYMBOL };
enum { THREAD_ID = 1, THREAD_PROCESS, THREAD_NAME };
enum { META_EVENT = 1, META_PACKAGE };
/* clang-format on */

struct report_file {
    struct span path;
    bool is_java;
    bool is_of_app;
    struct span package; /* of that app */
    size_t first_symbol;
    size_t symbols;
};

struct perf_report {
    struct tracer *tracer;
    VEC(struct report_file) files;
    VEC(struct traced_symbol) symbols;
    VEC(size_t) events;
    struct intern_table threads;
    VEC(uint32_t) pids; /* by the same numbers */
};

typedef bool record_reader(struct perf_report *report, struct proto_field record,
                           struct error *error);

static bool read_file(struct perf_report *report, struct cursor in, struct error *error)
{
    struct report_file file = {span_of_text(""), .first_symbol = report->symbols.count};
    uint64_t id = 0;

    for (struct proto_field field; proto_next(&in, &field);) {
        id = field.number == FILE_ID ? field.value : id;
        file.path = field.number == FILE_PATH ? field.bytes : file.path;
        if (field.number == FILE_SYMBOL &&
            !vec_push(&report->symbols, (struct traced_symbol){.name = field.bytes})) {
            return error_no_memory(error);
        }
    }
    file.symbols = report->symbols.count - file.first_symbol;
    file.is_java = path_is_java(file.path);
    file.is_of_app = app_of_path(file.path, &file.package);
    if (!proto_check(&in, "File", error)) {
        return false;
    }
    if (id != report->files.count) {
        return error_set(error, ERROR_BAD_FILE, "file %llu stands where file %zu should",
                         (unsigned long long)id, report->files.count);
    }
    if (!vec_push(&report->files, file)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_thread(struct perf_report *report, struct cursor in, struct error *error)
{
    struct span name = span_of_text("");
    uint32_t tid = 0;
    uint32_t pid = 0;
    size_t thread;

    for (struct proto_field field; proto_next(&in, &field);) {
        tid = field.number == THREAD_ID ? (uint32_t)field.value : tid;
        pid = field.number == THREAD_PROCESS ? (uint32_t)field.value : pid;
        name = field.number == THREAD_NAME ? field.bytes : name;
    }
    if (!proto_check(&in, "Thread", error)) {
        return false;
    }
    if (!intern_table_add(&report->threads, SPAN_OF(tid), &thread, error)) {
        return false;
    }
    if (thread == report->pids.count && !vec_push(&report->pids, pid)) {
        return error_no_memory(error);
    }
    /* A process has the name of its main thread. */
    if (tid != pid) {
        return true;
    }
    return tracer_name_process(report->tracer, pid, name, error);
}

static bool add_event(struct perf_report *report, struct span name, struct error *error)
{
    if (!vec_push(&report->events, 0)) {
        return error_no_memory(error);
    }
    return tracer_event(report->tracer, name, vec_last(&report->events), error);
}

static bool read_meta(struct perf_report *report, struct cursor in, struct error *error)
{
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == META_PACKAGE) {
            report->tracer->package = field.bytes;
        }
        if (field.number == META_EVENT && !add_event(report, field.bytes, error)) {
            return false;
        }
    }
    return proto_check(&in, "MetaInfo", error);
}

static bool read_table(struct perf_report *report, struct proto_field record, struct error *error)
{
    switch (record.number) {
    case RECORD_FILE:
        return read_file(report, cursor_over(record.bytes), error);
    case RECORD_THREAD:
        return read_thread(report, cursor_over(record.bytes), error);
    case RECORD_META:
        return read_meta(report, cursor_over(record.bytes), error);
    default:
        return true;
    }
}

static bool dangling(const char *what, int64_t number, struct error *error)
{
    return error_set(error, ERROR_BAD_FILE, "a sample refers to %s %lld, which the file lacks",
                     what, (long long)number);
}

static bool read_frame(struct perf_report *report, struct cursor in, bool counts,
                       struct error *error)
{
    uint32_t file_id = 0;
    int32_t symbol = 0;

    for (struct proto_field field; proto_next(&in, &field);) {
        file_id = field.number == FRAME_FILE ? (uint32_t)field.value : file_id;
        symbol = field.number == FRAME_SYMBOL ? (int32_t)field.value : symbol;
    }
    if (!proto_check(&in, "CallChainEntry", error)) {
        return false;
    }
    if (file_id >= report->files.count) {
        return dangling("file", file_id, error);
    }
    const struct report_file *file = &report->files.at[file_id];
    struct tracer *tracer = report->tracer;
    if (counts && file->is_of_app &&
        !tracer_note_app(tracer, tracer->sample.process, file->package, error)) {
        return false;
    }
    if (symbol == -1) {
        return true; /* simpleperf found none */
    }
    if (symbol < 0 || (size_t)symbol >= file->symbols) {
        return dangling("symbol", symbol, error);
    }
    if (!counts || !file->is_java) {
        return true;
    }
    return tracer_frame(tracer, &report->symbols.at[file->first_symbol + (size_t)symbol], error);
}

static bool begin_sample(struct perf_report *report, struct cursor in, bool *counts,
                         struct error *error)
{
    struct trace_sample sample = {0};
    uint32_t event = 0;
    size_t thread;

    for (struct proto_field field; proto_next(&in, &field);) {
        sample.time = field.number == SAMPLE_TIME ? field.value : sample.time;
        sample.thread = field.number == SAMPLE_THREAD ? (uint32_t)field.value : sample.thread;
        sample.weight = field.number == SAMPLE_WEIGHT ? field.value : sample.weight;
        event = field.number == SAMPLE_EVENT ? (uint32_t)field.value : event;
    }
    if (!proto_check(&in, "Sample", error)) {
        return false;
    }
    if (event >= report->events.count) {
        return dangling("event", event, error);
    }
    /* A thread that the file does not list is taken for a process of its own. */
    uint32_t pid = intern_table_find(&report->threads, SPAN_OF(sample.thread), &thread)
                       ? report->pids.at[thread]
                       : sample.thread;
    sample.event = report->events.at[event];
    *counts = tracer_counts_event(report->tracer, sample.event);
    if (!*counts) {
        return true;
    }
    if (!tracer_process(report->tracer, pid, &sample.process, error)) {
        return false;
    }
    return tracer_sample(report->tracer, sample, error);
}

static bool read_sample(struct perf_report *report, struct proto_field record, struct error *error)
{
    struct cursor in = cursor_over(record.bytes);
    bool counts = false;

    if (record.number != RECORD_SAMPLE) {
        return true;
    }
    if (!begin_sample(report, in, &counts, error)) {
        return false;
    }
    /* The frames of a sample that does not count are still checked. */
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == SAMPLE_FRAME &&
            !read_frame(report, cursor_over(field.bytes), counts, error)) {
            return false;
        }
    }
    return tracer_charge_frames(report->tracer, error);
}

static bool read_records(struct perf_report *report, struct cursor in, record_reader *read,
                         struct error *error)
{
    for (uint32_t size = cursor_u32(&in); size > 0; size = cursor_u32(&in)) {
        struct cursor record = cursor_over(cursor_take(&in, size));
        for (struct proto_field field; proto_next(&record, &field);) {
            if (!read(report, field, error)) {
                return false;
            }
        }
        if (!proto_check(&record, "Record", error)) {
            return false;
        }
    }
    if (in.overrun) {
        return error_set(error, ERROR_BAD_FILE, "the file is cut short");
    }
    return true;
}

static bool read_report(struct perf_report *report, struct span file, struct error *error)
{
    struct cursor in = cursor_from(file, strlen(PERF_REPORT_MAGIC));
    unsigned version = cursor_u16(&in);

    if (!in.overrun && version != 1) {
        return error_set(error, ERROR_BAD_FILE, "version %u is unknown; only 1 is", version);
    }
    if (!read_records(report, in, read_table, error)) {
        return false;
    }
    /* The oldest reports name no event. */
    if (report->events.count == 0 && !add_event(report, span_of_text("unknown"), error)) {
        return false;
    }
    return read_records(report, in, read_sample, error);
}

bool perf_report_read(struct span file, struct tracer *tracer, struct error *error)
{
    struct perf_report report = {.tracer = tracer};
    bool ok = read_report(&report, file, error);

    vec_free(&report.files);
    vec_free(&report.symbols);
    vec_free(&report.events);
    intern_table_fini(&report.threads);
    vec_free(&report.pids);
    return ok;
}
