/* Standard output. Any rank may make these calls, and only rank 0 is heard. */
#ifndef SLABMD_APP_REPORT_TERMINAL_H
#define SLABMD_APP_REPORT_TERMINAL_H

#include <stdint.h>

#include "base/error.h"
#include "comm/comm.h"

/* Until this call, the process speaks as if it were the only one. */
void terminal_join(const Comm *world);

void terminal_set_quiet(bool quiet); /* while it is, say() prints nothing */

/* The format's own line breaks are kept. Text from a file or the command line must go through printable(). */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_warning(const char *format, ...) __attribute__((format(printf, 1, 2))); /* on standard error */

/* A copy of the text that is fit for one line of a terminal, valid until the next call. */
const char *printable(const char *text);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* On a terminal, progress is one line that is redrawn. In a log it is plain lines, ever further apart. */
typedef enum { PROGRESS_AUTO, PROGRESS_LINE, PROGRESS_LOG, PROGRESS_OFF } ProgressStyle;

void progress_begin(ProgressStyle style, int64_t first_step, int64_t last_step);
void progress_update(int64_t step); /* cheap enough to call at every step */
void progress_end(void);

/* False, with STATUS_MACHINE, if some output was lost. A reader that left, as `head` does, is no loss. */
bool terminal_flush(Error *error);

#endif
