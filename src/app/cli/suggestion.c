#include "app/cli/suggestion.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = smaller(best, cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed + strspn(suggestion->typed, "-");
    const char *meant = candidate + strspn(candidate, "-");
    int typed_length = (int)strnlen(typed, LONGEST_WORD), meant_length = (int)strnlen(meant, LONGEST_WORD);
    int distance = edit_distance(typed, typed_length, meant, meant_length);
    bool cut_short = typed_length >= 3 && strncmp(typed, meant, typed_length) == 0;
    if (!cut_short && distance > (typed_length + 1) / 3)
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
