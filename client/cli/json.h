/*
 * Reads and rearranges the daemon's answers, in the arena of text.h. A member that is missing or of
 * another type is no error, so that no answer can crash the client.
 */
#ifndef FLEETPROF_CLIENT_JSON_H
#define FLEETPROF_CLIENT_JSON_H

#include "base/json.h"

/* Parses an answer or a report. Returns NULL if it is not JSON. */
cJSON *json_from(struct span text);

cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *otherwise);
/* A number that is not negative, less its fraction. */
size_t json_count(const cJSON *object, const char *key, size_t otherwise);
bool json_flag(const cJSON *object, const char *key);
/* The first object in the array whose member `key` is `name`, or NULL. */
const cJSON *json_find(const cJSON *array, const char *key, const char *name);

/* Any value as people read it, in new memory: a string bare, and null or NULL as "-". */
char *json_show(const cJSON *value);

/* Adds a member, or replaces it. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* Appends to a member that is an array, which is made if it is missing. */
void json_append(cJSON *object, const char *key, cJSON *value);
/* Sets each member of `from`, if that is an object. */
void json_copy_members(cJSON *object, const cJSON *from);
/* Copies those of the members that `from` has. The keys end with NULL. */
cJSON *json_pick(const cJSON *from, const char *const *keys);
/* Copies an array of objects, each with the members of its object `key` among its own. */
cJSON *json_lift(const cJSON *rows, const char *key);

#endif
