/* Standard output. Any rank may make these calls, and only rank 0 is heard. */
#ifndef SLABMD_IO_TERMINAL_H
#define SLABMD_IO_TERMINAL_H

#include <stdint.h>

#include "base/error.h"

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_warning(const char *text); /* on standard error */

/* Makes text from a file or a command line fit for one line of a terminal, in place. */
void make_printable(char *text);

/* On a terminal, progress is one line that is redrawn. In a log it is plain lines, ever further apart. */
typedef enum { PROGRESS_AUTO, PROGRESS_LINE, PROGRESS_LOG, PROGRESS_OFF } ProgressStyle;

void progress_begin(ProgressStyle style, int64_t first_step, int64_t last_step);
void progress_update(int64_t step); /* cheap enough to call at every step */
void progress_end(void);

/* False, with STATUS_MACHINE, if some output was lost. A reader that left, as `head` does, is no loss. */
bool terminal_flush(Error *error);

#endif
