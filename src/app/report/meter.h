/* The energy that a card or a node's processors use, where they tell it. A card tells through NVML, which
 * comes with its driver. Processors tell through Linux's powercap files (RAPL), which often only root may
 * read. */
#ifndef SLABMD_APP_REPORT_METER_H
#define SLABMD_APP_REPORT_METER_H

enum { MOST_PACKAGES = 32 };

typedef struct {
    const char *card;               /* its UUID; null for the processors */
    int counter_count;              /* the card's one, or one for each package */
    double counters[MOST_PACKAGES]; /* joules, as last read */
    double read_at;                 /* on wall_clock() */
    double joules;                  /* since the start; NaN if that cannot be told */
} Meter;

Meter meter_start(const char *card); /* the text must outlive it; if it is empty, the processors are read */

/* A processor's counter wraps round within minutes, so call this now and then. It does nothing for a card. */
void meter_keep_up(Meter *meter);

double meter_read(Meter *meter); /* joules since the start, or NaN */

#endif
