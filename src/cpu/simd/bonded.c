/* A batch takes the usual case only. A term of a rare style, or one that is too strong for 32 bits or has a
 * fault, is handed to the shared kernel. */
#include "cpu/simd/bonded.h"

#include "cpu/simd/batch.h"
#include "forces/bonded/term_kernels.h"
#include "forces/pair/pair_kernels.h"

enum { MOST_ATOMS = 4 };
_Static_assert(sizeof(Parameters) == 2 * sizeof(Quad), "a row of parameters is two records");
_Static_assert(STYLE_CMAP <= 32, "a word has a bit for each style");

typedef struct {
    int count;
    int32_t atoms[MOST_ATOMS][BATCH], rows[BATCH];
    Rows positions[MOST_ATOMS], parameters[2];
    uint32_t styles; /* a bit for each that is present */
    int32_t is_usual[BATCH];

    /* The force on each atom but the last but one, which takes their reaction, is slope times gradient. */
    float slope[BATCH], gradient[MOST_ATOMS - 1][3][BATCH];
} Terms;

INLINE Parameters parameters_in(const Terms *terms, int n, int style) {
    const Rows *rows = terms->parameters;
    return (Parameters){{rows[0].value[0][n], rows[0].value[1][n], rows[0].value[2][n], rows[0].value[3][n],
                         rows[1].value[0][n], rows[1].value[1][n]},
                        style,
                        0};
}

INLINE int style_in(const Terms *terms, int n) {
    return (int)terms->parameters[1].word[2][n];
}

/* Once the atoms and the rows are named. */
INLINE void load_terms(const ForceView *view, int size, Terms *terms) {
    for (int k = 0; k < size; k++)
        split_records(view->atoms.position, (Selection){terms->count, 0, terms->atoms[k]},
                      &terms->positions[k]);
    for (int n = 0; n < terms->count; n++)
        terms->rows[n] *= 2;
    for (int half = 0; half < 2; half++)
        split_records((const Quad *)view->field.parameters + half, (Selection){terms->count, 0, terms->rows},
                      &terms->parameters[half]);
    uint32_t styles = 0;
    for (int n = 0; n < terms->count; n++) {
        styles |= 1U << style_in(terms, n);
        terms->is_usual[n] = true;
        terms->slope[n] = NAN; /* until the loop for its style comes, if there is one */
    }
    terms->styles = styles;
}

INLINE Vec link_of(const Metric *box, Terms *terms, int n, int from, int to) {
    Position a = position_in_rows(&terms->positions[to], n), b = position_in_rows(&terms->positions[from], n);
    terms->is_usual[n] &= !nears_half_box(a, b);
    return separation(box, a, b);
}

INLINE void set_gradient(Terms *terms, int n, int which, Vec gradient) {
    terms->gradient[which][0][n] = gradient.x;
    terms->gradient[which][1][n] = gradient.y;
    terms->gradient[which][2][n] = gradient.z;
}

INLINE void set_slope(Terms *terms, int n, int style, float slope) {
    terms->slope[n] = style_in(terms, n) == style ? slope : terms->slope[n];
}

#define FOR_STYLES(style, terms, first, last)                                                    \
    UNROLL                                                                                       \
    for (int style = (first); style <= (last); style++) /* NOLINT(bugprone-macro-parentheses) */ \
        if ((terms)->styles >> (style)&1)

INLINE void find_angles(const Metric *box, Terms *terms) {
    float cosine[BATCH], sine[BATCH];
    for (int n = 0; n < terms->count; n++) {
        Angle angle = angle_geometry(link_of(box, terms, n, 1, 0), link_of(box, terms, n, 1, 2));
        cosine[n] = angle.cosine;
        sine[n] = angle.sine;
        set_gradient(terms, n, 0, angle.by_first);
        set_gradient(terms, n, 1, angle.by_last);
    }
    FOR_STYLES(style, terms, STYLE_FIRST_ANGLE, STYLE_FIRST_TORSION - 1) {
        for (int n = 0; n < terms->count; n++) {
            Parameters row = parameters_in(terms, n, style);
            set_slope(terms, n, style,
                      angle_potential(&row, (Angle){.cosine = cosine[n], .sine = sine[n]}).slope);
        }
    }
}

INLINE void find_torsions(const Metric *box, Terms *terms) {
    float angle[BATCH];
    for (int n = 0; n < terms->count; n++) {
        Torsion torsion = torsion_geometry(link_of(box, terms, n, 0, 1), link_of(box, terms, n, 1, 2),
                                           link_of(box, terms, n, 2, 3));
        angle[n] = torsion.angle;
        set_gradient(terms, n, 0, torsion.by_first);
        set_gradient(terms, n, 1, torsion.by_second);
        set_gradient(terms, n, 2, torsion.by_last);
    }
    FOR_STYLES(style, terms, STYLE_FIRST_TORSION, STYLE_CMAP - 1) {
        for (int n = 0; n < terms->count && style != STYLE_DIHEDRAL_BENDING; n++) {
            Parameters row = parameters_in(terms, n, style);
            set_slope(terms, n, style, torsion_potential(&row, angle[n]).slope);
        }
    }
}

