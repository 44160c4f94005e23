#include "app/report/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/paths.h"
#include "base/text.h"

static FILE *open_draft(const char *path) {
    char *draft = draft_name(path);
    draft_discard(path);
    FILE *stream = fopen(draft, "wx");
    free(draft);
    return stream;
}

bool json_create(Json *json, const char *path, Error *error) {
    *json = (Json){.is_draft = !path_is_stream(path)};
    json->stream = json->is_draft ? open_draft(path) : path_open_for_writing(path);
    return json->stream || error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(errno));
}

bool json_commit(Json *json, const char *path, Error *error) {
    bool written = !ferror(json->stream);
    if (fclose(json->stream) == 0 && written)
        return !json->is_draft || draft_publish(path, error);
    error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(errno));
    if (json->is_draft)
        draft_discard(path);
    return false;
}

static void write_quoted(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) {
        uint32_t code = 0;
        int length = text_first_character(text, &code);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (text_is_control(code))
            fprintf(stream, "\\u%04" PRIx32, code);
        else if (code == '"' || code == '\\')
            fprintf(stream, "\\%c", *text);
        else
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
    fputc('"', stream);
}

static void new_line(const Json *json) {
    fprintf(json->stream, "\n%*s", 2 * json->depth, "");
}

static void begin_value(Json *json, const char *key) {
    if (json->needs_comma)
        fputs(json->row_depth ? ", " : ",", json->stream);
    if (json->depth > 0 && !json->row_depth)
        new_line(json);
    if (key) {
        write_quoted(json->stream, key);
        fputs(": ", json->stream);
    }
    json->needs_comma = true;
}

void json_open(Json *json, const char *key, char bracket) {
    begin_value(json, key);
    fputc(bracket, json->stream);
    json->depth++;
    json->needs_comma = false;
}

void json_open_row(Json *json, const char *key, char bracket) {
    json_open(json, key, bracket);
    if (!json->row_depth)
        json->row_depth = json->depth;
}

void json_close(Json *json, char bracket) {
    json->depth--;
    if (!json->row_depth && json->needs_comma)
        new_line(json);
    if (json->depth < json->row_depth)
        json->row_depth = 0;
    fputc(bracket, json->stream);
    if (json->depth == 0)
        fputc('\n', json->stream);
    json->needs_comma = true;
}

void json_string(Json *json, const char *key, const char *text) {
    begin_value(json, key);
    if (text)
        write_quoted(json->stream, text);
    else
        fputs("null", json->stream);
}

void json_number(Json *json, const char *key, double value) {
    char text[NUMBER_BYTES] = "null";
    if (isfinite(value))
        text_of_number(value, text);
    begin_value(json, key);
    fputs(text, json->stream);
}

void json_integer(Json *json, const char *key, int64_t value) {
    begin_value(json, key);
    fprintf(json->stream, "%" PRId64, value);
}

void json_unsigned(Json *json, const char *key, uint64_t value) {
    begin_value(json, key);
    fprintf(json->stream, "%" PRIu64, value);
}

void json_boolean(Json *json, const char *key, bool value) {
    begin_value(json, key);
    fputs(value ? "true" : "false", json->stream);
}

void json_numbers(Json *json, const char *key, const double *values, int count) {
    json_open_row(json, key, '[');
    for (int n = 0; n < count; n++)
        json_number(json, NULL, values[n]);
    json_close(json, ']');
}

Json *json_draft_list(JsonList *list) {
    if (!list->json.stream)
        list->json = (Json){.stream = open_memstream(&list->text, &list->size), .depth = 2};
    if (!list->json.stream)
        fail_machine("out of memory for the report");
    return &list->json;
}

void json_add_list(Json *json, const char *key, JsonList *list) {
    FILE *stream = json_draft_list(list)->stream;
    if (fflush(stream) != 0 || ferror(stream))
        fail_machine("out of memory for the report");
    json_open(json, key, '[');
    fwrite(list->text, 1, list->size, json->stream);
    json->needs_comma = list->json.needs_comma;
    json_close(json, ']');
}

void json_list_destroy(JsonList *list) {
    if (list->json.stream)
        fclose(list->json.stream);
    free(list->text);
    *list = (JsonList){0};
}
