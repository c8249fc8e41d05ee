#include "link.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/vec.h"

enum {
    CONNECT_SECONDS = 30,
    STALL_SECONDS = 60,
    REQUEST_SECONDS = 15 * 60,
    MAX_ANSWER_BYTES = 1 << 20,
    /* A larger body waits for "100 Continue", so that a refusal does not cost its bytes. */
    SMALL_BODY_BYTES = 64 << 10,
};

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *answer = context;

    if (answer->size + size * count > MAX_ANSWER_BYTES) {
        return 0;
    }
    buffer_append(answer, bytes, size * count);
    return answer->failed ? 0 : size * count;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    }
    return address->sa_family == AF_INET &&
           ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* A phone is on strangers' networks, so nothing leaves it without TLS. */
static curl_socket_t open_loopback_socket(void *context, curlsocktype purpose,
                                          struct curl_sockaddr *address)
{
    struct link *link = context;

    (void)purpose;
    if (!is_loopback(&address->addr)) {
        link->refused_address = true;
        return CURL_SOCKET_BAD;
    }
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

bool link_open(struct link *link, const char *server, const char *ca_file, struct error *error)
{
    CURL *handle = curl_easy_init();

    *link = (struct link){.handle = handle, .server = server, .ca_file = ca_file};
    if (!handle) {
        return error_set(error, ERROR_NO_MEMORY, "libcurl does not start");
    }
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "fleetprof-agent/" PACKAGE_VERSION);
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    /* Android names no proxy in the environment, and a host's would be a stranger to the token. */
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &link->answer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, link->curl_message);
    curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    if (!span_has_prefix(span_of_text(server), "https://")) {
        curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_loopback_socket);
        curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, link);
    }
    return true;
}

void link_close(struct link *link)
{
    curl_easy_cleanup(link->handle);
    buffer_fini(&link->url);
    buffer_fini(&link->answer);
}

void link_begin(struct link *link, const char *path)
{
    struct span server = span_of_text(link->server);

    link->url.size = 0;
    buffer_append(&link->url, server.data, server.size - span_has_suffix(server, "/"));
    buffer_text(&link->url, path);
}

void link_add(struct link *link, const char *name, const char *value)
{
    if (!*value) {
        return;
    }
    char *escaped = curl_easy_escape(link->handle, value, 0);
    if (!escaped) {
        link->url.failed = true;
        return;
    }
    char joint = span_contains(buffer_span(&link->url), "?") ? '&' : '?';
    buffer_printf(&link->url, "%c%s=%s", joint, name, escaped);
    curl_free(escaped);
}

/* Takes the message out of the daemon's JSON. It is only logged, so escapes get little care. */
static void find_message(const char *answer, char *message, size_t size)
{
    static const char start[] = "\"message\":\"";
    const char *found = answer ? strstr(answer, start) : NULL;
    const char *at = found ? found + strlen(start) : "";
    size_t length = 0;

    while (*at && *at != '"' && length + 1 < size) {
        if (at[0] == '\\' && at[1]) {
            at++;
        }
        message[length++] = *at++;
    }
    message[length] = '\0';
}

static enum error_code code_of_status(long status)
{
    switch (status) {
    case 401:
        return ERROR_UNAUTHENTICATED;
    case 403:
        return ERROR_FORBIDDEN;
    case 404:
        return ERROR_NOT_FOUND;
    case 400:
    case 413:
    case 422:
        return ERROR_BAD_FILE;
    case 502:
    case 503:
    case 504:
        return ERROR_BUSY;
    default:
        return ERROR_INVALID;
    }
}

static bool explain_refusal(struct link *link, long status, struct error *error)
{
    curl_off_t seconds = 0;
    char message[512];

    curl_easy_getinfo(link->handle, CURLINFO_RETRY_AFTER, &seconds);
    link->retry_after = MIN(MAX(seconds, 0), DAY / SECOND) * SECOND;
    find_message(buffer_string(&link->answer), message, sizeof message);
    return error_set(error, link->retry_after ? ERROR_BUSY : code_of_status(status),
                     "%s answers with HTTP status %ld%s%s", link->server, status,
                     *message ? ": " : "", message);
}

static bool explain_failure(const struct link *link, CURLcode code, struct error *error)
{
    const char *detail = *link->curl_message ? link->curl_message : curl_easy_strerror(code);

    if (link->refused_address) {
        return error_set(error, ERROR_INVALID, "%s is another machine, so it needs https://",
                         link->server);
    }
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return error_set(error, ERROR_INVALID,
                         "%s: %s (check the server's name, this device's clock, and --ca-file)",
                         link->server, detail);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(error, ERROR_INVALID, "cannot read the authorities in %s: %s",
                         link->ca_file ? link->ca_file : "the system", detail);
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WRITE_ERROR:
        return error_set(error, ERROR_INVALID, "%s: %s", link->server, detail);
    default:
        return error_set(error, ERROR_BUSY, "no whole answer from %s: %s", link->server, detail);
    }
}

static CURLcode perform(struct link *link, const struct span *body)
{
    struct curl_slist type = {.data = "Content-Type: application/octet-stream"};
    struct curl_slist expect = {.data = "Expect:", .next = &type};

    if (body && body->size > SMALL_BODY_BYTES) {
        expect.data = "Expect: 100-continue";
    }
    if (body) {
        curl_easy_setopt(link->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
        curl_easy_setopt(link->handle, CURLOPT_POSTFIELDS,
                         body->size ? (const char *)body->data : "");
        curl_easy_setopt(link->handle, CURLOPT_HTTPHEADER, &expect);
    } else {
        curl_easy_setopt(link->handle, CURLOPT_HTTPGET, 1L);
    }
    CURLcode code = curl_easy_perform(link->handle);
    curl_easy_setopt(link->handle, CURLOPT_HTTPHEADER, NULL);
    return code;
}

bool link_send(struct link *link, const char *token, const struct span *body, struct error *error)
{
    const char *url = buffer_string(&link->url);
    long status = 0;

    if (!url || curl_easy_setopt(link->handle, CURLOPT_URL, url) != CURLE_OK) {
        return error_no_memory(error);
    }
    if (curl_easy_setopt(link->handle, CURLOPT_XOAUTH2_BEARER, token) != CURLE_OK) {
        return error_no_memory(error);
    }
    link->answer.size = 0;
    link->retry_after = 0;
    link->refused_address = false;

    CURLcode code = perform(link, body);
    curl_easy_getinfo(link->handle, CURLINFO_RESPONSE_CODE, &status);
    /* A daemon that refuses early hangs up on the body, and the refusal says more than that. */
    if (status >= 300) {
        return explain_refusal(link, status, error);
    }
    if (code != CURLE_OK) {
        return explain_failure(link, code, error);
    }
    return true;
}
