/*
 * fleetprof, the client of fleetprofd. It parses one command, runs it and exits with the command's
 * status. A failure anywhere ends the program through fail() in output.h.
 */
#include <errno.h>
#include <stdio.h>

#include "command.h"

/* For a command that is one request. */
static enum exit_status run_request(const struct cli_call *call)
{
    const struct cli_command *command = call->command;
    const cJSON *answer = http_ask(command_request(call));

    output_json(answer);
    if (command->show) {
        command->show(answer);
    } else if (cJSON_GetArraySize(json_get(answer, command->rows_key))) {
        say_table(json_get(answer, command->rows_key), command->columns);
    } else {
        say("%s", command->if_no_rows);
    }
    return STATUS_OK;
}

static void free_nothing(void *memory)
{
    (void)memory;
}

static void free_everything(void)
{
    arena_fini(&client_arena);
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free_nothing});
    atexit(free_everything);

    struct cli_call call = command_parse(argc, argv);
    http_configure(call.settings);
    enum exit_status status = call.command->run ? call.command->run(&call) : run_request(&call);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}
