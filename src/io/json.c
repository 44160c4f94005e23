#include "io/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/claim.h"

static bool is_device_or_pipe(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool json_create(Json *json, const char *path, Error *error) {
    char *draft = is_device_or_pipe(path) ? NULL : draft_name(path);
    *json = (Json){.stream = fopen(draft ? draft : path, "w")};
    if (!json->stream)
        error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(errno));
    free(draft);
    return json->stream != NULL;
}

bool json_commit(Json *json, const char *path, Error *error) {
    bool written = !ferror(json->stream);
    written = fclose(json->stream) == 0 && written;
    if (!written)
        error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(errno));
    if (is_device_or_pipe(path))
        return written;
    if (written)
        return draft_publish(path, error);
    char *draft = draft_name(path);
    remove(draft);
    free(draft);
    return false;
}

/* The bytes in the character that starts here, or 0 if it is not well-formed UTF-8. */
static int character_length(const unsigned char *text) {
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] > 0xF4)
        return 0;
    int length = text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
    uint32_t code = text[0] & (0x7FU >> length);
    for (int n = 1; n < length; n++) {
        if ((text[n] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[n] & 0x3F);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

static void write_quoted(FILE *stream, const char *text) {
    fputc('"', stream);
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        int length = character_length(next);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (*next < 0x20)
            fprintf(stream, "\\u%04x", *next);
        else if (*next == '"' || *next == '\\')
            fprintf(stream, "\\%c", *next);
        else
            fwrite(next, 1, length, stream);
        next += length ? length : 1;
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
    char text[32] = "null";
    if (isfinite(value)) {
        /* 17 digits always suffice, but show 0.005 as 0.0050000000000000001. */
        snprintf(text, sizeof text, "%.15g", value);
        if (strtod(text, NULL) != value)
            snprintf(text, sizeof text, "%.17g", value);
    }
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
