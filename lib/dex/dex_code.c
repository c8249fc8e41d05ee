/* Finds the virtual calls in a method's instructions, which dex_open() only bounds. */
#include "base/cursor.h"
#include "dex/dex_tables.h"

/* A table in the code starts as a nop, with its kind in the high byte. */
enum {
    PAYLOAD_PACKED_SWITCH = 0x0100,
    PAYLOAD_SPARSE_SWITCH = 0x0200,
    PAYLOAD_ARRAY_DATA = 0x0300,
};

/* The 16-bit units in each instruction, by opcode. An unused opcode has one. */
static const char widths[] = "1123123123111111" /* 00 */
                             "1112322352232112" /* 10 */
                             "2122333112333222" /* 20 */
                             "2222222222222211" /* 30 */
                             "1111222222222222" /* 40 */
                             "2222222222222222" /* 50 */
                             "2222222222222233" /* 60 */
                             "3331333331111111" /* 70 */
                             "1111111111111111" /* 80 */
                             "2222222222222222" /* 90 */
                             "2222222222222222" /* a0 */
                             "1111111111111111" /* b0 */
                             "1111111111111111" /* c0 */
                             "2222222222222222" /* d0 */
                             "2221111111111111" /* e0 */
                             "1111111111443322" /* f0 */;

struct span dex_method_code(const struct dex *dex, uint32_t method)
{
    uint32_t offset = dex->tables->code_offsets[method];
    if (offset == CODE_NOT_DEFINED || offset == CODE_NONE) {
        return (struct span){0};
    }
    const struct dex_code_item *code = (const void *)(dex->tables->entry + offset);
    return (struct span){(const uint8_t *)(code + 1), code->units * sizeof(uint16_t)};
}

static struct cursor instruction_at(struct span code, uint64_t pc)
{
    struct cursor cursor = cursor_over(code);
    cursor_take(&cursor, pc * sizeof(uint16_t));
    return cursor;
}

static uint64_t width_at(struct span code, uint64_t pc)
{
    struct cursor cursor = instruction_at(code, pc);
    uint16_t first = cursor_u16(&cursor);
    uint64_t size = cursor_u16(&cursor);
    switch (first) {
    case PAYLOAD_PACKED_SWITCH:
        return 4 + size * 2;
    case PAYLOAD_SPARSE_SWITCH:
        return 2 + size * 4;
    case PAYLOAD_ARRAY_DATA:
        return 4 + (size * cursor_u32(&cursor) + 1) / 2;
    default:
        return (uint64_t)(widths[first & 0xff] - '0');
    }
}

static uint32_t target_at(const struct dex *dex, struct span code, uint64_t pc)
{
    struct cursor cursor = instruction_at(code, pc);
    uint8_t opcode = (uint8_t)cursor_u16(&cursor);
    uint32_t target = cursor_u16(&cursor);
    bool is_call = opcode == OP_INVOKE_VIRTUAL || opcode == OP_INVOKE_VIRTUAL_RANGE ||
                   opcode == OP_INVOKE_INTERFACE || opcode == OP_INVOKE_INTERFACE_RANGE;
    return is_call && !cursor.overrun && target < dex->id.method_ids ? target : DEX_NO_INDEX;
}

uint32_t dex_call_target(const struct dex *dex, uint32_t method, uint32_t pc)
{
    return target_at(dex, dex_method_code(dex, method), pc);
}

uint32_t dex_next_call(const struct dex *dex, uint32_t method, uint32_t pc)
{
    struct span code = dex_method_code(dex, method);
    uint64_t at = pc == DEX_NO_INDEX ? 0 : pc + width_at(code, pc);
    for (; at < code.size / sizeof(uint16_t); at += width_at(code, at)) {
        if (target_at(dex, code, at) != DEX_NO_INDEX) {
            return (uint32_t)at;
        }
    }
    return DEX_NO_INDEX;
}
