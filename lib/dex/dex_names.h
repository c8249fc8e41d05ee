/* The spelling of descriptors and method names in a dex file. Any thread. */
#ifndef FLEETPROF_DEX_DEX_NAMES_H
#define FLEETPROF_DEX_DEX_NAMES_H

#include "base/arena.h"
#include "dex/dex.h"

struct dex_spelling {
    char text[DEX_MAX_NAME_BYTES + 1];
};

/*
 * Spells `text` in modified UTF-8, where a character past U+FFFF is two surrogates of three bytes.
 * Names so spelled sort by bytes as a dex file sorts them by UTF-16 units. False if it is too long
 * to be a name.
 */
bool dex_spell(struct span text, struct dex_spelling *spelling);
/* The same, into `room` bytes and a NUL after them. */
bool dex_spell_into(struct span text, char *out, size_t room);
/* The same, into a new string of any length. Returns NULL if memory runs out. */
char *dex_spell_copy(struct arena *arena, struct span text);

/* The size of the descriptor that `text` starts with, going by its punctuation; 0 if none. */
size_t dex_descriptor_size(const char *text);

/* These refuse whatever would change the meaning of a line of text, or the order of names. */
bool dex_is_descriptor(struct span name);
bool dex_is_method_name(struct span name);
/* Takes "(arguments)result". */
bool dex_is_signature(const char *text);

#endif
