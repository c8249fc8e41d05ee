/*
 * Runs a batch of requests through libcurl's multi interface.
 *
 * Each request takes a free slot, is tried, and ends through the batch's callback. After a try that
 * may work later it stays in its slot, and waits for a growing, random time before the next try.
 */
#include "http.h"

#include <assert.h>
#include <sys/random.h>
#include <time.h>

#include "transfer.h"

enum {
    FIRST_BACK_OFF_MS = 250,
    MAX_DOUBLINGS = 6,
    MAX_RETRY_AFTER_SECONDS = 60, /* a longer wait is left to whoever runs the command */
    MAX_POLL_MS = 1000,
};

enum batch_slot_state {
    SLOT_FREE,
    SLOT_WAITING,
    SLOT_RUNNING,
};

/* The place of one request in flight. */
struct batch_slot {
    struct http_transfer transfer; /* first, since libcurl hands this address back */
    enum batch_slot_state state;
    size_t index;
    size_t retries;
    int64_t due_ms;
};

struct batch_run {
    const struct request_batch *batch;
    struct batch_slot *slots;
    size_t started;
    size_t ended;
    bool stopped;
};

static const cJSON *common_settings;
static struct server_settings server;
static CURLM *connections;
static bool daemon_was_there;

void http_configure(const cJSON *settings)
{
    common_settings = settings;
}

static void close_connections(void)
{
    curl_multi_cleanup(connections);
    curl_global_cleanup();
}

static void start_curl(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
        connections = curl_multi_init();
    }
    if (!connections) {
        fail("connection", "libcurl does not start");
    }
    atexit(close_connections);
    server = server_from_settings(common_settings);
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The random part keeps a fleet that was turned away together from coming back together. */
static int64_t back_off_ms(const struct batch_slot *slot)
{
    uint32_t chance = 0;
    if (getentropy(&chance, sizeof chance) != 0) {
        chance = (uint32_t)now_ms();
    }
    size_t doublings = MIN(slot->retries, MAX_DOUBLINGS);
    int64_t span = (int64_t)FIRST_BACK_OFF_MS << doublings;
    return slot->transfer.retry_after_seconds * 1000 + span / 2 + chance % span;
}

static bool deserves_retry(const struct batch_slot *slot, enum transfer_ending ending)
{
    switch (ending) {
    case ENDING_DEFERRED:
        return slot->transfer.retry_after_seconds <= MAX_RETRY_AFTER_SECONDS;
    case ENDING_UNCERTAIN:
        return slot->transfer.request.repeatable;
    case ENDING_UNREACHABLE:
        /* A daemon that has answered may be restarting. Otherwise the address is likely wrong. */
        return daemon_was_there || server.retries_given;
    case ENDING_ANSWERED:
        break;
    }
    return false;
}

static void end_request(struct batch_run *run, struct batch_slot *slot)
{
    if (!run->batch->ended(run->batch->context, slot->index, &slot->transfer.request)) {
        run->stopped = true;
    }
    transfer_fini(&slot->transfer);
    slot->state = SLOT_FREE;
    run->ended++;
}

static void end_try(struct batch_run *run, struct batch_slot *slot, CURLcode code)
{
    assert(slot->state == SLOT_RUNNING);
    enum transfer_ending ending = transfer_conclude(&slot->transfer, &server, code);
    curl_multi_remove_handle(connections, slot->transfer.handle);
    daemon_was_there = daemon_was_there || ending != ENDING_UNREACHABLE;
    if (run->stopped || slot->retries >= server.retries || !deserves_retry(slot, ending)) {
        end_request(run, slot);
        return;
    }
    slot->state = SLOT_WAITING;
    slot->due_ms = now_ms() + back_off_ms(slot);
    slot->retries++;
}

/* Gives a free slot the next request whose body can be read. */
static void fill(struct batch_run *run, struct batch_slot *slot)
{
    while (slot->state == SLOT_FREE && !run->stopped && run->started < run->batch->count) {
        *slot = (struct batch_slot){.state = SLOT_WAITING, .index = run->started++};
        slot->transfer.request = run->batch->make(run->batch->context, slot->index);
        if (!transfer_init(&slot->transfer, &server)) {
            end_request(run, slot);
        }
    }
}

/* Starts whatever is due, and returns the time until the next retry. */
static int start_tries(struct batch_run *run)
{
    int64_t pause_ms = MAX_POLL_MS;
    for (struct batch_slot *slot = run->slots; slot < run->slots + run->batch->parallel; slot++) {
        fill(run, slot);
        if (slot->state != SLOT_WAITING) {
            continue;
        }
        int64_t left_ms = slot->due_ms - now_ms();
        if (left_ms > 0 && run->stopped) {
            end_request(run, slot);
        } else if (left_ms > 0) {
            pause_ms = MIN(pause_ms, left_ms);
        } else {
            transfer_rewind(&slot->transfer);
            slot->state = SLOT_RUNNING;
            curl_multi_add_handle(connections, slot->transfer.handle);
        }
    }
    return (int)pause_ms;
}

static void check_curl(CURLMcode code)
{
    if (code != CURLM_OK) {
        fail("connection", "%s", curl_multi_strerror(code));
    }
}

static void advance_tries(struct batch_run *run, int pause_ms)
{
    int count = 0;
    check_curl(curl_multi_poll(connections, NULL, 0, pause_ms, NULL));
    check_curl(curl_multi_perform(connections, &count));
    for (const CURLMsg *done = curl_multi_info_read(connections, &count); done;
         done = curl_multi_info_read(connections, &count)) {
        char *slot = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &slot);
        end_try(run, (struct batch_slot *)slot, done->data.result);
    }
}

void http_send_batch(const struct request_batch *batch)
{
    assert(batch->parallel > 0);
    if (!connections) {
        start_curl();
    }
    curl_multi_setopt(connections, CURLMOPT_MAXCONNECTS, (long)batch->parallel);
    struct batch_run run = {.batch = batch, .slots = allocate(batch->parallel * sizeof *run.slots)};
    for (int pause_ms = start_tries(&run); run.ended < run.started; pause_ms = start_tries(&run)) {
        advance_tries(&run, pause_ms);
    }
}

static struct client_request make_single(void *context, size_t index)
{
    return ((struct client_request *)context)[index];
}

static bool single_ended(void *context, size_t index, struct client_request *request)
{
    ((struct client_request *)context)[index] = *request;
    return true;
}

bool http_send(struct client_request *request)
{
    http_send_batch(&(struct request_batch){
        .count = 1, .parallel = 1, .context = request, .make = make_single, .ended = single_ended});
    return request->failure.status == STATUS_OK;
}

cJSON *http_ask(struct client_request request)
{
    if (!http_send(&request)) {
        if (request.body_path && same(request.failure.code, "file")) {
            fail("file", "%s: %s", request.body_path, request.failure.message);
        }
        fail_with(&request.failure);
    }
    return request.answer;
}

struct span http_download(struct client_request request)
{
    request.wants_bytes = true;
    if (!http_send(&request)) {
        fail_with(&request.failure);
    }
    return request.content;
}
