#include "proxy.h"

#include <curl/curl.h>
#include <fnmatch.h>
#include <netdb.h>

#include "text.h"

/* Returns NULL for a URL that libcurl refuses. */
static const char *host_of(const char *url)
{
    CURLU *parsed = curl_url();
    char *host = NULL;

    if (!parsed) {
        exit_out_of_memory();
    }
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    }
    curl_url_cleanup(parsed);
    if (!host) {
        return NULL;
    }
    /* Without an IPv6 address's brackets, or a name's last dot. */
    size_t start = host[0] == '[';
    size_t end = strlen(host) - (ends_with(host, "]") || ends_with(host, "."));
    const char *plain = copy(host + start, end - start);
    curl_free(host);
    return plain;
}

/* A connection to the address of all zeros goes to loopback too. */
static bool is_local_address(const char *host)
{
    const struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_NUMERICHOST | AI_V4MAPPED};
    struct addrinfo *found;

    if (getaddrinfo(host, NULL, &hints, &found) != 0) {
        return false;
    }
    struct in6_addr address = ((const struct sockaddr_in6 *)found->ai_addr)->sin6_addr;
    freeaddrinfo(found);
    if (IN6_IS_ADDR_V4MAPPED(&address)) {
        uint32_t number = ntohl(address.s6_addr32[3]);
        return number >> 24 == IN_LOOPBACKNET || number == INADDR_ANY;
    }
    return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address);
}

bool url_is_local(const char *url)
{
    static const char *const names[] = {"localhost", "*.localhost", "localhost.localdomain",
                                        "ip6-localhost", "ip6-loopback"};
    const char *host = host_of(url);

    if (!host) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (fnmatch(names[i], host, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return is_local_address(host);
}

static int refuse_to_resolve(void *resolver, void *reserved, void *context)
{
    (void)resolver, (void)reserved, (void)context;
    return 1;
}

/*
 * libcurl knows how to read no_proxy, but before 8.7 it does not say what it decided. So this stops
 * a transfer at its first step, and sees from the error whose name was to be resolved.
 */
static bool takes_proxy(const char *url)
{
    CURL *handle = curl_easy_init();

    if (!handle) {
        exit_out_of_memory();
    }
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_RESOLVER_START_FUNCTION, refuse_to_resolve);
    CURLcode code = curl_easy_perform(handle);
    curl_easy_cleanup(handle);
    /* The second is for a proxy with an unknown scheme. */
    return code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT;
}

const char *proxy_variable_for(const char *url)
{
    /* In libcurl's order. It ignores HTTP_PROXY. */
    static const char *const plain[] = {"http_proxy", "all_proxy", "ALL_PROXY", NULL};
    static const char *const secure[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                         NULL};

    for (const char *const *name = starts_with(url, "https:") ? secure : plain; *name; name++) {
        const char *value = getenv(*name);
        if (value && *value) {
            return takes_proxy(url) ? *name : NULL;
        }
    }
    return NULL;
}
