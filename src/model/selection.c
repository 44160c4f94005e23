#include "model/selection.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/hash.h"

/* -1 if the text does not begin with a digit. */
static long long take_number(const char **text) {
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end;
    long long number = strtoll(*text, &end, 10);
    *text = end;
    return number;
}

static int by_first_row(const void *a, const void *b) {
    return ((const RowRange *)a)->first - ((const RowRange *)b)->first;
}

void selection_settle(Selection *selection) {
    RowRange *ranges = selection->ranges, *kept = ranges;
    qsort(ranges, selection->count, sizeof *ranges, by_first_row);
    for (const RowRange *next = ranges + 1; next < ranges + selection->count; next++) {
        if (next->first > kept->last + 1) {
            kept[1] = (RowRange){next->first, next->last, kept->before + kept->last - kept->first + 1};
            kept++;
        } else if (next->last > kept->last) {
            kept->last = next->last;
        }
    }
    selection->count = (int)(kept - ranges) + 1;
}

bool selection_parse(Selection *selection, const char *option, const char *text, int64_t atoms,
                     Error *error) {
    const char *at = text;
    selection->count = 0;
    do {
        long long first = take_number(&at), last = first;
        if (*at == '-') {
            at++;
            last = take_number(&at);
        }
        if (first < 0 || last < first || (*at && *at != ','))
            return error_set(
                error, STATUS_INPUT,
                "%s %s: expected rows counted from 0, or rising ranges of them, such as 0-99,150", option,
                text);
        if (last >= atoms)
            return error_set(error, STATUS_INPUT, "%s: there is no row %lld; the rows are 0 to %lld", option,
                             last, (long long)atoms - 1);
        if (selection->count == MAX_RANGES)
            return error_set(error, STATUS_INPUT, "%s: the limit is %d ranges", option, MAX_RANGES);
        selection->ranges[selection->count++] = (RowRange){(int32_t)first, (int32_t)last, 0};
    } while (*at++ == ',');
    selection_settle(selection);
    if (selection_size(selection, atoms) == atoms)
        selection->count = 0;
    return true;
}

int64_t selection_size(const Selection *selection, int64_t atoms) {
    if (selection->count == 0)
        return atoms;
    const RowRange *last = &selection->ranges[selection->count - 1];
    return (int64_t)last->before + last->last - last->first + 1;
}

static int beside_range(const void *id, const void *range) {
    const RowRange *rows = range;
    return (*(const int32_t *)id > rows->last) - (*(const int32_t *)id < rows->first);
}

int32_t selection_place(const Selection *selection, int32_t id) {
    if (selection->count == 0)
        return id;
    const RowRange *range = bsearch(&id, selection->ranges, selection->count, sizeof *range, beside_range);
    return range ? range->before + id - range->first : -1;
}

int32_t selection_row(const Selection *selection, int64_t place) {
    for (int n = selection->count - 1; n >= 0; n--)
        if (selection->ranges[n].before <= place)
            return (int32_t)(selection->ranges[n].first + place - selection->ranges[n].before);
    return (int32_t)place;
}

uint64_t selection_hash(const Selection *selection) {
    uint64_t hash = 0;
    for (int n = 0; n < selection->count; n++)
        hash = HASH_NUMBERS(hash, selection->ranges[n].first, selection->ranges[n].last);
    return hash;
}
