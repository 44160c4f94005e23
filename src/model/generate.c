#include "model/generate.h"

#include <stdio.h>

#include "model/generate_copper.h"
#include "model/generate_parts.h"
#include "model/generate_water.h"
#include "physics/random.h"

static const Properties BEAD = {.mass = 1};
static const double FCC[4][3] = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};

/* One type of atom in reduced units, in a cubic box. */
static void bead_model(Model *model, const char *name, double edge, double cutoff, double temperature) {
    model_init(model, UNITS_REDUCED);
    model_init_types(model, 1);
    snprintf(model->types[0].name, sizeof model->types[0].name, "%s", name);
    model_set_lj(model, 0, 0, 1, 1);
    model->lj.cutoff[0] = cutoff;
    model->lj.modifier = LJ_SHIFT;
    model->box = (Box){.edges = {edge, edge, edge}};
    model->has_velocities = true;
    model->settings.dt = 0.005;
    model->settings.temperature = temperature;
}

static void fcc_cell(const Model *model, Properties properties, Listing *cell) {
    double edge = model->box.edges[0];
    listing_init(cell, 0, 4);
    for (int id = 0; id < 4; id++)
        generate_atom(model, cell, id, (double[3]){edge * FCC[id][0], edge * FCC[id][1], edge * FCC[id][2]},
                      properties);
}

static void lj_cell(Model *model, Listing *cell) {
    bead_model(model, "Ar", cbrt(4 / 0.8442), 2.5, 1.44);
    fcc_cell(model, BEAD, cell);
}

static void copper_cell(Model *model, Listing *cell) {
    fcc_cell(model, (Properties){.mass = generate_copper_model(model)}, cell);
}

/* A triangular lattice in two dimensions, too thin to stay one. */
static void disk_cell(Model *model, Listing *cell) {
    double edge = sqrt(2 / (sqrt(3) * 0.7));
    bead_model(model, "Ar", edge, 2.5, 1);
    model->box.edges[1] *= sqrt(3);
    box_flatten(&model->box);
    listing_init(cell, 0, 2);
    for (int id = 0; id < 2; id++) {
        double share = 0.25 + 0.5 * id;
        generate_atom(model, cell, id, (double[3]){share * edge, share * model->box.edges[1], 0}, BEAD);
    }
}

enum { SIDE = 10, SITES = SIDE * SIDE * SIDE, CHAIN_LENGTH = 100, BACKBITES = 20000 };

static void reverse(int *path, int count) {
    for (int n = 0; n < count / 2; n++) {
        int site = path[n];
        path[n] = path[count - 1 - n];
        path[count - 1 - n] = site;
    }
}

/* A random path through every site of a cubic lattice. It starts as a snake. In a "backbite" its end bonds to
 * a neighbouring site, and the loop that this closes is opened on the other side. */
static void random_path(int path[SITES]) {
    for (int n = 0; n < SITES; n++) {
        int row = n / SIDE, z = row / SIDE;
        int x = row % 2 ? SIDE - 1 - n % SIDE : n % SIDE, y = z % 2 ? SIDE - 1 - row % SIDE : row % SIDE;
        path[n] = x + SIDE * (y + SIDE * z);
    }
    for (int move = 0; move < BACKBITES; move++) {
        RandomBits bits = random_bits(0, RANDOM_GENERATOR, 0, move);
        if (bits.word[0] % 16 == 0)
            reverse(path, SITES);
        int stride = (int[]){1, SIDE, SIDE * SIDE}[bits.word[1] % 3], direction = bits.word[2] % 2 ? 1 : -1;
        int coordinate = path[0] / stride % SIDE + direction;
        if (coordinate < 0 || coordinate >= SIDE)
            continue;
        int bitten = 1;
        while (bitten < SITES && path[bitten] != path[0] + direction * stride)
            bitten++;
        reverse(path, bitten);
    }
}

/* The lattice's bonds are too long. Left so, they would heat the melt to twice its temperature, at which one
 * in millions breaks. A few pulls toward their usual length leave about the energy of the melt at
 * equilibrium. */
