#include "transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "files.h"
#include "json.h"
#include "proxy.h"

enum {
    CONNECT_SECONDS = 10,
    /* A larger body waits for "100 Continue", so that a refusal is not lost while it is sent. */
    SMALL_BODY_BYTES = 64 << 10,
};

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

static void locate(struct server_settings *server)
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
    const char *written = path ? text_of(read_file(path)) : getenv("FLEETPROF_TOKEN");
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

struct server_settings server_from_settings(const cJSON *settings)
{
    const char *name = setting(settings, "server", "FLEETPROF_SERVER");
    struct server_settings server = {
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
    server.is_local = url_is_local(server.url);
    server.proxy = server.is_local ? NULL : proxy_variable_for(server.url);
    return server;
}

static void check_memory(const void *allocated)
{
    if (!allocated) {
        fail("no_memory", "out of memory");
    }
}

static void add_parameter(struct strings *parameters, const char *key, const cJSON *value)
{
    char *plain = cJSON_IsBool(value) ? format("%d", cJSON_IsTrue(value)) : json_show(value);
    char *escaped = curl_easy_escape(NULL, plain, 0);

    check_memory(escaped);
    list_push(parameters, format("%s=%s", key, escaped));
    curl_free(escaped);
}

static void set_url(struct http_transfer *transfer, const struct server_settings *server)
{
    struct strings parameters = {0};
    const cJSON *member = NULL;

    cJSON_ArrayForEach (member, transfer->request.query) {
        if (!cJSON_IsArray(member)) {
            add_parameter(&parameters, member->string, member);
            continue;
        }
        const cJSON *element = NULL;
        cJSON_ArrayForEach (element, member) {
            add_parameter(&parameters, member->string, element);
        }
    }
    const char *url = format("%s%s%s%s", server->url, transfer->request.route,
                             parameters.count ? "?" : "", joined(&parameters, "&"));
    curl_easy_setopt(transfer->handle, CURLOPT_URL, url);
}

static size_t give_body(char *buffer, size_t size, size_t count, void *context)
{
    struct http_transfer *transfer = context;
    size_t left = (size_t)(transfer->body_size - transfer->body_sent);
    size_t wanted = MIN(size * count, left);
    ssize_t given = (ssize_t)wanted;
    if (transfer->descriptor >= 0) {
        given = pread(transfer->descriptor, buffer, wanted, transfer->body_sent);
    } else if (wanted) {
        memcpy(buffer, transfer->request.body.data + transfer->body_sent, wanted);
    }
    if (given < 0 || (given == 0 && wanted)) {
        transfer->own_fault = given ? strerror(errno) : "the file shrank while it was sent";
        return CURL_READFUNC_ABORT;
    }
    transfer->body_sent += given;
    return (size_t)given;
}

/* libcurl starts a body again when a kept connection turns out to be closed. */
static int seek_body(void *context, curl_off_t offset, int origin)
{
    ((struct http_transfer *)context)->body_sent = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    struct http_transfer *transfer = context;
    if (transfer->received.size + size * count > FILE_MAX_BYTES) {
        transfer->own_fault = format("the answer is over %d MiB", FILE_MAX_BYTES >> 20);
        return 0;
    }
    buffer_append(&transfer->received, bytes, size * count);
    if (transfer->received.failed) {
        exit_out_of_memory();
    }
    return size * count;
}

/* A pipe has no size and cannot be read twice, so it is taken into memory. */
static bool open_body(struct http_transfer *transfer)
{
    struct client_request *request = &transfer->request;
    struct stat facts;
    transfer->descriptor = open(request->body_path, O_RDONLY | O_CLOEXEC);
    if (transfer->descriptor < 0) {
        return false;
    }
    if (fstat(transfer->descriptor, &facts) != 0) {
        return false;
    }
    if (S_ISREG(facts.st_mode)) {
        transfer->body_size = facts.st_size;
        return true;
    }
    if (!read_to_end(transfer->descriptor, &request->body)) {
        return false;
    }
    close(transfer->descriptor);
    transfer->descriptor = -1;
    transfer->body_size = (curl_off_t)request->body.size;
    return true;
}

static void add_header(struct http_transfer *transfer, const char *header)
{
    transfer->headers = curl_slist_append(transfer->headers, header);
    check_memory(transfer->headers);
}

static void set_body(struct http_transfer *transfer)
{
    CURL *handle = transfer->handle;
    curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, transfer->body_size);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(handle, CURLOPT_READDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, seek_body);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, transfer);
    add_header(transfer,
               transfer->body_size > SMALL_BODY_BYTES ? "Expect: 100-continue" : "Expect:");
    add_header(transfer, transfer->request.body_path ? "Content-Type: application/octet-stream"
                                                     : "Content-Type: application/json");
}

