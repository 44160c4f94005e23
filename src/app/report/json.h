/* A writer of JSON that streams, so a timeline of millions of events needs no memory, and whose output always
 * parses: bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become null.
 *
 * `key` names a member of an object, and is null inside an array and for the outermost value. Write errors
 * wait for json_commit(). */
#ifndef SLABMD_APP_REPORT_JSON_H
#define SLABMD_APP_REPORT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *stream;
    int depth;
    int row_depth; /* of the outermost open value that stays on one line, or 0 */
    bool needs_comma, is_draft;
} Json;

/* A file appears whole, at the commit, or not at all; a stream (base/paths.h) is written as it is. Both calls
 * fail with STATUS_MACHINE. */
bool json_create(Json *json, const char *path, Error *error);
bool json_commit(Json *json, const char *path, Error *error);

/* `bracket` is '{' or '[' to open, and its partner to close. A row is written on one line. */
void json_open(Json *json, const char *key, char bracket);
void json_open_row(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);

void json_string(Json *json, const char *key, const char *text); /* null for a null pointer */
void json_number(Json *json, const char *key, double value);     /* reads back as the same double */
void json_integer(Json *json, const char *key, int64_t value);
void json_unsigned(Json *json, const char *key, uint64_t value);
void json_boolean(Json *json, const char *key, bool value);
void json_numbers(Json *json, const char *key, const double *values, int count);

/* An array that is put together in memory, to become a member of a file's outermost object. All zero is an
 * empty one. Its values are written to the Json that json_draft_list() returns. */
typedef struct {
    Json json;
    char *text;
    size_t size;
} JsonList;

Json *json_draft_list(JsonList *list);
void json_add_list(Json *json, const char *key, JsonList *list);
void json_list_destroy(JsonList *list);

#endif
