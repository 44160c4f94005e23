/* The forces of pair tables and of the embedded-atom method (EAM), as further passes over the pair list. */
#ifndef SLABMD_FORCES_TABLES_TABLE_MODULE_H
#define SLABMD_FORCES_TABLES_TABLE_MODULE_H

#include "forces/module.h"

extern const ForceModule table_module;

/* Whether the density at an atom of this rank has ever been beyond the end of its embedding function.
 * `tables` is the module's data, or null. */
bool eam_has_overrun(const void *tables);

#endif
