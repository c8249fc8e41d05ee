/*
 * What the parts of profile_read() share. Opening a file checks its outline and notes where each
 * group's records lie: profile_read.c does so for flat versions, and read_sections.c for the rest.
 * read_group.c decodes the records on demand. The profile owns the reader, on its own thread.
 */
#ifndef FLEETPROF_ART_READER_H
#define FLEETPROF_ART_READER_H

#include "archive/inflater.h"
#include "art/layout.h"
#include "art/method_bits.h"
#include "art/profile_read.h"
#include "base/cursor.h"

/* Bytes that offsets in messages count from: the file, its inflated data or a section. */
struct file_region {
    const char *name;
    struct span bytes;         /* only their size, if there is an inflater */
    struct inflater *inflater; /* for a region that is too large to hold */
    size_t descriptors;        /* the extra descriptors in earlier sections */
};

/* Some of a region's bytes. */
struct extent {
    size_t offset;
    size_t size;
};

/* One list of a group's classes or methods, not yet decoded. */
struct group_record {
    const struct file_region *region;
    enum section_type type;
    uint32_t flags; /* of methods: those with a bitmap */
    struct extent whole;
    /* These two count from the start of the whole. */
    struct extent list; /* the classes, or the hot methods */
    size_t bitmaps;     /* of the size that the flags need */
    size_t next;        /* the same group's next record, if it has one */
};

struct group_source {
    struct group group;
    size_t records;
    size_t method_records; /* among those */
    size_t first_record;
    size_t last_record;
    bool counted;                 /* against the limit on items */
    struct strings foreign_names; /* kept from the first load, so that another costs no memory */
};

struct profile_reader {
    const struct profile_version *version;
    struct profile_limits limits;
    size_t items_left;
    struct arena arena;
    struct arena foreign_names;
    VEC(uint8_t *) inflated;
    VEC(struct inflater *) inflaters;

    VEC(struct group) listed; /* as in the file, which may repeat a key */
    size_t *group_of;         /* for each of those, its place in `groups` */
    VEC(struct group_source) groups;
    VEC(struct group_record) records;

    struct strings descriptors; /* sorted, without repeats */
    uint32_t *rank_of;          /* each descriptor's place among those, by its number in the file */
    uint64_t *used_ranks;       /* scratch for a load: a bit for each rank */
    uint32_t *type_of_rank;     /* scratch for a load: the type that each used rank gets */
    struct method_bits methods; /* scratch for a load */
};

/* These put a place before the message, and return false. `at` is in the region's last view. */
bool error_at(struct error *error, const struct file_region *region, const uint8_t *at);
bool error_at_offset(struct error *error, const struct file_region *region, size_t offset);

#define reader_fault(error, region, at, ...)                                                       \
    (error_format((error), ERROR_BAD_FILE, __VA_ARGS__), error_at((error), (region), (at)),        \
     error_result())

/* ERROR_TOO_LARGE if a file with that much content is past the limit. */
bool reader_check_size(const struct profile_reader *reader, uint64_t plain_bytes,
                       struct error *error);
/* Gives the region its content, for as long as the reader lasts. Only lists are `divisible`. */
bool reader_inflate(struct profile_reader *reader, struct span stored, size_t size, bool divisible,
                    struct file_region *region, struct error *error);
/* Gives a cursor over as much of the extent as the region has. It lasts until the next view. */
bool reader_view(const struct profile_reader *reader, const struct file_region *region,
                 struct extent extent, struct cursor *view, struct error *error);
/* Call it once the region's outline has been read. Only then is all of its content checked. */
bool reader_leave(const struct file_region *region, struct error *error);

bool reader_check_group_count(const struct profile_reader *reader, size_t count,
                              struct error *error);
/* Takes the next group that the file lists. */
bool reader_list_group(struct profile_reader *reader, struct span key, struct dex_id dex,
                       struct error *error);
/* After the last of those: makes one group of each key. */
bool reader_unite_groups(struct profile_reader *reader, struct error *error);
/* `listed` is the group's number in the file. */
bool reader_add_record(struct profile_reader *reader, size_t listed, struct group_record record,
                       struct error *error);

/* Opens a file with sections. `rest` is what follows the signature in `file`. */
bool read_sections(struct profile_reader *reader, const struct file_region *file,
                   struct cursor rest, struct error *error);

/* The profile's `load_bits`: checks and decodes a group's records. `set` may be NULL. */
bool read_group(void *source, size_t group, struct items *items, struct method_bits *set,
                struct error *error);

#endif
