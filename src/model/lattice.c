#include "model/lattice.h"

/* The lattice with `times_a` a taken from b, and with the c that sets opposite faces farthest apart. */
static Box recombined(Box box, double times_a) {
    double *xy = &box.tilt[TILT_XY], *xz = &box.tilt[TILT_XZ], *yz = &box.tilt[TILT_YZ];
    double times_b = round(*yz / box.edges[1]);
    *xy -= times_a * box.edges[0];
    *yz -= times_b * box.edges[1];
    *xz -= times_b * *xy;
    *xz -= round((*xz - *xy * *yz / box.edges[1]) / box.edges[0]) * box.edges[0];
    return box;
}

void box_reduce(Box *box) {
    const double *edges = box->edges, *tilt = box->tilt, half = 0.501; /* files round their numbers */
    if (fmax(fabs(tilt[TILT_XY]), fabs(tilt[TILT_XZ])) <= half * edges[0] &&
        fabs(tilt[TILT_YZ]) <= half * edges[1])
        return;
    double times_a = floor(tilt[TILT_XY] / edges[0]);
    Box below = recombined(*box, times_a), above = recombined(*box, times_a + 1);
    Box best = box_width(&below, 0) >= box_width(&above, 0) ? below : above;
    if (box_least_width(&best) >= box_least_width(box))
        *box = best;
}

static const double EDGE = (double)(INT64_C(1) << FRACTION_BITS);

void box_to_bits(const Box *box, const double position[3], const double image[3], int64_t bits[3]) {
    double fractions[3];
    for (int axis = 0; axis < 3; axis++)
        fractions[axis] = position[axis] - box->origin[axis];
    box_to_fractions(box, fractions, fractions);
    for (int axis = 0; axis < 3; axis++) {
        double whole = floor(fractions[axis]);
        uint64_t images = (uint64_t)(int64_t)(whole + image[axis]);
        bits[axis] =
            (int64_t)((images << FRACTION_BITS) + (uint64_t)llrint((fractions[axis] - whole) * EDGE));
    }
}

void box_from_bits(const Box *box, const int64_t bits[3], double position[3], int32_t image[3]) {
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = (double)(bits[axis] & ((INT64_C(1) << FRACTION_BITS) - 1)) / EDGE;
        image[axis] = (int32_t)(bits[axis] >> FRACTION_BITS);
    }
    box_to_cartesian(box, position, position);
    for (int axis = 0; axis < 3; axis++)
        position[axis] += box->origin[axis];
}
