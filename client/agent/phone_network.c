/*
 * From Android 11 to 16, the lines that matter have these parts, with others between them:
 *
 *   Active default network: 100
 *     NetworkAgentInfo{network{100} nc{[ Transports: WIFI Capabilities: NOT_METERED&INTERNET ]}}
 *     NetworkAgentInfo{network{101} nc{[ Transports: WIFI|VPN Capabilities: INTERNET
 *         Uids: <{0-10122, 10124-99999}> ]}}
 *
 * A VPN is never the default network. It lacks NOT_METERED if its app or a network below it says
 * so.
 */
#include "phone_network.h"

#include <ctype.h>

#include "base/cursor.h"

/* What follows the first `mark`, or nothing. */
static struct span after(struct span text, const char *mark)
{
    const uint8_t *found = text.size ? memmem(text.data, text.size, mark, strlen(mark)) : NULL;
    size_t skipped = found ? (size_t)(found - text.data) + strlen(mark) : text.size;
    return (struct span){text.data + skipped, text.size - skipped};
}

/* Takes the text up to the next separator, and skips that. */
static struct span take_until(struct cursor *text, char separator)
{
    struct span part = span_before((struct span){text->at, cursor_left(text)}, separator);
    cursor_take(text, part.size + 1);
    return part;
}

/* Skips to the next digits. Too many of them wrap around, which is harmless. */
static uint32_t take_number(struct cursor *text)
{
    uint32_t number = 0;

    while (cursor_left(text) > 0 && !isdigit(*text->at)) {
        text->at++;
    }
    while (cursor_left(text) > 0 && isdigit(*text->at)) {
        number = number * 10 + (uint32_t)(*text->at++ - '0');
    }
    return number;
}

/* Whole words only, since TEMPORARILY_NOT_METERED is a mobile network's. */
static bool list_has(struct span list, char separator, const char *word)
{
    struct cursor words = cursor_over(span_before(span_before(list, ' '), ']'));

    while (cursor_left(&words) > 0) {
        if (span_equal(take_until(&words, separator), span_of_text(word))) {
            return true;
        }
    }
    return false;
}

/* A VPN may serve only some apps, or only a work profile. */
static bool serves(struct span capabilities, uint32_t uid)
{
    struct cursor only = cursor_over(after(capabilities, " Uid: "));
    struct cursor ranges = cursor_over(span_before(after(capabilities, " Uids: <"), '>'));

    if (cursor_left(&ranges) == 0) {
        return cursor_left(&only) == 0 || take_number(&only) == uid;
    }
    while (cursor_left(&ranges) > 0) {
        struct cursor range = cursor_over(take_until(&ranges, ','));
        uint32_t first = take_number(&range);
        uint32_t last = take_number(&range);
        if (first <= uid && uid <= last) {
            return true;
        }
    }
    return false;
}

enum phone_network phone_network_judge(struct span dump, uint32_t uid)
{
    enum phone_network verdict = PHONE_NETWORK_UNKNOWN;

    if (dump.size == 0) {
        return verdict;
    }
    struct cursor lines = cursor_over(after(dump, "Active default network: "));
    struct span default_id = take_until(&lines, '\n');
    if (span_equal(default_id, span_of_text("none"))) {
        return PHONE_NETWORK_NONE;
    }
    while (cursor_left(&lines) > 0) {
        struct span network = after(take_until(&lines, '\n'), " NetworkAgentInfo{");
        struct span capabilities = after(network, " nc{[");
        if (capabilities.size == 0) {
            continue;
        }
        bool is_default = span_equal(span_before(after(network, "network{"), '}'), default_id);
        bool is_vpn = list_has(after(capabilities, " Transports: "), '|', "VPN");
        bool is_used = is_default || (is_vpn && serves(capabilities, uid));
        if (is_used && !list_has(after(capabilities, " Capabilities: "), '&', "NOT_METERED")) {
            return PHONE_NETWORK_METERED;
        }
        if (is_default) {
            verdict = PHONE_NETWORK_UNMETERED;
        }
    }
    return verdict;
}
