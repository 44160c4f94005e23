/* What the terminal shows before the first step: the build, the machine, the system and its settings. All
 * calls are local. */
#ifndef SLABMD_APP_REPORT_SETUP_H
#define SLABMD_APP_REPORT_SETUP_H

#include "app/machine.h"
#include "model/model.h"

typedef struct {
    const char *length, *time, *energy, *temperature, *pressure, *flat_pressure;
} UnitNames;

const UnitNames *unit_names(Units units);

void show_build(void);
void show_machine(const Machine *machine);
void show_contents(const char *title, Units units, int64_t atoms, const Box *box);
void show_system(const Model *model); /* contents and force field */
void show_stage(const StageInfo *stage);
void show_model(const Model *model); /* and settings */
void show_output_settings(const OutputSettings *outputs);

#endif
