/* The search for the word that a mistyped option or command was meant to be. */
#ifndef SLABMD_APP_CLI_SUGGESTION_H
#define SLABMD_APP_CLI_SUGGESTION_H

enum { LONGEST_WORD = 48 }; /* any more of a word is ignored */

/* Start with only `typed` set. */
typedef struct {
    const char *typed;
    const char *best; /* null while no candidate is near */
    int distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);

#endif
