/* Steps through the fields of a protobuf message. A malformed one sets the cursor's `overrun`. */
#ifndef FLEETPROF_SIMPLEPERF_PROTOBUF_H
#define FLEETPROF_SIMPLEPERF_PROTOBUF_H

#include "base/cursor.h"

/* Whichever of `value` and `bytes` the field does not have is zero. */
struct proto_field {
    uint64_t number;
    uint64_t value;
    struct span bytes;
};

/* False at the end. */
static inline bool proto_next(struct cursor *message, struct proto_field *field)
{
    enum {
        WIRE_VARINT = 0,
        WIRE_64_BITS = 1,
        WIRE_BYTES = 2,
        WIRE_32_BITS = 5
    };

    if (cursor_left(message) == 0) {
        return false;
    }
    uint64_t tag = cursor_varint(message);
    *field = (struct proto_field){.number = tag >> 3, .bytes = span_of_text("")};
    switch (tag & 7) {
    case WIRE_VARINT:
        field->value = cursor_varint(message);
        break;
    case WIRE_BYTES:
        field->bytes = cursor_take(message, cursor_varint(message));
        break;
    case WIRE_64_BITS:
    case WIRE_32_BITS:
        cursor_take(message, (tag & 7) == WIRE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t));
        break;
    default:
        cursor_fail(message);
    }
    return !message->overrun;
}

static inline bool proto_check(const struct cursor *message, const char *name, struct error *error)
{
    if (message->overrun) {
        return error_set(error, ERROR_BAD_FILE, "a %s message is malformed", name);
    }
    return true;
}

#endif
