/* The geometry of the pair search in a tilted box, for all back ends.
 *
 * Cells and the bounds of a few atoms are slanted as the box is. A column of cells still runs along x, but
 * the next one is shifted along x, and perhaps along y too:
 *
 *        ______________________________
 *       /     /     /#####/#####/     /     a column, and the cells under its chord
 *      /_____/_____/#####/#####/_____/
 *               ________
 *              / o   o /                    the bounds
 *             /___o___/
 *
 * Distances are bounded from below by putting an upright box around each slanted one. All rounding errs on
 * the side of too many. */
#ifndef SLABMD_FORCES_PAIR_TILTED_SEARCH_H
#define SLABMD_FORCES_PAIR_TILTED_SEARCH_H

#include "domain/cell_grid.h"

/* In position units: more than floats can lose anywhere in the box. */
#define TILTED_SLACK 4096.0f

/* What lies within `half` position units of the centre along each box vector. */
typedef struct {
    Position centre;
    float half[3];
} SlantedBounds;

/* Half the edges of the upright box around a slanted one, whose own are given in position units. */
INLINE Vec upright_half(const Metric *box, const float half[3]) {
    float a = half[0] + TILTED_SLACK, b = half[1] + TILTED_SLACK, c = half[2] + TILTED_SLACK;
    return vec(a * box->unit[0] + b * fabsf(box->tilt[TILT_XY]) + c * fabsf(box->tilt[TILT_XZ]),
               b * box->unit[1] + c * fabsf(box->tilt[TILT_YZ]), c * box->unit[2]);
}

/* How far from the centre, in position units along an axis, a neighbour of an atom in the bounds can be. */
INLINE float slanted_reach(const Metric *box, const SlantedBounds *bounds, int axis, float radius) {
    return bounds->half[axis] + 1.00001f * radius / box->width_unit[axis] + TILTED_SLACK;
}

/* Whether an atom in the bounds may see a neighbour in another image than the centre sees it in. If so, a
 * separation from the centre says nothing about the separation from the atom. */
INLINE bool slanted_meets_images(const Metric *box, const SlantedBounds *bounds, float radius) {
    bool meets = false;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        meets |= slanted_reach(box, bounds, axis, radius) >= 0x1p31f;
    return meets;
}

/* Of the `cells` along an axis, those within `reach` of `middle`, each once. They may run on past the last.
 */
INLINE Range cells_within(uint32_t middle, float reach, int cells) {
    Range all = {0, cells};
    if (!(reach < 0x1p31f))
        return all;
    int64_t low = (int64_t)middle - (int64_t)reach, high = (int64_t)middle + (int64_t)reach;
    int first = (int)(low * cells >> 32);
    Range some = {wrap_index(first, cells), (int)(high * cells >> 32) - first + 1};
    return some.count < cells ? some : all;
}

INLINE float gap_beyond(float offset, float half) {
    return fabsf(offset) > half ? fabsf(offset) - half : 0.0f;
}

/* The cells of a column that may hold neighbours of atoms in the bounds. `middle_y` and `middle_z` are the
 * column's, in position units. */
INLINE Range slanted_chord(const Metric *box, const CellGrid *cells, const SlantedBounds *bounds,
                           uint32_t middle_y, uint32_t middle_z) {
    /* From an atom in the bounds to one in the column is `apart`, give or take `half`, and any way along x.
     */
    Vec apart = vec(0.0f, (float)(int32_t)(middle_y - bounds->centre.at[1]),
                    (float)(int32_t)(middle_z - bounds->centre.at[2]));
    float half[3] = {bounds->half[0], bounds->half[1] + 0x1p31f / (float)cells->count[1],
                     bounds->half[2] + 0x1p31f / (float)cells->count[2]};
    float reach = slanted_reach(box, bounds, 0, cells->radius);
    if (fabsf(apart.y) + half[1] >= 0x1p31f - TILTED_SLACK ||
        fabsf(apart.z) + half[2] >= 0x1p31f - TILTED_SLACK)
        return cells_within(bounds->centre.at[0], reach, cells->count[0]); /* it is seen in two images */

    Vec d = units_to_length(box, true, apart), extent = upright_half(box, half);
    float gap_y = gap_beyond(d.y, extent.y), gap_z = gap_beyond(d.z, extent.z);
    float chord2 = 1.0001f * cells->radius * cells->radius - gap_y * gap_y - gap_z * gap_z;
    Range none = {0, 0};
    if (chord2 < 0.0f)
        return none;
    uint32_t shift = (uint32_t)(int64_t)(d.x / box->unit[0]);
    return cells_within(bounds->centre.at[0] - shift, (sqrtf(chord2) + extent.x) / box->unit[0],
                        cells->count[0]);
}

#endif
