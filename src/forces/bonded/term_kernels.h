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

/* Adds -slope * gradient to atom i, and the opposite to `reaction`. */
INLINE void add_term_force(const ForceView *view, const BondedTerm *term, int i, float slope, Vec gradient,
                           FixedForce *reaction) {
    Vec force = vec_scale(-slope * view->field.fixed_per_force, gradient);
    if (!fits_fixed(force)) {
        report_atoms(view, FAULT_TERM, term->atom[0], term->atom[1]);
        return;
    }
    FixedForce rounded = round_fixed(force);
    add_force(&view->atoms, i, rounded);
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
                  float slope, Virial *virial) {
    if (virial) {
        const int32_t *atom = term->atom + first;
        Vec second = between(view, atom[2], atom[1]);
        virial_add(virial, vec_sub(second, between(view, atom[0], atom[1])),
                   vec_scale(-slope, torsion->by_first));
        virial_add(virial, second, vec_scale(-slope, torsion->by_second));
        virial_add(virial, between(view, atom[2], atom[3]), vec_scale(-slope, torsion->by_last));
    }
    FixedForce reaction = {0, 0, 0};
    add_term_force(view, term, term->atom[first], slope, torsion->by_first, &reaction);
    add_term_force(view, term, term->atom[first + 1], slope, torsion->by_second, &reaction);
    add_term_force(view, term, term->atom[first + 3], slope, torsion->by_last, &reaction);
    add_force(&view->atoms, term->atom[first + 2], reaction);
}

/* Returns the energy. Adds the forces, and their virial if there is one. */
INLINE float evaluate_term(const ForceView *view, const BondedTerm *term, Virial *virial) {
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
        FixedForce reaction = {0, 0, 0};
        add_term_force(view, term, term->atom[0], potential.slope, angle.by_first, &reaction);
        add_term_force(view, term, term->atom[2], potential.slope, angle.by_last, &reaction);
        add_force(&view->atoms, middle, reaction);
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
        twist(view, term, 0, &phi, potential.slope, virial);
        return potential.energy;
    }
    Torsion psi = torsion_of(view, term, 1);
    MapPotential map =
        cmap_potential(view->field.cmap_nodes + row->first_node, view->field.cmap_size, phi.angle, psi.angle);
    twist(view, term, 0, &phi, map.by_phi, virial);
    twist(view, term, 1, &psi, map.by_psi, virial);
    return map.energy;
}

INLINE bool is_listed_term(const ListArrays *lists, int n) {
    int which = (n >= lists->term_start[TERMS_TORSION]) + (n >= lists->term_start[TERMS_CMAP]);
    return n - lists->term_start[which] < lists->counts->terms[which];
}

INLINE void term_forces(const ForceView *view, int n) {
    if (is_listed_term(&view->lists, n)) {
        BondedTerm term = view->lists.terms[n];
        evaluate_term(view, &term, NULL);
    }
}

/* The same, in a step that measures. It is a kernel apart, since it takes far more registers. */
INLINE void measured_term_forces(const ForceView *view, int n) {
    if (!is_listed_term(&view->lists, n))
        return;
    BondedTerm term = view->lists.terms[n];
    int style = view->field.parameters[term.row].style;
    SumIndex which = style == STYLE_CMAP                 ? SUM_CMAP
                     : style == STYLE_DIHEDRAL_RESTRAINT ? SUM_RESTRAINT
                     : style >= STYLE_IMPROPER_HARMONIC  ? SUM_IMPROPER
                     : style >= STYLE_FIRST_TORSION      ? SUM_DIHEDRAL
                                                         : SUM_ANGLE;
    Virial virial = no_virial();
    float energy = evaluate_term(view, &term, &virial);
    NO_UNROLL
    for (int sum = SUM_ANGLE; sum <= SUM_RESTRAINT; sum++)
        accumulate(&view->state, (SumIndex)sum, sum == (int)which ? energy : 0);
    accumulate_virial(&view->state, &virial);
}

#define TERM_KERNELS(X)                \
    X(term_forces, ForceView, is_idle) \
    X(measured_term_forces, ForceView, is_idle)
TERM_KERNELS(DECLARE_KERNEL)

#endif