/* Of those terms that turn out to be usual. */
INLINE void add_usual_forces(const ForceView *view, int size, Terms *terms) {
    int32_t quanta[MOST_ATOMS - 1][3][BATCH];
    for (int n = 0; n < terms->count; n += LANES) {
        Floats scale = *(LooseFloats *)&terms->slope[n] * -view->field.fixed_per_force,
               total = all_lanes(0.0f);
        UNROLL
        for (int part = 0; part < 3 * (size - 1); part++) {
            Floats force = scale * *(LooseFloats *)&terms->gradient[part / 3][part % 3][n];
            *(LooseWords *)&quanta[part / 3][part % 3][n] = rounded_lanes(force);
            total += magnitude(force);
        }
        *(LooseWords *)&terms->is_usual[n] &= (Words)(total < 0x1p30f);
    }
    const AtomArrays atoms = view->atoms;
    for (int n = 0; n < terms->count; n++) {
        if (!terms->is_usual[n])
            continue;
        FixedForce reaction = {0, 0, 0};
        UNROLL
        for (int k = 0; k < size - 1; k++) {
            FixedForce force = {quanta[k][0][n], quanta[k][1][n], quanta[k][2][n]};
            add_force(&atoms, terms->atoms[k < size - 2 ? k : size - 1][n], force);
            fixed_add(&reaction, fixed_negated(force));
        }
        add_force(&atoms, terms->atoms[size - 2][n], reaction);
    }
}

static __attribute__((noinline)) void add_one_term(const ForceView *view, int n) {
    term_forces(view, n);
}

INLINE void add_class(const ForceView *view, TermClass which, Terms *terms) {
    const Metric box = *box_of(view);
    const int size = term_class_atoms(which), start = view->lists.term_start[which];
    const int end = lesser(start + view->lists.counts->terms[which], view->lists.term_start[which + 1]);
    for (int first = start; first < end; first += BATCH) {
        terms->count = lesser(BATCH, end - first);
        for (int n = 0; n < terms->count; n++) {
            const BondedTerm term = view->lists.terms[first + n];
            UNROLL
            for (int k = 0; k < size; k++)
                terms->atoms[k][n] = term.atom[k];
            terms->rows[n] = term.row;
        }
        load_terms(view, size, terms);
        if (which == TERMS_ANGLE)
            find_angles(&box, terms);
        else
            find_torsions(&box, terms);
        add_usual_forces(view, size, terms);
        for (int n = 0; n < terms->count; n++)
            if (!terms->is_usual[n])
                add_one_term(view, first + n);
    }
}

void PER_ISA(add_term_forces)(const ForceView *view) {
    if (is_idle(&view->state))
        return;
    Terms terms = {0};
    add_class(view, TERMS_ANGLE, &terms);
    add_class(view, TERMS_TORSION, &terms);
    for (int n = view->lists.term_start[TERMS_CMAP]; n < view->lists.term_start[TERM_CLASSES]; n++)
        add_one_term(view, n);
}

/* ---- Listed pairs ---- */

INLINE void find_pairs(const PairModel *model, const Metric *box, Terms *terms) {
    float r2[BATCH];
    for (int n = 0; n < terms->count; n++) {
        Vec d = link_of(box, terms, n, 1, 0);
        r2[n] = vec_dot(d, d);
        set_gradient(terms, n, 0, d);
    }
    const Rows *ends = terms->positions;
    FOR_STYLES(style, terms, STYLE_EXCLUSION, STYLE_FIRST_ANGLE - 1) {
        for (int n = 0; n < terms->count && style != STYLE_SCALED_PAIR; n++) {
            Parameters row = parameters_in(terms, n, style);
            ListedResult result = listed_evaluate(model, &row, position_in_rows(&ends[0], n).tag,
                                                  position_in_rows(&ends[1], n).tag, r2[n]);
            set_slope(terms, n, style, result.broken ? NAN : result.force_over_r);
        }
    }
}

INLINE void add_one_pair(const ForceView *view, ListedPair pair, PairSums *sums) {
    add_opposite_forces(view, pair.atom, pair.partner,
                        listed_pair_force(view, view->atoms.position, pair, sums));
}

static void measure_listed_pairs(const ForceView *view) {
    PairSums sums = {0};
    for (int left = view->lists.counts->listed; left > 0; left--) {
        add_one_pair(view, view->lists.listed[left - 1], &sums);
        if (left % 65536 == 1) { /* before a Sum must be carried, and at the end */
            accumulate_pairs(&view->state, &sums);
            sums = (PairSums){0};
        }
    }
}

void PER_ISA(add_listed_forces)(const ForceView *view) {
    if (view->state.measures) {
        measure_listed_pairs(view);
        return;
    }
    const PairModel model = view->field.pairs;
    const Metric box = *box_of(view);
    const int count = view->lists.counts->listed;
    Terms terms = {0};
    for (int first = 0; first < count; first += BATCH) {
        const ListedPair *pairs = view->lists.listed + first;
        terms.count = lesser(BATCH, count - first);
        for (int n = 0; n < terms.count; n++) {
            terms.atoms[0][n] = pairs[n].atom;
            terms.atoms[1][n] = pairs[n].partner;
            terms.rows[n] = pairs[n].row;
        }
        load_terms(view, 2, &terms);
        find_pairs(&model, &box, &terms);
        add_usual_forces(view, 2, &terms);
        for (int n = 0; n < terms.count; n++)
            if (!terms.is_usual[n])
                add_one_pair(view, pairs[n], NULL);
    }
}
