/* What the commands show on the terminal: the set-up, the blocks, the energies and where the time went. All
 * local. */
#ifndef SLABMD_APP_TABLES_H
#define SLABMD_APP_TABLES_H

#include "app/outcome.h"

typedef struct {
    const char *length, *time, *energy, *temperature, *pressure, *flat_pressure;
} UnitNames;

const UnitNames *unit_names(Units units);

void show_build(void);
void show_machine(const Machine *machine);
void show_contents(const char *title, Units units, int64_t atoms, const Box *box);
void show_system(const Model *model); /* contents and force field */
void show_model(const Model *model);  /* and settings */
void show_output_settings(const OutputSettings *outputs);

void show_domains(const Outcome *outcome);
void show_energy_heading(const Model *model);
void show_energy_row(const EnergyRow *row);
void show_energy_terms(const Outcome *outcome);
void show_phases(const Outcome *outcome);
void show_speed(const Outcome *outcome);

#endif
