#include "phone_command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    CHUNK = 1 << 14,
    /* The longest output is `dumpsys connectivity`, with a few lines for each running app. */
    MAX_OUTPUT = 4 << 20
};

/* Returns 0 or an errno, as the functions of spawn.h do. */
static int redirect(posix_spawn_file_actions_t *actions, int sink, bool logs_stderr)
{
    /* `cmd` hands all three to system_server, and SELinux may not let that use ours. */
    int failure = posix_spawn_file_actions_adddup2(actions, sink, STDOUT_FILENO);
    if (!failure && !logs_stderr) {
        failure = posix_spawn_file_actions_adddup2(actions, sink, STDERR_FILENO);
    }
    if (!failure) {
        failure = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    return failure;
}

static bool start(const struct phone_command *command, int sink, pid_t *child, struct error *error)
{
    posix_spawn_file_actions_t actions;

    if (posix_spawn_file_actions_init(&actions) != 0) {
        return error_no_memory(error);
    }
    int failure = redirect(&actions, sink, command->logs_stderr);
    if (!failure) {
        failure = posix_spawnp(child, command->words[0], &actions, NULL,
                               (char *const *)command->words, environ);
    }
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        errno = failure;
        error_system(error, "it cannot start");
    }
    return !failure;
}

static bool too_slow(struct error *error)
{
    return error_set(error, ERROR_BUSY, "it did not finish in time");
}

static bool read_output(int source, int64_t deadline, struct buffer *output, struct error *error)
{
    while (output->size <= MAX_OUTPUT) {
        int64_t left = deadline - clock_steady();
        if (left <= 0) {
            return too_slow(error);
        }
        if (poll(&(struct pollfd){.fd = source, .events = POLLIN}, 1, (int)left) <= 0) {
            continue;
        }
        uint8_t *room = buffer_reserve(output, CHUNK);
        if (!room) {
            return error_no_memory(error);
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(source, room, CHUNK));
        if (count < 0) {
            return error_system(error, "its output cannot be read");
        }
        if (count == 0) {
            return true;
        }
        output->size += (size_t)count;
    }
    return error_set(error, ERROR_TOO_LARGE, "it printed more than %d bytes", MAX_OUTPUT);
}

/* A program may close its output and go on, and Android 11's kernels have no pidfd to poll. */
static bool await_exit(pid_t child, int64_t deadline, bool *succeeded, struct error *error)
{
    for (int pause = 1; clock_steady() < deadline; pause += pause < 100) {
        int status = -1;
        if (waitpid(child, &status, WNOHANG) != 0) {
            *succeeded = status == 0;
            return true;
        }
        poll(NULL, 0, pause);
    }
    return too_slow(error);
}

static bool finish(struct phone_command *command, pid_t child, int source, struct error *error)
{
    int64_t deadline = clock_steady() + command->time_limit;

    bool ok = read_output(source, deadline, &command->output, error);
    if (ok) {
        ok = await_exit(child, deadline, &command->succeeded, error);
    }
    if (!ok) {
        kill(child, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    return ok;
}

static bool run(struct phone_command *command, struct error *error)
{
    struct buffer *output = &command->output;
    int ends[2];
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_system(error, "it cannot start");
    }
    bool ok = start(command, ends[1], &child, error);
    close(ends[1]);
    if (ok) {
        ok = finish(command, child, ends[0], error);
    }
    close(ends[0]);
    if (!ok) {
        return false;
    }
    while (output->size > 0 && isspace(output->data[output->size - 1])) {
        output->size--;
    }
    buffer_string(output);
    return buffer_check(output, error);
}

bool phone_command_run(struct phone_command *command, struct error *error)
{
    if (!run(command, error)) {
        return error_wrap(error, "%s %s", command->words[0], command->words[1]);
    }
    return true;
}

const char *phone_command_answer(const struct phone_command *command)
{
    return (const char *)command->output.data;
}

void phone_command_log(const struct phone_command *command)
{
    log_warning("%s %s %s, and printed \"%.500s\"", command->words[0], command->words[1],
                command->succeeded ? "ran" : "failed", phone_command_answer(command));
}
