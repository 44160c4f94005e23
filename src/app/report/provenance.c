#include "app/report/provenance.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The Makefile defines it for this file alone, so that a new commit compiles no other. */
#ifndef SLABMD_COMMIT
#define SLABMD_COMMIT ""
#endif

static struct {
    time_t time;
    int count;
    char *const *words;
} start;

void provenance_note(int argc, char *const *argv) {
    start.time = time(NULL);
    start.count = argc;
    start.words = argv;
}

/* Quotes the word so that a shell reads it back unchanged. */
static void put_quoted(const char *word, FILE *stream) {
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:=@_";
    if (word[0] && word[strspn(word, plain)] == '\0') {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word; word++)
        fputs(*word == '\'' ? "'\\''" : (char[]){*word, '\0'}, stream);
    fputc('\'', stream);
}

void provenance_report(Json *json) {
    char date[32] = "", *command = NULL;
    struct tm utc;
    if (gmtime_r(&start.time, &utc))
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", &utc);
    json_string(json, "date", date);

    size_t length = 0;
    FILE *stream = open_memstream(&command, &length);
    for (int n = 0; stream && n < start.count; n++) {
        fputs(n ? " " : "", stream);
        put_quoted(start.words[n], stream);
    }
    if (!stream || fclose(stream) != 0)
        fail_machine("out of memory for the command line");
    json_string(json, "command", command);
    free(command);
}

const char *build_commit(void) {
    return SLABMD_COMMIT[0] ? SLABMD_COMMIT : NULL;
}
