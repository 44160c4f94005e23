/* A checksum, with the conditions under which it should recur:
 *
 *     lj-5d41aa-402abc-4b2a76-b9719d911017c592
 *     |  build  |      settings       checksum
 *     workload  machine
 *
 * Bits are comparable only for one program file, one kind of processor and one system, so a token carries a
 * hash of each. If they agree and the checksums do not, some hardware computed wrongly. The rank count is
 * left out on purpose. */
#ifndef SLABMD_COMMANDS_TOKEN_H
#define SLABMD_COMMANDS_TOKEN_H

#include "io/outcome.h"

enum { TOKEN_SIZE = 48 };

typedef struct {
    char workload[8];
    uint32_t build, machine, settings;
    uint64_t checksum;
} Token;

/* Collective. */
Token token_make(const char *workload, const Outcome *outcome);

void token_format(const Token *token, char text[TOKEN_SIZE]);

/* Looks for the workload's token in a comma-separated list; found->workload stays empty if it has none. False
 * if any part of the list is not a token. */
bool token_find(const char *list, const char *workload, Token *found);

/* Why two tokens' checksums need not agree, or null if they must. */
const char *token_obstacle(const Token *a, const Token *b);

#endif
