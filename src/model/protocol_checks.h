/* Whether a protocol makes sense. Each call is local, and fails with STATUS_INPUT. */
#ifndef SLABMD_MODEL_PROTOCOL_CHECKS_H
#define SLABMD_MODEL_PROTOCOL_CHECKS_H

#include "model/model.h"

/* Checks the items as a file gives them, and fills in the defaults that depend on the rest of the model. */
bool protocol_settle(Model *model, Error *error);

/* From the protocol of a cell to that of its copies. */
bool protocol_tile(Model *model, const int copies[3], Error *error);

bool protocol_check_kinds(const Model *model, Error *error); /* once those are known */

#endif
