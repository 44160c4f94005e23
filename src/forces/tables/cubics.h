/* From the points of tabulated potentials to the cubic pieces that kernels read. */
#ifndef SLABMD_FORCES_TABLES_CUBICS_H
#define SLABMD_FORCES_TABLES_CUBICS_H

#include "device/device.h"
#include "model/model.h"
#include "physics/table_model.h"

/* One piece for each of the evenly spaced values, which are divided by `unit`. */
void fit_smooth_function(const double *values, int points, double unit, Piece *pieces);

/* Returns the number of layers. */
int upload_tables(Device *device, const Model *model, double force_unit, TableLayer layers[MAX_LAYERS]);

EamModel upload_eam(Device *device, const Model *model, double force_unit);

#endif
