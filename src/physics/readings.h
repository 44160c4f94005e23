/* What the modules of a protocol (model/protocol.h) measure for the log. */
#ifndef SLABMD_PHYSICS_READINGS_H
#define SLABMD_PHYSICS_READINGS_H

enum { MOST_ITEMS = 8 }; /* of each kind in a protocol */

typedef struct {
    double temperature[MOST_ITEMS + 1]; /* of each bath's atoms; the last is of all that no hold fixes */
    double coordinate[MOST_ITEMS], force[MOST_ITEMS]; /* of each pull */
} Readings;

enum { MOST_READINGS = 3 * MOST_ITEMS + 2 * 3 }; /* with the strain and the stress along each axis */

#endif
