/*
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

struct report {
    struct tracer *tracer;
    VEC(struct report_file) files;
    VEC(struct symbol) symbols;
    VEC(size_t) events;
    struct intern_table threads;
    VEC(uint32_t) pids; /* beside them */
};

typedef bool record_reader(struct report *report, struct proto_field record, struct error *error);

static bool read_file(struct report *report, struct cursor in, struct error *error)
{
    struct report_file file = {span_of_text(""), .first_symbol = report->symbols.count};
    uint64_t id = 0;

    for (struct proto_field field; proto_next(&in, &field);) {
        id = field.number == FILE_ID ? field.value : id;
        file.path = field.number == FILE_PATH ? field.bytes : file.path;
        if (field.number == FILE_SYMBOL &&
            !vec_push(&report->symbols, (struct symbol){.name = field.bytes})) {
            return error_no_memory(error);
        }
    }
    file.symbols = report->symbols.count - file.first_symbol;
    file.is_java = path_is_java(file.path);
    file.is_of_app = app_of_path(file.path, &file.package);
    return proto_check(&in, "File", error) &&
           (id == report->files.count ||
            error_set(error, ERROR_BAD_FILE, "file %llu stands where file %zu should",
                      (unsigned long long)id, report->files.count)) &&
           (vec_push(&report->files, file) || error_no_memory(error));
}

static bool read_thread(struct report *report, struct cursor in, struct error *error)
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
    return proto_check(&in, "Thread", error) &&
           intern_table_add(&report->threads, SPAN_OF(tid), &thread, error) &&
           (thread < report->pids.count || vec_push(&report->pids, pid) ||
            error_no_memory(error)) &&
           (tid != pid || tracer_name_process(report->tracer, pid, name, error));
}

static bool add_event(struct report *report, struct span name, struct error *error)
{
    return (vec_push(&report->events, 0) || error_no_memory(error)) &&
           tracer_event(report->tracer, name, vec_last(&report->events), error);
}

static bool read_meta(struct report *report, struct cursor in, struct error *error)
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

static bool read_table(struct report *report, struct proto_field record, struct error *error)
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

static bool read_frame(struct report *report, struct cursor in, bool counts, struct error *error)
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
        return true;
    }
    if (symbol < 0 || (size_t)symbol >= file->symbols) {
        return dangling("symbol", symbol, error);
    }
    return !counts || !file->is_java ||
           tracer_frame(tracer, &report->symbols.at[file->first_symbol + (size_t)symbol], error);
}

static bool begin_sample(struct report *report, struct cursor in, bool *counts, struct error *error)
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
    uint32_t pid = intern_table_find(&report->threads, SPAN_OF(sample.thread), &thread)
                       ? report->pids.at[thread]
                       : sample.thread;
    sample.event = report->events.at[event];
    *counts = tracer_counts_event(report->tracer, sample.event);
    return !*counts || (tracer_process(report->tracer, pid, &sample.process, error) &&
                        tracer_sample(report->tracer, sample, error));
}

static bool read_sample(struct report *report, struct proto_field record, struct error *error)
{
    struct cursor in = cursor_over(record.bytes);
    bool counts = false;

    if (record.number != RECORD_SAMPLE) {
        return true;
    }
    bool ok = begin_sample(report, in, &counts, error);
    for (struct proto_field field; ok && proto_next(&in, &field);) {
        ok = field.number != SAMPLE_FRAME ||
             read_frame(report, cursor_over(field.bytes), counts, error);
    }
    return ok;
}

static bool read_records(struct report *report, struct cursor in, record_reader *read,
                         struct error *error)
{
    for (uint32_t size; (size = cursor_u32(&in)) > 0;) {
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
    return !in.overrun || error_set(error, ERROR_BAD_FILE, "the file is cut short");
}

bool perf_report_read(struct span file, struct tracer *tracer, struct error *error)
{
    struct report report = {.tracer = tracer};
    struct cursor in = cursor_over(file);

    cursor_take(&in, strlen(PERF_REPORT_MAGIC));
    unsigned version = cursor_u16(&in);
    bool ok = (version == 1 || in.overrun ||
               error_set(error, ERROR_BAD_FILE, "version %u is unknown; only 1 is", version)) &&
              read_records(&report, in, read_table, error) &&
              /* The oldest reports name no event. */
              (report.events.count > 0 || add_event(&report, span_of_text("unknown"), error)) &&
              read_records(&report, in, read_sample, error);
    vec_free(&report.files);
    vec_free(&report.symbols);
    vec_free(&report.events);
    intern_table_fini(&report.threads);
    vec_free(&report.pids);
    return ok;
}
