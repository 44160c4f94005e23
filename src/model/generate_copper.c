/* The tight-binding potential of Cleri and Rosato, Phys. Rev. B 48, 22 (1993). With x = r / r0 - 1,
 *
 *     E = sum over atoms of [ sum of A exp(-p x)  -  sqrt(sum of xi^2 exp(-2 q x)) ]
 *
 * They summed over five shells of neighbours. Here both terms fade out between the fifth shell and the sixth.
 */
#include "model/generate_copper.h"

#include <stdio.h>

static const double A = 0.0855, XI = 1.224, P = 10.960, Q = 2.278; /* eV, eV, and pure numbers */
static const double LATTICE_CONSTANT = 0.3615, MASS = 63.546, ELECTRONVOLT = 96.4853321;

enum { DISTANCES = 512, DENSITIES = 1024 };
static const double DENSITY_STEP = 0.125; /* eV^2; the crystal has about 22 */

/* From 1 to 0, with no jump in slope or curvature. */
static double fade(double r, double from, double to) {
    double x = fmax(r - from, 0) / (to - from);
    return 1 - x * x * x * (10 + x * (6 * x - 15));
}

double generate_copper_model(Model *model) {
    const double r0 = LATTICE_CONSTANT / sqrt(2), fifth_shell = sqrt(5) * r0, cutoff = sqrt(6) * r0;
    model_init(model, UNITS_MOLECULAR);
    model_init_types(model, 1);
    snprintf(model->types[0].name, sizeof model->types[0].name, "Cu");
    model->box = (Box){.edges = {LATTICE_CONSTANT, LATTICE_CONSTANT, LATTICE_CONSTANT}};
    model->settings.dt = 0.005;
    model->settings.temperature = 1600;

    Potentials *eam = &model->potentials;
    *eam =
        (Potentials){.eam_cutoff = cutoff, .r_step = cutoff / (DISTANCES - 1), .density_step = DENSITY_STEP};
    potentials_make(eam, EAM_ELEMENT, 1, 1);
    double *embedding = potentials_make(eam, EAM_EMBEDDING, 1, DENSITIES);
    double *density = potentials_make(eam, EAM_DENSITY, 1, DISTANCES);
    double *r_phi = potentials_make(eam, EAM_PAIR, 1, DISTANCES);
    for (int n = 0; n < DENSITIES; n++)
        embedding[n] = -ELECTRONVOLT * sqrt(n * DENSITY_STEP);
    for (int n = 0; n < DISTANCES; n++) {
        double r = n * eam->r_step, x = r / r0 - 1, kept = fade(r, fifth_shell, cutoff);
        density[n] = XI * XI * exp(-2 * Q * x) * kept;
        r_phi[n] = r * ELECTRONVOLT * 2 * A * exp(-P * x) * kept; /* both atoms count the pair */
    }
    return MASS;
}
