/* Parses and prints the addresses that the daemon listens on. */
#include "config/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool skip_prefix(const char **text, const char *prefix)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0) {
        return false;
    }
    *text += strlen(prefix);
    return true;
}

static bool parse_path(const char *path, struct address *address, struct error *error)
{
    struct sockaddr_un *local = &address->socket.local;
    size_t length = strlen(path);

    if (length == 0 || length >= sizeof local->sun_path) {
        return error_set(error, ERROR_INVALID, "a socket's path has 1 to %zu bytes",
                         sizeof local->sun_path - 1);
    }
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path, length + 1);
    address->size = sizeof *local;
    return true;
}

static bool resolve(const char *host, const char *port, struct address *address,
                    struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;

    int fault = getaddrinfo(host, port, &hints, &found);
    if (fault) {
        return error_set(error, fault == EAI_MEMORY ? ERROR_NO_MEMORY : ERROR_INVALID, "%s",
                         gai_strerror(fault));
    }
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found->ai_next; each; each = each->ai_next) {
        if (each->ai_family == AF_INET && chosen->ai_family != AF_INET) {
            chosen = each;
        }
    }
    address->size = chosen->ai_addrlen;
    memcpy(&address->socket, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool parse_host_and_port(const char *text, struct address *address, struct error *error)
{
    char host[NI_MAXHOST];
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    bool bare_ipv6 = !bracketed && memchr(text, ':', length);
    bool host_fits = length > 0 && length < sizeof host;

    if (!host_fits || bare_ipv6 || strchr(text, '/')) {
        return error_set(error, ERROR_INVALID,
                         "write unix:PATH, HOST:PORT or tls:HOST:PORT, with IPv6 as in [::1]:8080");
    }
    const char *port = colon + 1;
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX) {
        return error_set(error, ERROR_INVALID, "the port must be a number up to %d", UINT16_MAX);
    }
    snprintf(host, sizeof host, "%.*s", (int)length - 2 * bracketed, text + bracketed);
    return resolve(host, port, address, error);
}

bool address_parse(const char *text, struct address *address, struct error *error)
{
    const char *rest = text;
    bool ok;

    memset(address, 0, sizeof *address);
    if (skip_prefix(&rest, "unix:")) {
        ok = parse_path(rest, address, error);
    } else {
        address->tls = skip_prefix(&rest, "tls:");
        ok = parse_host_and_port(rest, address, error);
    }
    if (!ok) {
        return error_wrap(error, "%s", text);
    }
    return true;
}

struct address_text address_show(const struct address *address)
{
    struct address_text shown;
    char host[INET6_ADDRSTRLEN];
    const char *prefix = address->tls ? "tls:" : "";

    if (address->socket.any.sa_family == AF_UNIX) {
        snprintf(shown.text, sizeof shown.text, "unix:%s", address->socket.local.sun_path);
    } else if (address->socket.any.sa_family == AF_INET) {
        inet_ntop(AF_INET, &address->socket.v4.sin_addr, host, sizeof host);
        snprintf(shown.text, sizeof shown.text, "%s%s:%d", prefix, host,
                 ntohs(address->socket.v4.sin_port));
    } else {
        inet_ntop(AF_INET6, &address->socket.v6.sin6_addr, host, sizeof host);
        snprintf(shown.text, sizeof shown.text, "%s[%s]:%d", prefix, host,
                 ntohs(address->socket.v6.sin6_port));
    }
    return shown;
}

bool address_is_local(const struct address *address)
{
    switch (address->socket.any.sa_family) {
    case AF_INET:
        return ntohl(address->socket.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    case AF_INET6:
        return IN6_IS_ADDR_LOOPBACK(&address->socket.v6.sin6_addr);
    default:
        return true;
    }
}