static void shorten_bonds(double position[SITES][3]) {
    enum { SWEEPS = 3 };
    const double usual = 0.965, pull = 0.2;
    for (int n = 0; n < SWEEPS * SITES; n++) {
        if (n % CHAIN_LENGTH == 0)
            continue;
        double *a = position[n % SITES - 1], *b = position[n % SITES];
        double bond[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
        double share = pull * (1 - usual / sqrt(bond[0] * bond[0] + bond[1] * bond[1] + bond[2] * bond[2]));
        for (int axis = 0; axis < 3; axis++) {
            a[axis] += share * bond[axis];
            b[axis] -= share * bond[axis];
        }
    }
}

/* Kremer and Grest's melt. Cutting one path into chains leaves no overlaps to push apart. */
static void chain_cell(Model *model, Listing *cell) {
    double spacing = cbrt(1 / 0.844);
    bead_model(model, "C", SIDE * spacing, 1.12, 1);
    model->types[0].friction = 0.1;
    model->settings.thermostat = THERMOSTAT_LANGEVIN;
    model->settings.dt = 0.012;
    generate_parameters(model, STYLE_BOND_FENE, 1, (double[]){30, 1.5, 1, 1});

    int path[SITES];
    random_path(path);
    double position[SITES][3];
    for (int id = 0; id < SITES; id++)
        for (int axis = 0, site = path[id]; axis < 3; axis++, site /= SIDE)
            position[id][axis] = (site % SIDE + 0.5) * spacing;
    shorten_bonds(position);
    listing_init(cell, 0, SITES);
    for (int id = 0; id < SITES; id++) {
        generate_atom(model, cell, id, position[id], BEAD);
        if (id % CHAIN_LENGTH != 0) {
            listing_add_term(cell, STYLE_BOND_FENE, 0, (int32_t[]){id - 1, id});
            listing_add_term(cell, STYLE_EXCLUSION, 0, (int32_t[]){id - 1, id});
        }
    }
}

static void water_cell(Model *model, Listing *cell) {
    generate_water_cell(0, model, cell);
}

static void brine_cell(Model *model, Listing *cell) {
    generate_water_cell(4, model, cell);
}

/* Counts the fcc sites in a ball, and makes atoms of those that the cell lists. The lattice is set askew of
 * the centre, so that the count grows smoothly with the radius. */
static int64_t fill_ball(const Model *model, double radius, double spacing, Listing *cell) {
    static const double askew[3] = {0.11, 0.17, 0.29}, centre[3] = {0.5, 0.5, 0.3};
    int64_t count = 0, reach = (int64_t)(radius / spacing) + 1, side = 2 * reach + 1;
    for (int64_t site = 0; site < 4 * side * side * side; site++) {
        int64_t cube = site / 4, place[3] = {cube % side, cube / side % side, cube / (side * side)};
        double position[3], squared = 0;
        for (int axis = 0; axis < 3; axis++) {
            double offset = spacing * ((double)(place[axis] - reach) + FCC[site % 4][axis] - askew[axis]);
            squared += offset * offset;
            position[axis] = centre[axis] * model->box.edges[axis] + offset;
        }
        if (squared > radius * radius)
            continue;
        if (count >= cell->first && count - cell->first < cell->count)
            generate_atom(model, cell, (int)count, position, BEAD);
        count++;
    }
    return count;
}

/* Melting takes up about half of the starting temperature, which leaves a liquid with a thin vapour. */
static void droplet(const Order *order, int64_t atoms, Model *model, Design *design) {
    const double density = order->density > 0 ? order->density : 0.8, cutoff = 2.5;
    double radius = cbrt(fmax((double)atoms, 16) / density * 3 / (4 * PI)), spacing = cbrt(4 / density);
    bead_model(model, "Ar", 2 * radius + 3 * cutoff, cutoff, 1.2);
    model->box.edges[2] *= 3.0;
    model->atoms = fill_ball(model, radius, spacing, &design->cell);
    int64_t first = share_start(model->atoms, order->rank, order->ranks);
    listing_init(&design->cell, (int)first, share_size(model->atoms, order->rank, order->ranks));
    fill_ball(model, radius, spacing, &design->cell);
    design->drift = 0.3;
}

/* A film about as thick as it is wide, in the middle of a box three times as long. The cell is one column of
 * a crystal that melts at once; the defaults are those of the liquid beside its vapour. */
static void film(const Order *order, int64_t atoms, Model *model, Design *design) {
    const double spacing = cbrt(4 / (order->density > 0 ? order->density : 0.73)), cutoff = 2.5;
    double least = ceil(2 * cutoff / spacing), side = fmax(round(cbrt((double)atoms / 4)), least);
    int layers = (int)fmax(round((double)atoms / (4 * side * side)), least);
    bead_model(model, "Ar", spacing, cutoff, 0.8);
    model->box.edges[2] *= 3 * layers;
    model->settings.thermostat = THERMOSTAT_BUSSI;
    model->atoms = (int64_t)4 * layers;
    listing_init(&design->cell, 0, 4 * layers);
    for (int id = 0; id < 4 * layers; id++) {
        const double *site = FCC[id % 4];
        int layer = layers + id / 4;
        generate_atom(model, &design->cell, id,
                      (double[3]){spacing * site[0], spacing * site[1], spacing * (layer + 0.25 + site[2])},
                      BEAD);
    }
    design->copies[0] = design->copies[1] = (int)side;
}

/* Scales the cell. Its atoms follow, as their positions are fractions, but a hydrogen stays by its oxygen. */
static void set_density(double density, Model *model, Listing *cell) {
    const double grams_per_cm3 = 1.66053907e-3; /* of one dalton in a cubic nanometre */
    bool molecular = model->units == UNITS_MOLECULAR;
    double amount = 0;
    for (int n = 0; n < cell->count; n++)
        amount += molecular ? grams_per_cm3 * cell->properties[n].mass : 1;
    int dimensions = box_dimensions(&model->box);
    double factor = pow(amount / box_volume(&model->box) / density, 1.0 / dimensions);
    for (int axis = 0; axis < dimensions; axis++)
        box_stretch(&model->box, axis, factor);
    for (int n = 0, heavy = 0; molecular && n < cell->count; n++) {
        heavy = cell->properties[n].mass > 2 ? n : heavy;
        int64_t *at = cell->atoms[n].position, *centre = cell->atoms[heavy].position;
        for (int axis = 0; axis < 3; axis++)
            at[axis] = centre[axis] + llround((double)(at[axis] - centre[axis]) / factor);
    }
}

typedef struct {
    const char *kind, *title;
    int64_t default_atoms;
    void (*make_cell)(Model *model, Listing *cell);
    double exactness;                   /* how much the number of atoms matters beside a cubic box */
    double least_density, most_density; /* at which its first steps are sound */
    void (*make_design)(const Order *order, int64_t atoms, Model *model, Design *design); /* if no cell */
} Generator;

/* Of the boxes at most twice as long as wide, the one nearest to both the wanted size and a cube. */
static void choose_copies(double wanted, int least, double exactness, int copies[3]) {
    wanted = fmax(wanted, least * least * least);
    double best = INFINITY;
    for (int x = least; x <= cbrt(wanted) + 1; x++) {
        for (int y = x; y <= 2 * x; y++) {
            int z = (int)fmin(fmax(round(wanted / (x * y)), y), 2 * x);
            double flaw = exactness * fabs(log((double)x * y * z / wanted)) + log((double)z / x);
            if (flaw < best) {
                best = flaw;
                memcpy(copies, (int[3]){x, y, z}, sizeof(int[3]));
            }
        }
    }
}

/* As near to a square as the cell allows. */
static void choose_flat_copies(double wanted, const Box *cell, double least_length, int copies[3]) {
    const double *edges = cell->edges;
    copies[1] = (int)fmax(round(sqrt(wanted * edges[0] / edges[1])), ceil(least_length / edges[1]));
    copies[0] = (int)fmax(round(wanted / copies[1]), ceil(least_length / edges[0]));
}

static void tile_cell(const Generator *generator, const Order *order, int64_t atoms, Model *model,
                      Design *design) {
    generator->make_cell(model, &design->cell);
    if (order->density > 0)
        set_density(order->density, model, &design->cell);
    model->atoms = design->cell.count;
    double cells = (double)atoms / design->cell.count, least_length = 2 * model_cutoff(model);
    if (model->box.is_flat)
        choose_flat_copies(cells, &model->box, least_length, design->copies);
    else
        choose_copies(cells, (int)ceil(least_length / model->box.edges[0]), generator->exactness,
                      design->copies);
}

bool generate(const Order *order, Model *model, Design *design, Error *error) {
    static const Generator generators[] = {
        {"lj", "Lennard-Jones melt", 32000, lj_cell, 5, 1e-4, 1.5, NULL},
        {"chain", "Kremer-Grest melt of 100-bead chains", 32000, chain_cell, 100, 0.7, 1, NULL},
        {"droplet", "Lennard-Jones droplet, drifting along z", 20000, NULL, 0, 0.5, 1.2, droplet},
        {"slab", "Lennard-Jones film in its vapour", 6912, NULL, 0, 0.5, 1.2, film},
        {"disks", "Lennard-Jones disks in two dimensions", 10000, disk_cell, 0, 1e-4, 1.3, NULL},
        {"copper", "Copper crystal, Cleri-Rosato EAM", 32000, copper_cell, 5, 1, 14, NULL},
        {"water", "Rigid TIP3P water", 17496, water_cell, 10, 1e-3, 1.2, NULL},
        {"brine", "Sodium chloride in rigid TIP3P water", 17064, brine_cell, 10, 1e-3, 1.2, NULL},
    };
    const Generator *generator = NULL;
    for (size_t n = 0; n < sizeof generators / sizeof *generators; n++)
        if (strcmp(order->kind, generators[n].kind) == 0)
            generator = &generators[n];
    if (!generator)
        return error_set(
            error, STATUS_INPUT,
            "cannot generate '%s'; the kinds are lj, chain, droplet, slab, disks, copper, water and brine",
            order->kind);
    if (order->density > 0 &&
        (order->density < generator->least_density || order->density > generator->most_density))
        return error_set(error, STATUS_INPUT, "--density %g: for %s it must be from %g to %g", order->density,
                         generator->kind, generator->least_density, generator->most_density);

    int64_t atoms = order->atoms ? order->atoms : generator->default_atoms;
    *design = (Design){.copies = {1, 1, 1}};
    if (generator->make_cell)
        tile_cell(generator, order, atoms, model, design);
    else
        generator->make_design(order, atoms, model, design);
    if (order->has_temperature)
        model->settings.temperature = order->temperature;
    snprintf(model->title, sizeof model->title, "%s", generator->title);
    return true;
}
