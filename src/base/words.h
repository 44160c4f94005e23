/* Lists of words, such as "on|off" or "position,velocity,force". Options and files spell a choice as one of
 * the words, and a set as several of them with commas between. */
#ifndef SLABMD_BASE_WORDS_H
#define SLABMD_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* The place in the list of the first `length` bytes of `word`, or -1. */
int words_find(const char *list, const char *word, size_t length);

/* Bit n of a set stands for the nth word of the list. Reading fails if the text has a word that is not
 * listed. */
bool words_read_set(const char *list, const char *text, unsigned *set);
void words_write_set(const char *list, unsigned set, char *text, size_t size);

#endif
