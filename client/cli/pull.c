/* Mono's profiler answers "save" with one profile, and may then take the app down with it. */
#include "pull.h"

#include "files.h"
#include "json.h"
#include "sender.h"
#include "transfer.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define CURE "start the app with the profiler option aot:port=N, and run `adb forward tcp:N tcp:N`"

enum {
    HEADER_BYTES = 14 /* the magic and the version */
};

const struct option pull_options[] = {
    {"port", "N", OPTION_WHOLE, OPTION_LOCAL, "the profiler's port (9999)"},
    {"host", "HOST", OPTION_TEXT, OPTION_LOCAL, "where it listens (127.0.0.1)"},
    {"out", "FILE", OPTION_TEXT, OPTION_LOCAL, "write the profile to this file"},
    {"build", "B", OPTION_TEXT, 0, "upload it for this build"},
    {"device", "D", OPTION_TEXT, 0, "and this device"},
    {"package", "P", OPTION_TEXT, 0, "and this app"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS, "label the device; no value removes it"},
    {0},
};

struct profiler {
    const char *host;
    const char *port;
    size_t timeout_seconds;
};

static noreturn void fail_to_pull(const struct profiler *profiler, const char *cause)
{
    fail("connection", "the profiler at %s:%s: %s", profiler->host, profiler->port, cause);
}

static int connect_to(const struct profiler *profiler)
{
    /* The profiler listens on IPv4 only. */
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct timeval timeout = {.tv_sec = (time_t)profiler->timeout_seconds};
    struct addrinfo *address;
    int result = getaddrinfo(profiler->host, profiler->port, &hints, &address);

    if (result != 0) {
        fail_to_pull(profiler, gai_strerror(result));
    }
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = connection >= 0 &&
              setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
              setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
              connect(connection, address->ai_addr, address->ai_addrlen) == 0;
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    freeaddrinfo(address);
    if (!ok) {
        fail_to_pull(profiler, format("%s; " CURE, strerror(cause)));
    }
    return connection;
}

/* The reply has no framing but its own first and last bytes, and a reset may follow them. */
static struct text ask_for_profile(const struct profiler *profiler)
{
    static const char command[] = "save\n";
    static const char end[5] = {0};
    int connection = connect_to(profiler);
    struct text reply = {0};
    bool ended = send(connection, command, strlen(command), MSG_NOSIGNAL) > 0 &&
                 file_read_from(connection, &reply);
    int cause = ended ? 0 : errno;

    close(connection);
    if (reply.count == 0) {
        fail_to_pull(profiler, cause == EAGAIN
                                   ? "no reply in time; a profiler with duration= takes no commands"
                                   : "the reply is empty; " CURE);
    }
    if (!starts_with(reply.at, "AOTPROFILE")) {
        fail_to_pull(profiler, "the reply is not a Mono profile; is another program on that port?");
    }
    if (cause == EFBIG || memcmp(reply.at + reply.count - sizeof end, end, sizeof end) != 0) {
        fail_to_pull(profiler, format("the reply stops short, after %zu bytes", reply.count));
    }
    if (reply.count <= HEADER_BYTES + sizeof end) {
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

/* A second pull may not work, so the profile stays on disk until the daemon has it. */
static enum status upload(const struct call *call, const char *path, bool temporary, cJSON *result)
{
    struct sending sending = {.route = "/v1/uploads", .parallel = 1};

    list_push(&sending.uploads, (struct upload){path, call->parameters});
    send_all(&sending);
    json_copy_members(result, sending.files->child);
    if (sending.failure.status != STATUS_OK) {
        complain("the profile is kept as %s; send it with 'fleetprof submit'", path);
        return sending.failure.status;
    }
    if (temporary) {
        unlink(path);
        json_set(result, "file", cJSON_CreateNull());
    }
    say("Submitted %s from device %s.", counted(json_count(result, "methods", 0), "method"),
        json_string(call->parameters, "device", ""));
    return STATUS_OK;
}

enum status pull_run(const struct call *call)
{
    const char *out = json_string(call->settings, "out", NULL);
    bool uploads = call->parameters->child != NULL;
    struct profiler profiler = {
        .host = json_string(call->settings, "host", "127.0.0.1"),
        .port = format("%zu", setting_in_range(call->settings, "port", 1, 65535, 9999)),
        .timeout_seconds = server_from_settings(call->settings).timeout_seconds,
    };

    if (uploads ? !json_get(call->parameters, "build") || !json_get(call->parameters, "device")
                : !out) {
        fail_usage(
            "pull needs --out FILE, or --build B and --device D; see 'fleetprof pull --help'");
    }
    struct new_file file = {out, ask_for_profile(&profiler)};
    file.path = out ? out : make_temporary_file();
    files_replace(&(struct new_files){.at = &file, .count = 1});
    say("Pulled %s%s%s.", show_bytes(file.content.count), out ? " into " : "", out ? out : "");

    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "file", file.path);
    cJSON_AddNumberToObject(result, "size", (double)file.content.count);
    enum status status = uploads ? upload(call, file.path, !out, result) : STATUS_OK;
    output_json(result);
    return status;
}