static void set_connection(struct http_transfer *transfer, const struct server_settings *server)
{
    CURL *handle = transfer->handle;
    curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, server->socket_path);
    if (server->is_local) {
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
    }
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    if (!transfer->request.takes_long || server->timeout_given) {
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)server->timeout_seconds);
    }
    if (server->ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, server->ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(handle, CURLOPT_SSLCERT, server->cert);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, server->key);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, server->insecure ? 0L : 1L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, server->insecure ? 0L : 2L);
    if (server->token) {
        curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, server->token);
    }
}

bool transfer_init(struct http_transfer *transfer, const struct server_settings *server)
{
    struct client_request *request = &transfer->request;
    transfer->descriptor = -1;
    transfer->body_size = (curl_off_t)request->body.size;
    if (request->body_path && !open_body(transfer)) {
        request->failure =
            (struct client_failure){STATUS_FAILED, "file", format("%s", strerror(errno))};
        return false;
    }
    CURL *handle = curl_easy_init();
    check_memory(handle);
    transfer->handle = handle;
    set_url(transfer, server);
    set_connection(transfer, server);
    if (same(request->method, "POST") || same(request->method, "PUT")) {
        set_body(transfer);
    }
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "fleetprof/" PACKAGE_VERSION);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->curl_message);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    return true;
}

void transfer_rewind(struct http_transfer *transfer)
{
    struct client_request *request = &transfer->request;
    transfer->body_sent = 0;
    transfer->retry_after_seconds = 0;
    request->failure = (struct client_failure){0};
    request->fatal = false;
    transfer->received.size = 0;
}

/* For a failure of the connection, which may be the proxy's as well as the daemon's. */
static const char *way_to(const struct server_settings *server)
{
    if (!server->proxy) {
        return server->name;
    }
    return format("%s through the proxy in %s", server->name, server->proxy);
}

/* Who gave an answer that is not in the daemon's form. With TLS, a proxy cannot have. */
static const char *stranger_at(const struct server_settings *server)
{
    if (!server->proxy || starts_with(server->url, "https:")) {
        return server->name;
    }
    return format("the proxy in %s, asked for %s,", server->proxy, server->name);
}

static const char *advice_for_status(const struct http_transfer *transfer,
                                     const struct server_settings *server)
{
    if (transfer->request.http_status == 401 && !server->token) {
        return " (give a token in FLEETPROF_TOKEN or with --token-file)";
    }
    if (transfer->retry_after_seconds) {
        return format(" (try again in %lld s)", (long long)transfer->retry_after_seconds);
    }
    return "";
}

static enum transfer_ending conclude_refused(struct http_transfer *transfer,
                                             const struct server_settings *server)
{
    struct client_request *request = &transfer->request;
    long status = request->http_status;
    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &transfer->retry_after_seconds);
    /* A date in the past comes out negative. */
    bool deferred = transfer->retry_after_seconds > 0;
    transfer->retry_after_seconds = deferred ? transfer->retry_after_seconds : 0;
    bool later = deferred || (status >= 502 && status <= 504);

    const cJSON *answer = json_from(buffer_span(&transfer->received));
    const cJSON *error = json_get(answer, "error");
    const char *message = json_string(
        error, "message", format("%s answers with HTTP status %ld", stranger_at(server), status));
    request->failure = (struct client_failure){
        .status = later ? STATUS_TRY_LATER : STATUS_FAILED,
        .code = json_string(error, "code", "bad_answer"),
        .message = format("%s%s", message, advice_for_status(transfer, server)),
    };
    request->fatal = status == 401 || status == 407;
    if (deferred) {
        return ENDING_DEFERRED;
    }
    return later ? ENDING_UNCERTAIN : ENDING_ANSWERED;
}

/* The proxy could not be reached, or opened no tunnel. Nothing was sent to the daemon. */
static bool proxy_failed(const struct http_transfer *transfer, CURLcode code)
{
    long status = 0;

    curl_easy_getinfo(transfer->handle, CURLINFO_HTTP_CONNECTCODE, &status);
    if (status >= 300) {
        return true;
    }
    return code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT ||
           code == CURLE_PROXY;
}

