#include "io/system/boundary_file.h"

#include <stdio.h>

#include "model/boundary.h"

#define BOUNDARY "/boundary"
#define SLAB BOUNDARY "@slab"

static const char *item_of(int axis, const char *attribute, char name[H5_NAME_SIZE]) {
    snprintf(name, H5_NAME_SIZE, BOUNDARY "/%c%s", 'x' + axis, attribute);
    return name;
}

static bool is_tilted_along(const Box *box, int axis) {
    for (int other = 0; other < 3; other++)
        if (other != axis && box->tilt[axis + other - 1] != 0)
            return true;
    return false;
}

static void read_axis(H5File *file, int axis, Box *box) {
    char name[H5_NAME_SIZE];
    double *faces = box->faces[axis];
    h5_allow_only(file, item_of(axis, "", name), NAMES("@faces", "@follows"));
    if (axis >= box_dimensions(box))
        h5_refuse(file, "%s: the system is two-dimensional", name);
    if (is_tilted_along(box, axis))
        h5_refuse(file, "%s: an open axis must be at right angles to the others", name);
    box->open_axes |= 1U << axis;
    box->following_axes |= (unsigned)h5_number(file, item_of(axis, "@follows", name), WHOLE(0, 1), 0) << axis;
    faces[0] = box->origin[axis];
    faces[1] = box->origin[axis] + box->edges[axis];
    if (h5_has(file, item_of(axis, "@faces", name)))
        h5_numbers(file, name, ANY_NUMBER, 2, faces);
    if (!(faces[0] < faces[1]))
        h5_refuse(file, "%s: the low face, at %g, must be below the high one", name, faces[0]);
}

static void read_slab(H5File *file, Model *model) {
    const Box *box = &model->box;
    const bool has_pme = model->coulomb.method == COULOMB_PME;
    if (has_pme && (box->open_axes & 3 || box->following_axes))
        h5_refuse(file, BOUNDARY ": under PME only z can be open, and its faces cannot follow the atoms");
    if (!has_pme || !(box->open_axes || h5_has(file, SLAB)))
        return; /* a study may have PME in some of its stages only */
    const Interval range =
        box->open_axes ? (Interval){1, 100, false, NULL} : (Interval){1, 1, false, "1, since z is periodic"};
    model->coulomb.slab = h5_number(file, SLAB, range, DEFAULT_SLAB);
    if (is_tilted_along(box, 2))
        h5_refuse(file, SLAB ": the slab correction needs z at right angles to x and y");
}

void boundary_read(H5File *file, Model *model) {
    if (!h5_has(file, BOUNDARY))
        return;
    h5_allow_only(file, BOUNDARY, NAMES("@slab", "x", "y", "z"));
    char name[H5_NAME_SIZE];
    for (int axis = 0; axis < 3; axis++)
        if (h5_has(file, item_of(axis, "", name)))
            read_axis(file, axis, &model->box);
    read_slab(file, model);
    if (h5_ok(file))
        boundary_pad(model);
}

void boundary_write(H5File *file, const Model *model) {
    const Box *box = &model->box;
    char name[H5_NAME_SIZE];
    for (int axis = 0; axis < 3; axis++) {
        if (!(box->open_axes >> axis & 1))
            continue;
        h5_set(file, item_of(axis, "@faces", name), H5T_NATIVE_DOUBLE, 2, box->faces[axis]);
        h5_set_integer(file, item_of(axis, "@follows", name), box->following_axes >> axis & 1);
    }
    if (model->coulomb.slab > 0)
        h5_set_number(file, SLAB, model->coulomb.slab);
}
