/* The terminal's lines about a protocol (model/protocol.h). */
#ifndef SLABMD_APP_REPORT_PROTOCOL_H
#define SLABMD_APP_REPORT_PROTOCOL_H

#include "model/model.h"

void show_surroundings(const Model *model);   /* groups, open faces, holds and forces from outside */
void show_group_controls(const Model *model); /* what a minimiser has no use for */

#endif