static enum transfer_ending conclude_proxy_failed(struct http_transfer *transfer,
                                                  const struct server_settings *server,
                                                  const char *detail)
{
    long status = 0;

    curl_easy_getinfo(transfer->handle, CURLINFO_HTTP_CONNECTCODE, &status);
    bool denied = status >= 300 && status < 500;
    /* libcurl quotes a value that it cannot parse, and that may hold a password. */
    const char *value = getenv(server->proxy);
    bool quotes_password = value && strchr(value, '@') && strstr(detail, value);
    transfer->request.failure = (struct client_failure){
        .status = denied ? STATUS_FAILED : STATUS_TRY_LATER,
        .code = "unreachable",
        .message = format("the proxy in %s failed: %s (no_proxy can exempt %s)", server->proxy,
                          quotes_password ? "it is malformed" : detail, server->name),
    };
    transfer->request.fatal = true;
    return denied ? ENDING_ANSWERED : ENDING_UNREACHABLE;
}

static enum transfer_ending conclude_unreachable(struct http_transfer *transfer,
                                                 const struct server_settings *server,
                                                 const char *detail)
{
    long cause = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &cause);
    bool denied = cause == EACCES;
    transfer->request.failure = (struct client_failure){
        .status = denied ? STATUS_FAILED : STATUS_TRY_LATER,
        .code = "unreachable",
        .message =
            format("cannot reach %s: %s%s", way_to(server), cause ? strerror((int)cause) : detail,
                   denied || server->proxy ? "" : " (is fleetprofd running, and --server right?)"),
    };
    transfer->request.fatal = true;
    return denied ? ENDING_ANSWERED : ENDING_UNREACHABLE;
}

static bool sent_nothing(const struct http_transfer *transfer, CURLcode code)
{
    long request_bytes = 0;

    switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_SSL_CONNECT_ERROR: /* a daemon with no room hangs up during the TLS handshake */
        return true;
    case CURLE_OPERATION_TIMEDOUT:
        curl_easy_getinfo(transfer->handle, CURLINFO_REQUEST_SIZE, &request_bytes);
        return request_bytes == 0;
    default:
        return false;
    }
}

static bool is_transient(CURLcode code)
{
    switch (code) {
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static enum transfer_ending conclude_broken(struct http_transfer *transfer,
                                            const struct server_settings *server, CURLcode code)
{
    struct client_request *request = &transfer->request;
    const char *detail =
        *transfer->curl_message ? transfer->curl_message : curl_easy_strerror(code);
    if (server->proxy && proxy_failed(transfer, code)) {
        return conclude_proxy_failed(transfer, server, detail);
    }
    if (sent_nothing(transfer, code)) {
        return conclude_unreachable(transfer, server, detail);
    }
    if (is_transient(code)) {
        request->failure = (struct client_failure){
            STATUS_TRY_LATER, "interrupted",
            format("no whole answer from %s: %s%s", way_to(server), detail,
                   request->repeatable ? "" : " (the request may have taken effect)")};
        return ENDING_UNCERTAIN;
    }
    const char *advice =
        code == CURLE_PEER_FAILED_VERIFICATION ? " (--ca-file names whom to trust)" : "";
    request->failure = (struct client_failure){STATUS_FAILED, "connection",
                                               format("%s: %s%s", way_to(server), detail, advice)};
    request->fatal = true;
    return ENDING_ANSWERED;
}

enum transfer_ending transfer_conclude(struct http_transfer *transfer,
                                       const struct server_settings *server, CURLcode code)
{
    struct client_request *request = &transfer->request;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &request->http_status);
    if (transfer->own_fault) {
        request->failure = (struct client_failure){STATUS_FAILED, "file", transfer->own_fault};
        return ENDING_ANSWERED;
    }
    /* A daemon that refuses early hangs up on the body, and the refusal says more than that does.
     */
    if (request->http_status >= 300) {
        return conclude_refused(transfer, server);
    }
    if (code != CURLE_OK) {
        return conclude_broken(transfer, server, code);
    }
    if (request->wants_bytes) {
        request->content = keep(&transfer->received);
        return ENDING_ANSWERED;
    }
    request->answer = json_from(buffer_span(&transfer->received));
    if (!cJSON_IsObject(request->answer)) {
        request->failure = (struct client_failure){
            STATUS_FAILED, "bad_answer",
            format("%s does not answer in JSON; is it fleetprofd?", stranger_at(server))};
        request->fatal = true;
    }
    return ENDING_ANSWERED;
}

void transfer_fini(struct http_transfer *transfer)
{
    buffer_fini(&transfer->received);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    if (transfer->descriptor >= 0) {
        close(transfer->descriptor);
    }
    *transfer = (struct http_transfer){0};
}
