/* Reads members of JSON objects. One that is missing or of another type is no error. */
#ifndef FLEETPROF_CLIENT_JSON_H
#define FLEETPROF_CLIENT_JSON_H

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *otherwise);
/* A number that is not negative, less its fraction. */
size_t json_count(const cJSON *object, const char *key, size_t otherwise);
bool json_flag(const cJSON *object, const char *key);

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
