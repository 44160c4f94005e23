#include "base/words.h"

#include <stdio.h>
#include <string.h>

static size_t first_length(const char *list) {
    return strcspn(list, "|,");
}

static const char *after_first(const char *list) {
    list += first_length(list);
    return list + (*list != '\0');
}

int words_find(const char *list, const char *word, size_t length) {
    for (int place = 0; *list; place++, list = after_first(list))
        if (first_length(list) == length && strncmp(list, word, length) == 0)
            return place;
    return -1;
}

bool words_read_set(const char *list, const char *text, unsigned *set) {
    *set = 0;
    do {
        size_t length = strcspn(text, ",");
        int place = words_find(list, text, length);
        if (place < 0)
            return false;
        *set |= 1U << place;
        text += length;
    } while (*text++);
    return true;
}

void words_write_set(const char *list, unsigned set, char *text, size_t size) {
    text[0] = '\0';
    for (; *list; set >>= 1, list = after_first(list)) {
        size_t used = strlen(text);
        if (set & 1)
            snprintf(text + used, size - used, "%s%.*s", used ? "," : "", (int)first_length(list), list);
    }
}
