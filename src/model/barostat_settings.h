/* What a run asks of the barostat (md/couple/barostat.c). */
#ifndef SLABMD_MODEL_BAROSTAT_SETTINGS_H
#define SLABMD_MODEL_BAROSTAT_SETTINGS_H

typedef enum { BAROSTAT_NONE, BAROSTAT_ISOTROPIC, BAROSTAT_SEMIISOTROPIC, BAROSTAT_ANISOTROPIC } BarostatKind;

extern const char *const barostat_names[];

typedef struct {
    BarostatKind kind;
    double pressure[3], compressibility[3]; /* by axis; one with no compressibility keeps its length */
    double time;                            /* 0 if unset: see barostat_time() */
} BarostatSettings;

/* How many axes, from x on, are scaled alike. */
static inline int barostat_coupled_axes(const BarostatSettings *barostat, int dimensions) {
    return barostat->kind == BAROSTAT_ISOTROPIC       ? dimensions
           : barostat->kind == BAROSTAT_SEMIISOTROPIC ? 2
                                                      : 1;
}

/* With rarer couplings the volume would spread too widely. */
enum { COUPLINGS_PER_TIME = 25, LONGEST_COUPLING_INTERVAL = 100 };

static inline double barostat_time(const BarostatSettings *barostat, double dt) {
    return barostat->time > 0 ? barostat->time : COUPLINGS_PER_TIME * LONGEST_COUPLING_INTERVAL * dt;
}

/* Steps between couplings; 0 if the time constant is too short for any. */
static inline int barostat_interval(const BarostatSettings *barostat, double dt) {
    double steps = barostat_time(barostat, dt) / (COUPLINGS_PER_TIME * dt) + 1e-6;
    return steps < LONGEST_COUPLING_INTERVAL ? (int)steps : LONGEST_COUPLING_INTERVAL;
}

#endif
