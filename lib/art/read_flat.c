#include "art/read_flat.h"

#include "art/bitmap.h"

/* The sizes from a group's header, and then the records that its body turns out to be. */
struct body {
    size_t hot_bytes;
    size_t class_bytes;
    struct record methods;
    struct record classes;
};

struct frame {
    struct reader *reader;
    const struct region *region;
    struct cursor in;
    VEC(struct body) bodies;
};

static bool read_header(struct frame *frame, struct error *error)
{
    const struct profile_version *layout = frame->reader->layout;
    struct cursor *in = &frame->in;
    const uint8_t *start = in->at;
    struct dex_id dex = {.type_ids = COUNT_UNKNOWN};
    struct body body = {0};

    size_t key_size = cursor_u16(in);
    if (layout->has_call_sites) {
        body.class_bytes = cursor_u16(in) * sizeof(uint16_t);
        body.hot_bytes = cursor_u32(in);
    } else {
        body.hot_bytes = cursor_u16(in) * sizeof(uint16_t);
        body.class_bytes = cursor_u16(in) * sizeof(uint16_t);
    }
    dex.checksum = cursor_u32(in);
    dex.method_ids = layout->is_packed ? cursor_u32(in) : COUNT_UNKNOWN;
    struct span key = cursor_take(in, key_size);

    if (in->overrun) {
        return reader_fault(error, frame->region, start, "the header of group %zu is cut short",
                            frame->bodies.count);
    }
    if (!vec_push(&frame->bodies, body)) {
        return error_no_memory(error);
    }
    return reader_list_group(frame->reader, key, dex, error) ||
           error_at(error, frame->region, start);
}

static bool read_body(struct frame *frame, size_t listed, struct error *error)
{
    const struct group *group = &frame->reader->listed.at[listed];
    struct bitmaps shape = {frame->reader->layout->flags, (uint32_t)group->dex.method_ids};
    struct body *body = &frame->bodies.at[listed];
    const uint8_t *start = frame->in.at;

    body->methods = (struct record){frame->region, SECTION_METHODS, .flags = shape.flags};
    body->classes = (struct record){frame->region, SECTION_CLASSES, .flags = 0};
    body->methods.list = cursor_take(&frame->in, body->hot_bytes);
    body->classes.list = cursor_take(&frame->in, body->class_bytes);
    body->methods.bitmaps = cursor_take(&frame->in, bitmaps_size(shape)).data;
    if (frame->in.overrun) {
        (void)reader_fault(error, frame->region, start, "its methods and classes are cut short");
        return error_in_group(error, group->key);
    }
    return true;
}

static bool read_groups(struct frame *frame, size_t count, struct error *error)
{
    struct reader *reader = frame->reader;
    bool headers_first = reader->layout->headers_first;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        ok = read_header(frame, error) && (headers_first || read_body(frame, i, error));
    }
    for (size_t i = 0; ok && headers_first && i < count; i++) {
        ok = read_body(frame, i, error);
    }
    if (ok && cursor_left(&frame->in) > 0) {
        return reader_fault(error, frame->region, frame->in.at,
                            "%zu stray bytes follow the last group", cursor_left(&frame->in));
    }
    ok = ok && reader_unite_groups(reader, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = reader_add_record(reader, i, frame->bodies.at[i].methods, error) &&
             reader_add_record(reader, i, frame->bodies.at[i].classes, error);
    }
    return ok;
}

/* Moves the frame from the file to its inflated data. */
static bool enter_stream(struct frame *frame, size_t size, size_t stored_size, struct error *error)
{
    struct span stored = {frame->in.at, cursor_left(&frame->in)};

    if (stored.size != stored_size) {
        return reader_fault(error, frame->region, stored.data,
                            "the compressed data is %s: it has %zu bytes, not its stated %zu",
                            stored.size < stored_size ? "cut short" : "followed by stray bytes",
                            stored.size, stored_size);
    }
    struct region *inflated = arena_array(&frame->reader->arena, 1, sizeof *inflated);
    if (!inflated) {
        return error_no_memory(error);
    }
    inflated->name = "the inflated data";
    if (!reader_inflate(frame->reader, stored, size, &inflated->bytes, error)) {
        return error_at(error, frame->region, stored.data);
    }
    frame->region = inflated;
    frame->in = cursor_over(inflated->bytes);
    return true;
}

bool read_flat(struct reader *reader, const struct region *file, struct cursor rest,
               struct error *error)
{
    bool packed = reader->layout->is_packed;
    size_t count = cursor_integer(&rest, reader->layout->group_bytes);
    size_t size = packed ? cursor_u32(&rest) : cursor_left(&rest);
    size_t stored_size = packed ? cursor_u32(&rest) : size;
    struct frame frame = {.reader = reader, .region = file, .in = rest};

    if (rest.overrun) {
        return reader_fault(error, file, rest.at, "the header is cut short");
    }
    bool ok = reader_check_group_count(reader, count, error) &&
              reader_check_size(reader, size, error) &&
              (!packed || enter_stream(&frame, size, stored_size, error)) &&
              read_groups(&frame, count, error);
    vec_free(&frame.bodies);
    return ok;
}
