/* Terms of three atoms and more, a thread to each. One atom of a term takes minus the sum of the others'
 * rounded forces, so momentum is conserved exactly. */
#ifndef SLABMD_FORCES_BONDED_TERM_KERNELS_H
#define SLABMD_FORCES_BONDED_TERM_KERNELS_H

#include "forces/view.h"
#include "forces/virial.h"
#include "physics/angles.h"

INLINE Vec between(const ForceView *view, int from, int to) {
    const Position *position = view->atoms.position;
    if (nears_half_box(position[to], position[from]))
        report_atoms(view, FAULT_HALF_BOX, from, to);
    return separation(box_of(view), position[to], position[from]);
}

/* On each of a term's atoms. */
typedef struct {
    FixedForce on[MAX_TERM_ATOMS];
} TermForces;

/* Adds -slope * gradient to one atom of the term, and the opposite to another. */
INLINE void push_apart(const ForceView *view, const BondedTerm *term, float slope, Vec gradient,
                       FixedForce *action, FixedForce *reaction) {
    Vec force = vec_scale(-slope * view->field.fixed_per_force, gradient);
    if (!fits_fixed(force)) {
        report_atoms(view, FAULT_TERM, term->atom[0], term->atom[1]);
        return;
    }
    FixedForce rounded = round_fixed(force);
    fixed_add(action, rounded);
    fixed_add(reaction, fixed_negated(rounded));
}

/* Of the four atoms from the term's `first` on. */
INLINE Torsion torsion_of(const ForceView *view, const BondedTerm *term, int first) {
    const int32_t *atom = term->atom + first;
    return torsion_geometry(between(view, atom[0], atom[1]), between(view, atom[1], atom[2]),
                            between(view, atom[2], atom[3]));
}

/* Adds the forces, and their virial if there is one. */
INLINE void twist(const ForceView *view, const BondedTerm *term, int first, const Torsion *torsion,
                  float slope, TermForces *forces, Virial *virial) {
    if (virial) {
        const int32_t *atom = term->atom + first;
        Vec second = between(view, atom[2], atom[1]);
        virial_add(virial, vec_sub(second, between(view, atom[0], atom[1])),
                   vec_scale(-slope, torsion->by_first));
        virial_add(virial, second, vec_scale(-slope, torsion->by_second));
        virial_add(virial, between(view, atom[2], atom[3]), vec_scale(-slope, torsion->by_last));
    }
    FixedForce *on = forces->on + first;
    push_apart(view, term, slope, torsion->by_first, &on[0], &on[2]);
    push_apart(view, term, slope, torsion->by_second, &on[1], &on[2]);
    push_apart(view, term, slope, torsion->by_last, &on[3], &on[2]);
}

/* Returns the energy. Sets the forces, and adds their virial if there is one. */
INLINE float evaluate_term(const ForceView *view, const BondedTerm *term, TermForces *forces,
                           Virial *virial) {
    memset(forces, 0, sizeof *forces);
    const Parameters *row = &view->field.parameters[term->row];
    if (row->style < STYLE_FIRST_TORSION) {
        int middle = term->atom[1];
        Vec first = between(view, middle, term->atom[0]), last = between(view, middle, term->atom[2]);
        Angle angle = angle_geometry(first, last);
        Potential potential = angle_potential(row, angle);
        if (virial) {
            virial_add(virial, first, vec_scale(-potential.slope, angle.by_first));
            virial_add(virial, last, vec_scale(-potential.slope, angle.by_last));
        }
        push_apart(view, term, potential.slope, angle.by_first, &forces->on[0], &forces->on[1]);
        push_apart(view, term, potential.slope, angle.by_last, &forces->on[2], &forces->on[1]);
        return potential.energy;
    }
    Torsion phi = torsion_of(view, term, 0);
    if (row->style != STYLE_CMAP) {
        const int32_t *atom = term->atom;
        Potential potential =
            row->style == STYLE_DIHEDRAL_BENDING
                ? bending_torsion(row, between(view, atom[0], atom[1]), between(view, atom[1], atom[2]),
                                  between(view, atom[2], atom[3]), &phi)
                : torsion_potential(row, phi.angle);
        twist(view, term, 0, &phi, potential.slope, forces, virial);
        return potential.energy;
    }
    Torsion psi = torsion_of(view, term, 1);
    MapPotential map =
        cmap_potential(view->field.cmap_nodes + row->first_node, view->field.cmap_size, phi.angle, psi.angle);
    twist(view, term, 0, &phi, map.by_phi, forces, virial);
    twist(view, term, 1, &psi, map.by_psi, forces, virial);
    return map.energy;
}

/* Of the term in place n of the list, or 0 if that is empty. */
INLINE int atoms_of_term(const ListArrays *lists, int n) {
    int which = (n >= lists->term_start[TERMS_TORSION]) + (n >= lists->term_start[TERMS_CMAP]);
    return n - lists->term_start[which] < lists->counts->terms[which] ? term_class_atoms((TermClass)which)
                                                                      : 0;
}

/* As evaluate_term(), in a step that measures. */
INLINE void measure_term(const ForceView *view, const BondedTerm *term, TermForces *forces) {
    int style = view->field.parameters[term->row].style;
    SumIndex which = style == STYLE_CMAP                 ? SUM_CMAP
                     : style == STYLE_DIHEDRAL_RESTRAINT ? SUM_RESTRAINT
                     : style >= STYLE_IMPROPER_HARMONIC  ? SUM_IMPROPER
                     : style >= STYLE_FIRST_TORSION      ? SUM_DIHEDRAL
                                                         : SUM_ANGLE;
    Virial virial = no_virial();
    float energy = evaluate_term(view, term, forces, &virial);
    NO_UNROLL
    for (int sum = SUM_ANGLE; sum <= SUM_RESTRAINT; sum++)
        accumulate(&view->state, (SumIndex)sum, sum == (int)which ? energy : 0);
    accumulate_virial(&view->state, &virial);
}

INLINE void add_term_forces(const ForceView *view, int n, bool measures) {
    int atoms = atoms_of_term(&view->lists, n);
    if (!atoms)
        return;
    BondedTerm term = view->lists.terms[n];
    TermForces forces;
    if (measures)
        measure_term(view, &term, &forces);
    else
        evaluate_term(view, &term, &forces, NULL);
    UNROLL
    for (int k = 0; k < MAX_TERM_ATOMS; k++)
        if (k < atoms)
            add_force(&view->atoms, term.atom[k], forces.on[k]);
}

INLINE void term_forces(const ForceView *view, int n) {
    add_term_forces(view, n, false);
}

INLINE void measured_term_forces(const ForceView *view, int n) {
    add_term_forces(view, n, true);
}

#define TERM_KERNELS(X)                \
    X(term_forces, ForceView, is_idle) \
    X(measured_term_forces, ForceView, is_idle)
TERM_KERNELS(DECLARE_KERNEL)

#endif
