/*
 * fleetprof pull. Mono's profiler answers "save" with one profile, and may then take the app down.
 * So the options are checked first, and the profile stays on disk until the daemon has it.
 */
#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/shell.h"
#include "command.h"
#include "files.h"
#include "sender.h"
#include "transfer.h"

#define ADVICE                                                                                     \
    "start the app with the profiler option aot:port=N, and run `adb forward tcp:N tcp:N`"

enum {
    HEADER_BYTES = 14 /* the magic and the version */
};

static const struct cli_option pull_options[] = {
    {"port", "N", OPTION_WHOLE, OPTION_LOCAL, "the profiler's port (default: 9999)"},
    {"host", "HOST", OPTION_TEXT, OPTION_LOCAL, "where it listens (default: 127.0.0.1)"},
    {"out", "FILE", OPTION_TEXT, OPTION_LOCAL, "write the profile to this file"},
    {"build", "B", OPTION_TEXT, 0, "upload the profile, for this build"},
    {"device", "D", OPTION_TEXT, 0, "the device that it is uploaded for"},
    {"package", "P", OPTION_TEXT, 0, "the app that it is uploaded for"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS,
     "label the device; an empty value removes the label"},
    {0},
};

struct mono_profiler {
    const char *host;
    const char *port;
    size_t timeout_seconds;
};

static noreturn void fail_to_pull(const struct mono_profiler *profiler, const char *cause)
{
    fail("connection", "the profiler at %s:%s: %s", profiler->host, profiler->port, cause);
}

/* The timeout also holds for each later read and write. Sets errno on failure. */
static bool connect_within(int connection, const struct addrinfo *address, size_t seconds)
{
    struct timeval timeout = {.tv_sec = (time_t)seconds};

    if (setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0) {
        return false;
    }
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0) {
        return false;
    }
    return connect(connection, address->ai_addr, address->ai_addrlen) == 0;
}

static int connect_to(const struct mono_profiler *profiler)
{
    /* The profiler listens on IPv4 only. */
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address;
    int result = getaddrinfo(profiler->host, profiler->port, &hints, &address);

    if (result != 0) {
        fail_to_pull(profiler, gai_strerror(result));
    }
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = connection >= 0 && connect_within(connection, address, profiler->timeout_seconds);
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    freeaddrinfo(address);
    if (!ok) {
        fail_to_pull(profiler, format("%s; " ADVICE, strerror(cause)));
    }
    return connection;
}

/* The reply has no framing but its own first and last bytes, and a reset may follow them. */
static struct span ask_for_profile(const struct mono_profiler *profiler)
{
    static const char command[] = "save\n";
    static const uint8_t end[5] = {0};
    int connection = connect_to(profiler);
    struct span reply = {0};
    int cause = 0;

    if (send(connection, command, strlen(command), MSG_NOSIGNAL) < 0) {
        cause = errno;
    } else {
        cause = read_to_end(connection, &reply) ? 0 : errno;
    }
    close(connection);
    if (reply.size == 0) {
        fail_to_pull(profiler, cause == EAGAIN
                                   ? "no reply in time; a profiler with duration= takes no commands"
                                   : "the reply is empty; " ADVICE);
    }
    if (!span_has_prefix(reply, "AOTPROFILE")) {
        fail_to_pull(profiler, "the reply is not a Mono profile; is another program on that port?");
    }
    if (cause == EFBIG || !span_ends_with(reply, (struct span){end, sizeof end})) {
        fail_to_pull(profiler, format("the reply stops short, after %zu bytes", reply.size));
    }
    if (reply.size <= HEADER_BYTES + sizeof end) {
        fail_to_pull(profiler, "the profile has no methods, so nothing is written or uploaded; the "
                               "app must run under the JIT while it is profiled");
    }
    return reply;
}

static const char *make_temporary_file(void)
{
    const char *folder = getenv("TMPDIR");
    char *path = path_join(folder && *folder ? folder : "/tmp", "pulled-XXXXXX.aprof");
    int descriptor = mkstemps(path, strlen(".aprof"));

    if (descriptor < 0) {
        fail_on_file(path);
    }
    close(descriptor);
    return path;
}

static enum exit_status upload(const struct cli_call *call, const char *path, bool temporary,
                               cJSON *result)
{
    struct upload_run run = {.route = "/v1/uploads", .parallel = 1};

    list_push(&run.uploads, (struct file_upload){path, call->parameters});
    upload_run_send(&run);
    json_copy_members(result, run.files->child);
    if (run.failure.status != STATUS_OK) {
        complain("the profile is kept as %s; send it with `fleetprof submit%s%s`", path,
                 command_words(call->parameters), shell_operand(path).text);
        return run.failure.status;
    }
    if (temporary) {
        unlink(path);
        json_set(result, "file", cJSON_CreateNull());
    }
    say("Submitted %s from device %s.", counted(json_count(result, "methods", 0), "method"),
        json_string(call->parameters, "device", ""));
    return STATUS_OK;
}

static enum exit_status pull_run(const struct cli_call *call)
{
    const char *out = json_string(call->settings, "out", NULL);
    bool uploads = call->parameters->child != NULL;
    struct mono_profiler profiler = {
        .host = json_string(call->settings, "host", "127.0.0.1"),
        .port = format("%zu", setting_in_range(call->settings, "port", 1, 65535, 9999)),
        .timeout_seconds = server_from_settings(call->settings).timeout_seconds,
    };

    bool names_device = json_get(call->parameters, "build") && json_get(call->parameters, "device");
    if (uploads ? !names_device : !out) {
        fail_usage(
            "pull needs --out FILE, or --build B and --device D; see 'fleetprof pull --help'");
    }
    struct new_file file = {out, ask_for_profile(&profiler)};
    file.path = out ? out : make_temporary_file();
    files_replace(&(struct new_files){.at = &file, .count = 1});
    say("Pulled %s%s%s.", show_bytes(file.content.size), out ? " into " : "", out ? out : "");

    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "file", file.path);
    cJSON_AddNumberToObject(result, "size", (double)file.content.size);
    enum exit_status status = uploads ? upload(call, file.path, !out, result) : STATUS_OK;
    output_json(result);
    return status;
}

const struct cli_command pull_commands[] = {
    {
        .name = "pull",
        .summary = "Take the Mono profile of a running app",
        .details = "The profile goes into a file, an upload or both.",
        .examples = {"--port 9999 --out custom.aprof",
                     "--build B --device pixel-7 --package com.example.app"},
        .options = pull_options,
        .run = pull_run,
    },
    {0},
};
