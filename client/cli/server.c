#include "server.h"

#include "files.h"
#include "json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

static const char *setting(const cJSON *settings, const char *key, const char *variable)
{
    const char *value = json_string(settings, key, getenv(variable));
    return value && *value ? value : NULL;
}

size_t setting_in_range(const cJSON *settings, const char *name, size_t lowest, size_t highest,
                        size_t otherwise)
{
    size_t value = json_get(settings, name) ? json_count(settings, name, SIZE_MAX) : otherwise;
    if (value < lowest || value > highest) {
        fail_usage("--%s must be from %zu to %zu", name, lowest, highest);
    }
    return value;
}

static void locate(struct server *server)
{
    const char *name = server->name;
    if (starts_with(name, "unix:")) {
        size_t limit = sizeof((struct sockaddr_un *)NULL)->sun_path - 1;
        server->socket_path = name + strlen("unix:");
        server->url = "http://localhost";
        if (!*server->socket_path || strlen(server->socket_path) > limit) {
            fail_usage("server %s: a socket's path has 1 to %zu bytes", name, limit);
        }
    } else if (starts_with(name, "http://") || starts_with(name, "https://")) {
        server->url = copy(name, strlen(name) - ends_with(name, "/"));
    } else if (strstr(name, "://")) {
        fail_usage("server %s: only unix:PATH, https://HOST:PORT and http://HOST:PORT work", name);
    } else if (strchr(name, '/')) {
        fail_usage("server %s: for a socket, write unix:%s", name, name);
    } else {
        fail_usage("server %s: write https://%s, or http://%s if it has no TLS", name, name, name);
    }
}

static const char *find_token(const cJSON *settings)
{
    const char *path = json_string(settings, "token_file", NULL);
    const char *written = path ? file_read(path).at : getenv("FLEETPROF_TOKEN");
    const char *token = trimmed(written ? written : "");
    if (!*token && !path) {
        return NULL;
    }
    const char *end = token;
    while (*end > ' ' && *end <= '~') {
        end++;
    }
    if (*end || !*token) {
        fail_usage("%s must hold one token, as 'fleetprof token add' prints it",
                   path ? path : "FLEETPROF_TOKEN");
    }
    return token;
}

struct server server_from_settings(const cJSON *settings)
{
    const char *name = setting(settings, "server", "FLEETPROF_SERVER");
    struct server server = {
        .name = name ? name : DEFAULT_SERVER,
        .token = find_token(settings),
        .ca_file = setting(settings, "ca_file", "FLEETPROF_CA_FILE"),
        .cert = setting(settings, "cert", "FLEETPROF_CERT"),
        .key = setting(settings, "key", "FLEETPROF_KEY"),
        .insecure = json_flag(settings, "insecure"),
        .retries = setting_in_range(settings, "retries", 0, 1000, 4),
        .retries_given = json_get(settings, "retries") != NULL,
        .timeout_seconds = setting_in_range(settings, "timeout", 0, 86400, 60),
        .timeout_given = json_get(settings, "timeout") != NULL,
    };
    locate(&server);
    return server;
}
