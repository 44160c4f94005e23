#include "model/tiling.h"

#include <math.h>

#include "physics/random.h"

bool tiling_is_trivial(const int copies[3]) {
    return copies[0] == 1 && copies[1] == 1 && copies[2] == 1;
}

void tiling_enlarge(const int copies[3], Model *model) {
    for (int axis = 0; axis < 3; axis++) {
        model->atoms *= copies[axis];
        box_stretch(&model->box, axis, copies[axis]);
        model->coulomb.grid[axis] = (int)fmin((double)model->coulomb.grid[axis] * copies[axis], INT32_MAX);
    }
    if (!tiling_is_trivial(copies))
        model->coulomb.ewald = (Ewald){.error = model->coulomb.ewald.error};
}

/* Upwards only, so that an atom on a lower face of the box keeps its image. */
void tiling_nudge(const Model *model, Share *share) {
    for (Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        RandomBits bits = random_bits(model->settings.seed, RANDOM_NUDGE, atom->id, 0);
        for (int axis = 0; axis < box_dimensions(&model->box); axis++)
            atom->position[axis] += bits.word[axis] % (1U << (FRACTION_BITS - 30));
    }
}

/* Returns the atom's row in the cell's listing, and sets which copy it is in. */
static int locate(const Tiling *tiling, int id, int place[3]) {
    if (tiling_is_trivial(tiling->copies)) {
        place[0] = place[1] = place[2] = 0;
        return id - tiling->cell->first;
    }
    int copy = id / tiling->cell->count;
    for (int axis = 0; axis < 3; axis++) {
        place[axis] = copy % tiling->copies[axis];
        copy /= tiling->copies[axis];
    }
    return id % tiling->cell->count;
}

Atom tiling_atom(const Tiling *tiling, int id) {
    int place[3];
    Atom atom = tiling->cell->atoms[locate(tiling, id, place)];
    atom.id = id;
    for (int axis = 0; axis < 3; axis++) {
        double shift = (double)place[axis] / tiling->copies[axis] * (double)(INT64_C(1) << FRACTION_BITS);
        atom.position[axis] = atom.position[axis] / tiling->copies[axis] + (int64_t)shift;
    }
    return atom;
}

Properties tiling_properties(const Tiling *tiling, int id) {
    int place[3];
    return tiling->cell->properties[locate(tiling, id, place)];
}

/* Moves `place` from the copy that holds `from` to the one that holds the image of `to` nearest to it. Halves
 * round away from zero, so the two atoms of a listed pair always agree. */
static void walk(const Tiling *tiling, const Atom *from, const Atom *to, int place[3]) {
    for (int axis = 0; axis < 3; axis++) {
        double edges = ((double)to->position[axis] - (double)from->position[axis]) /
                       (double)(INT64_C(1) << FRACTION_BITS);
        if (fabs(edges) < 0.5)
            continue;
        int64_t copies = tiling->copies[axis];
        place[axis] = (int)(((place[axis] - llround(edges)) % copies + copies) % copies);
    }
}

void tiling_terms(const Tiling *tiling, int id, TermList *list) {
    const Listing *cell = tiling->cell;
    int home[3], row = locate(tiling, id, home);
    listing_terms(cell, cell->first + row, list);
    if (tiling_is_trivial(tiling->copies))
        return;
    for (int n = 0; n < list->count; n++) {
        KindTerm *term = &list->terms[n];
        int place[3] = {home[0], home[1], home[2]};
        for (int other = 0, previous = row; other < style_info[term->style].atoms - 1; other++) {
            int partner = row + term->offset[other];
            if (term->style >= STYLE_FIRST_SITE) { /* from the site each time, so that each parent agrees */
                memcpy(place, home, sizeof place);
                previous = row;
            }
            walk(tiling, &cell->atoms[previous], &cell->atoms[partner], place);
            int copy = place[0] + tiling->copies[0] * (place[1] + tiling->copies[1] * place[2]);
            term->offset[other] = copy * cell->count + partner - id;
            previous = partner;
        }
    }
}
