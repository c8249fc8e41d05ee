/* fleetprof, the client of fleetprofd. See docs/commands.md, and docs/api.md for its requests. */
#include "command.h"
#include "http.h"
#include "json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum status run_request(const struct call *call)
{
    const struct command *command = call->command;
    const char *method = command->method ? command->method : "GET";
    const cJSON *answer = http_ask((struct request){
        .method = method,
        .route = command->route,
        .query = call->parameters,
        .body_path = call->operands.count > 1 ? call->operands.at[1] : NULL,
        .repeatable = same(method, "GET") || same(method, "PUT"),
        .takes_long = same(method, "DELETE"),
    });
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

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
    atexit(release_all);

    struct call call = command_parse(argc, argv);
    http_configure(call.settings);
    enum status status = call.command->run ? call.command->run(&call) : run_request(&call);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}
