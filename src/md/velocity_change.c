#include "md/velocity_change.h"

#include <stdlib.h>

#include "base/memory.h"
#include "physics/sum.h"

/* A chosen atom, in double precision until all of the change is made. */
typedef struct {
    Atom *atom;
    double mass, position[3], velocity[3];
} Mover;

typedef struct {
    const Comm *comm;
    Mover *begin, *end;
} Movers;

enum { MOST_TERMS = 12 };

/* Adds up, over all movers of all ranks, the mass times each of the terms that `terms_of` gives. The sums
 * are integers, in units of the largest term, so they suit any system of units and any order. */
static void add_up(const Movers *movers, void (*terms_of)(const Mover *, double *), int count,
                   double *totals) {
    double terms[MOST_TERMS];
    int64_t exponents[MOST_TERMS];
    Sum sums[MOST_TERMS] = {{0}};
    for (int n = 0; n < count; n++)
        exponents[n] = -1000;
    for (const Mover *mover = movers->begin; mover < movers->end; mover++) {
        terms_of(mover, terms);
        for (int n = 0; n < count; n++)
            if (terms[n] != 0 && ilogb(mover->mass * terms[n]) > exponents[n])
                exponents[n] = ilogb(mover->mass * terms[n]);
    }
    comm_max(movers->comm, exponents, count);
    for (const Mover *mover = movers->begin; mover < movers->end; mover++) {
        terms_of(mover, terms);
        for (int n = 0; n < count; n++)
            sum_add(&sums[n], ldexp(mover->mass * terms[n], 16 - (int)exponents[n]));
    }
    for (int n = 0; n < count; n++)
        sums[n] = sum_carry(sums[n]);
    comm_sum(movers->comm, (int64_t *)sums, 2 * count);
    for (int n = 0; n < count; n++)
        totals[n] = ldexp(sum_value(sum_carry(sums[n])), (int)exponents[n] - 16);
}

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int axis = 0; axis < 3; axis++)
        product[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void centre_terms(const Mover *mover, double *terms) {
    terms[0] = 1;
    memcpy(&terms[1], mover->position, sizeof mover->position);
    memcpy(&terms[4], mover->velocity, sizeof mover->velocity);
}

/* Measures the positions from the centre of mass, and stops that centre if asked to. */
static void centre(const Movers *movers, bool stops) {
    double totals[7];
    add_up(movers, centre_terms, 7, totals);
    for (Mover *mover = movers->begin; mover < movers->end; mover++) {
        for (int axis = 0; axis < 3; axis++) {
            mover->position[axis] -= totals[1 + axis] / totals[0];
            mover->velocity[axis] -= stops ? totals[4 + axis] / totals[0] : 0;
        }
    }
}

/* The angular momentum, and then the tensor of inertia. */
static void spin_terms(const Mover *mover, double *terms) {
    const double *arm = mover->position;
    cross(arm, mover->velocity, terms);
    for (int n = 0; n < 9; n++)
        terms[3 + n] = (n / 3 == n % 3 ? dot(arm, arm) : 0) - arm[n / 3] * arm[n % 3];
}

/* Solves I w = L by Cramer's rule. Atoms in a line have no inertia about it, so each axis is given a trifle.
 */
static void remove_spin(const Movers *movers) {
    double totals[12], spin[3], minors[3][3];
    add_up(movers, spin_terms, 12, totals);
    double(*inertia)[3] = (double(*)[3]) & totals[3], trace = inertia[0][0] + inertia[1][1] + inertia[2][2];
    if (trace == 0)
        return;
    for (int axis = 0; axis < 3; axis++)
        inertia[axis][axis] += 1e-9 * trace;
    for (int axis = 0; axis < 3; axis++)
        cross(inertia[(axis + 1) % 3], inertia[(axis + 2) % 3], minors[axis]);
    for (int axis = 0; axis < 3; axis++)
        spin[axis] = dot(minors[axis], totals) / dot(minors[0], inertia[0]);
    for (Mover *mover = movers->begin; mover < movers->end; mover++) {
        double turn[3];
        cross(spin, mover->position, turn);
        for (int axis = 0; axis < 3; axis++)
            mover->velocity[axis] -= turn[axis];
    }
}

static void kinetic_term(const Mover *mover, double *terms) {
    terms[0] = dot(mover->velocity, mover->velocity) / 2;
}

static Movers choose_movers(const Comm *comm, const Model *model, const VelocityChange *change,
                            Share *share) {
    Movers movers = {.comm = comm};
    movers.begin = movers.end = allocate(share->count, sizeof(Mover));
    for (int n = 0; n < share->count; n++) {
        Mover mover = {.atom = &share->atoms[n], .mass = model->kinds[share->atoms[n].kind].mass};
        if (mover.mass == 0 || (change->chosen && !change->chosen[n]))
            continue;
        for (int axis = 0; axis < 3; axis++)
            mover.position[axis] = ldexp((double)mover.atom->position[axis], -FRACTION_BITS);
        box_to_cartesian(&model->box, mover.position, mover.position);
        for (int axis = 0; axis < box_dimensions(&model->box); axis++)
            mover.velocity[axis] =
                change->factor[axis] * mover.atom->velocity[axis] + (change->add ? change->add[n][axis] : 0);
        *movers.end++ = mover;
    }
    return movers;
}

bool change_velocities(const Comm *comm, const Model *model, const VelocityChange *change, Share *share,
                       Error *error) {
    Movers movers = choose_movers(comm, model, change, share);
    if (change->removes_drift || change->removes_spin)
        centre(&movers, change->removes_drift);
    if (change->removes_spin)
        remove_spin(&movers);
    double kinetic = 0, scale = change->kinetic_energy == 0 ? 0 : 1;
    if (change->kinetic_energy > 0) {
        add_up(&movers, kinetic_term, 1, &kinetic);
        scale = sqrt(change->kinetic_energy / kinetic);
    }
    for (const Mover *mover = movers.begin; isfinite(scale) && mover < movers.end; mover++)
        for (int axis = 0; axis < 3; axis++)
            mover->atom->velocity[axis] = (float)(scale * mover->velocity[axis]) + 0.0f;
    free(movers.begin);
    return isfinite(scale) ||
           error_set(error, STATUS_UNSOUND, "atoms that are at rest cannot be scaled to a kinetic energy");
}
