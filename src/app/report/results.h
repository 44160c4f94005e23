/* What the terminal shows of a run: the blocks, the energies and where the time went. All calls are local. */
#ifndef SLABMD_APP_REPORT_RESULTS_H
#define SLABMD_APP_REPORT_RESULTS_H

#include "app/report/outcome.h"

void show_domains(const Outcome *outcome);
void show_energy_heading(const Model *model);
void show_energy_row(const EnergyRow *row);
void show_energy_terms(const Outcome *outcome);
void show_phases(const Outcome *outcome);
void show_speed(const Outcome *outcome);

#endif
