#include "transfer.h"
#include "files.h"
#include "json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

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

enum {
    CONNECT_SECONDS = 10,
    /* A larger body waits for the daemon's consent, so that a refusal is not lost in the flood. */
    SMALL_BODY_BYTES = 64 << 10,
};

static void must(bool allocated)
{
    if (!allocated) {
        fail("no_memory", "out of memory");
    }
}

static void add_parameter(struct text *url, const char *key, const cJSON *value, bool first)
{
    char *plain = cJSON_IsBool(value) ? format("%d", cJSON_IsTrue(value)) : json_show(value);
    char *escaped = curl_easy_escape(NULL, plain, 0);
    must(escaped != NULL);
    text_add(url, first ? "?" : "&");
    text_add(url, key);
    text_add(url, "=");
    text_add(url, escaped);
    curl_free(escaped);
    release(plain);
}

static void set_url(struct transfer *transfer, const struct server *server)
{
    struct text url = {0};
    text_add(&url, server->url);
    text_add(&url, transfer->request.route);
    size_t bare = url.count;
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, transfer->request.query) {
        const cJSON *element = NULL;
        if (cJSON_IsArray(member)) {
            cJSON_ArrayForEach (element, member) {
                add_parameter(&url, member->string, element, url.count == bare);
            }
        } else {
            add_parameter(&url, member->string, member, url.count == bare);
        }
    }
    curl_easy_setopt(transfer->handle, CURLOPT_URL, url.at);
    release(url.at);
}

static size_t give_body(char *buffer, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t left = (size_t)(transfer->body_size - transfer->body_sent);
    size_t wanted = size * count < left ? size * count : left;
    ssize_t given = (ssize_t)wanted;
    if (transfer->descriptor >= 0) {
        given = pread(transfer->descriptor, buffer, wanted, transfer->body_sent);
    } else if (wanted) {
        memcpy(buffer, transfer->request.body.at + transfer->body_sent, wanted);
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
    ((struct transfer *)context)->body_sent = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    if (transfer->request.content.count + size * count > FILE_MAX_BYTES) {
        transfer->own_fault = format("the answer is over %d MiB", FILE_MAX_BYTES >> 20);
        return 0;
    }
    text_append(&transfer->request.content, bytes, size * count);
    return size * count;
}

/* A pipe has no size and cannot be read twice, so it is taken into memory. */
static bool open_body(struct transfer *transfer)
{
    struct request *request = &transfer->request;
    struct stat facts;
    transfer->descriptor = open(request->body_path, O_RDONLY | O_CLOEXEC);
    if (transfer->descriptor < 0 || fstat(transfer->descriptor, &facts) != 0) {
        return false;
    }
    if (S_ISREG(facts.st_mode)) {
        transfer->body_size = facts.st_size;
        return true;
    }
    if (!file_read_from(transfer->descriptor, &request->body)) {
        return false;
    }
    close(transfer->descriptor);
    transfer->descriptor = -1;
    transfer->body_size = (curl_off_t)request->body.count;
    return true;
}

static void add_header(struct transfer *transfer, const char *header)
{
    transfer->headers = curl_slist_append(transfer->headers, header);
    must(transfer->headers != NULL);
}

static void set_body(struct transfer *transfer)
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

static void set_connection(struct transfer *transfer, const struct server *server)
{
    CURL *handle = transfer->handle;
    curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, server->socket_path);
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

bool transfer_init(struct transfer *transfer, const struct server *server)
{
    struct request *request = &transfer->request;
    transfer->descriptor = -1;
    transfer->body_size = (curl_off_t)request->body.count;
    if (request->body_path && !open_body(transfer)) {
        request->failure = (struct failure){STATUS_FAILED, "file", format("%s", strerror(errno))};
        return false;
    }
    CURL *handle = transfer->handle = curl_easy_init();
    must(handle != NULL);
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

void transfer_rewind(struct transfer *transfer)
{
    struct request *request = &transfer->request;
    transfer->body_sent = 0;
    transfer->retry_after_seconds = 0;
    request->failure = (struct failure){0};
    request->dooms_others = false;
    request->content.count = 0;
    text_add(&request->content, "");
}

static const char *cure_for_status(const struct transfer *transfer, const struct server *server)
{
    if (transfer->request.http_status == 401 && !server->token) {
        return " (give a token in FLEETPROF_TOKEN or with --token-file)";
    }
    if (transfer->retry_after_seconds) {
        return format(" (try again in %lld s)", (long long)transfer->retry_after_seconds);
    }
    return "";
}

static enum ending conclude_refused(struct transfer *transfer, const struct server *server)
{
    struct request *request = &transfer->request;
    long status = request->http_status;
    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &transfer->retry_after_seconds);
    /* A date in the past comes out negative. */
    bool deferred = transfer->retry_after_seconds > 0;
    transfer->retry_after_seconds = deferred ? transfer->retry_after_seconds : 0;
    bool later = deferred || (status >= 502 && status <= 504);

    cJSON *answer = cJSON_Parse(request->content.at);
    const cJSON *error = json_get(answer, "error");
    const char *message = json_string(error, "message", NULL);
    request->failure = (struct failure){
        .status = later ? STATUS_TRY_LATER : STATUS_FAILED,
        .code = format("%s", json_string(error, "code", "bad_answer")),
        .message = format("%s%s",
                          message ? message
                                  : format("%s answers with HTTP status %ld", server->name, status),
                          cure_for_status(transfer, server)),
    };
    request->dooms_others = status == 401;
    cJSON_Delete(answer);
    return deferred ? ENDING_DEFERRED : later ? ENDING_UNCERTAIN : ENDING_ANSWERED;
}

static enum ending conclude_unreachable(struct transfer *transfer, const struct server *server,
                                        const char *detail)
{
    long cause = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &cause);
    bool denied = cause == EACCES;
    transfer->request.failure = (struct failure){
        .status = denied ? STATUS_FAILED : STATUS_TRY_LATER,
        .code = "unreachable",
        .message =
            format("cannot reach %s: %s%s", server->name, cause ? strerror((int)cause) : detail,
                   denied ? "" : " (is fleetprofd running, and --server right?)"),
    };
    transfer->request.dooms_others = true;
    return denied ? ENDING_ANSWERED : ENDING_UNREACHABLE;
}

