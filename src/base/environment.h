#ifndef SLABMD_BASE_ENVIRONMENT_H
#define SLABMD_BASE_ENVIRONMENT_H

#include <stdlib.h>

/* The whole number that a variable of the environment begins with, or else 0. */
static inline long environment_number(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

#endif