static bool is_passing_trouble(CURLcode code)
{
    return code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_PARTIAL_FILE || code == CURLE_OPERATION_TIMEDOUT || code == CURLE_HTTP2 ||
           code == CURLE_HTTP2_STREAM;
}

static enum ending conclude_broken(struct transfer *transfer, const struct server *server,
                                   CURLcode code)
{
    struct request *request = &transfer->request;
    const char *detail =
        *transfer->curl_message ? transfer->curl_message : curl_easy_strerror(code);
    long request_bytes = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_REQUEST_SIZE, &request_bytes);
    /* A daemon with no room for a connection hangs up during the TLS handshake. */
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
        code == CURLE_SSL_CONNECT_ERROR || (code == CURLE_OPERATION_TIMEDOUT && !request_bytes)) {
        return conclude_unreachable(transfer, server, detail);
    }
    if (is_passing_trouble(code)) {
        request->failure = (struct failure){
            STATUS_TRY_LATER, "interrupted",
            format("no whole answer from %s: %s%s", server->name, detail,
                   request->repeatable ? "" : " (the request may have taken effect)")};
        return ENDING_UNCERTAIN;
    }
    const char *cure =
        code == CURLE_PEER_FAILED_VERIFICATION ? " (--ca-file names whom to trust)" : "";
    request->failure = (struct failure){STATUS_FAILED, "connection",
                                        format("%s: %s%s", server->name, detail, cure)};
    request->dooms_others = true;
    return ENDING_ANSWERED;
}

enum ending transfer_conclude(struct transfer *transfer, const struct server *server, CURLcode code)
{
    struct request *request = &transfer->request;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &request->http_status);
    if (transfer->own_fault) {
        request->failure = (struct failure){STATUS_FAILED, "file", transfer->own_fault};
        return ENDING_ANSWERED;
    }
    /* A daemon that refuses early hangs up on the body, and the refusal is the news. */
    if (request->http_status >= 300) {
        return conclude_refused(transfer, server);
    }
    if (code != CURLE_OK) {
        return conclude_broken(transfer, server, code);
    }
    if (!request->wants_bytes) {
        request->answer = cJSON_Parse(request->content.at);
        if (!cJSON_IsObject(request->answer)) {
            request->failure = (struct failure){
                STATUS_FAILED, "bad_answer",
                format("%s does not answer in JSON; is it fleetprofd?", server->name)};
            request->dooms_others = true;
        }
    }
    return ENDING_ANSWERED;
}

void transfer_fini(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    if (transfer->descriptor >= 0) {
        close(transfer->descriptor);
    }
    *transfer = (struct transfer){0};
}
