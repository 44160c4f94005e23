/* Everything about a system that is the same on all ranks: box, force field, kinds of atom and run settings.
 * Numbers are as the system file gives them (docs/file-format.md), with defaults filled in. */
#ifndef SLABMD_MODEL_MODEL_H
#define SLABMD_MODEL_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/lattice.h"
#include "model/lineage.h"
#include "model/names.h"
#include "model/potentials.h"
#include "model/protocol.h"
#include "model/restraints.h"
#include "model/settings.h"
#include "model/stage.h"
#include "physics/box.h"
#include "physics/history.h"
#include "physics/splitting.h"
#include "physics/timetable.h"

enum { MAX_ATOMS = INT32_MAX, MAX_TYPES = 4096, MOST_CUTOFFS_PER_EDGE = 100000 };

typedef enum { UNITS_REDUCED, UNITS_MOLECULAR } Units;
typedef enum { TAIL_NONE, TAIL_UNIFORM, TAIL_OPENMM } Tail;
typedef enum {
    LJ_PLAIN,
    LJ_SHIFT,
    LJ_SWITCH,
    LJ_CHARMM,
    LJ_GROMACS_FORCE_SWITCH,
    LJ_CHARMM_FORCE_SWITCH
} LjModifier;
typedef enum { COULOMB_NONE, COULOMB_CUTOFF, COULOMB_REACTION_FIELD, COULOMB_PME } CoulombMethod;

typedef struct {
    char name[32];
    double friction;
} AtomType;

typedef struct {
    double *c12, *c6, *cutoff; /* [types][types] */
    LjModifier modifier;
    double switch_distance;
    Tail tail;
    bool tail_pressure; /* the tail counts in the pressure, and not only in the energy */
} LennardJones;

static inline bool lj_is_switched(const LennardJones *lj) {
    return lj->modifier >= LJ_SWITCH;
}

/* How the Ewald sum is computed; all 0 until model/ewald.h has chosen, or a checkpoint has said. */
typedef struct {
    double error;  /* the largest relative error of the forces that the input allows */
    double cutoff; /* of the pairs, which may be shorter than the input's */
    int points[3];
    const EwaldScheme *scheme;
} Ewald;

#define DEFAULT_EWALD_TOLERANCE 5e-4

typedef struct {
    CoulombMethod method;
    double cutoff, constant, dielectric;
    bool excluded_pairs; /* a reaction field acts on these too, and on each charge itself */
    /* Under PME, these say only how accurate the forces must be. The last three are 0 unless given. */
    double tolerance, alpha;
    int grid[3], order;
    double slab; /* above 0 for the slab correction: the least length of z, in widths of the slab */
    Ewald ewald;
} Coulomb;

typedef struct {
    int rows, width;
    double *values; /* [rows][width] */
} ParameterTable;

/* A step, and the time at that step. */
typedef struct {
    int64_t step;
    double time;
} TimeOrigin;

/* What the checkpoint of a run that was broken off holds, so that the run can be finished as it was begun. */
typedef struct {
    int64_t steps_done;         /* of Settings.steps; 0 if there is no such run */
    OutputSettings outputs;     /* those in force, options included */
    char trajectory_atoms[256]; /* as the option spells them; empty for all */
} UnfinishedRun;

typedef struct {
    char title[256];
    Units units;
    Box box;
    bool box_has_moved; /* by a barostat, in this run or an earlier one */
    int64_t atoms;
    bool has_velocities; /* if not, a run draws them */
    bool is_replicated;  /* its atoms are exact copies of a cell's */
    bool is_checkpoint;
    UnfinishedRun unfinished;
    int64_t step; /* at which the atoms were stored */
    double time;
    TimeOrigin origin; /* read it through model_time_origin() */
    bool has_history, after_langevin;
    bool is_released; /* restraints that held it until now have been scaled to 0 */
    History history;
    Lineage lineage;
    Settings settings;
    StageInfo stage;

    Names names; /* on rank 0 only, which writes the files */
    int type_count;
    AtomType *types;
    LennardJones lj;
    Coulomb coulomb;
    Potentials potentials;
    Restraints restraints;
    Groups groups;
    Protocol protocol;
    ParameterTable parameters[STYLE_COUNT];
    int64_t term_count[STYLE_COUNT]; /* in the whole system */

    int kind_count; /* kinds are numbered by their lowest atom, so alike on any rank count */
    Kind *kinds;
    int64_t *population; /* atoms of each kind */
    int kind_term_count;
    KindTerm *kind_terms;
} Model;

/* The atoms with ids from share_start(atoms, rank, ranks) up to the next rank's start, in order. */
typedef struct {
    int count;
    Atom *atoms;
} Share;

static inline int64_t share_start(int64_t atoms, int rank, int ranks) {
    return atoms * rank / ranks;
}

static inline int share_size(int64_t atoms, int rank, int ranks) {
    return (int)(share_start(atoms, rank + 1, ranks) - share_start(atoms, rank, ranks));
}

typedef struct {
    const char *name; /* in files */
    int atoms;
    int parameters; /* per row; 0 for cmap, whose rows are as long as its maps are large */
} StyleInfo;

extern const StyleInfo style_info[STYLE_COUNT];

static inline bool is_bond_style(int style) {
    return style >= STYLE_BOND_HARMONIC && style <= STYLE_BOND_GROMOS;
}

/* As files, options and reports spell the enumerations above. Each list ends with null. */
extern const char *const units_names[], *const lj_modifier_names[], *const coulomb_method_names[],
                                                                        *const thermostat_names[];

/* An empty model with the defaults of a system file; the time step is left 0. */
void model_init(Model *model, Units units);
void model_init_types(Model *model, int count); /* named by number, with no interactions yet */
void model_set_lj(Model *model, int a, int b, double epsilon, double sigma);
void model_destroy(Model *model);

double model_boltzmann(const Model *model);     /* energy per unit of temperature */
double model_pressure_unit(const Model *model); /* pressure per unit of energy density */
double model_cutoff(const Model *model);        /* the longest one */
double model_mass(const Model *model);          /* of all atoms */
double model_charge(const Model *model);        /* likewise */
double *atoms_of_each_type(const Model *model); /* to be freed */

int64_t model_bonds(const Model *model);         /* of all bond styles */
int64_t model_coupled_atoms(const Model *model); /* that have links (physics/atom.h) */

double group_mass(const Model *model, const NamedGroup *group); /* of one that something acts on */

/* Of the whole system, or of any group. */
static inline bool model_has_thermostat(const Model *model) {
    return model->settings.thermostat != THERMOSTAT_NONE || model->protocol.baths.count;
}

/* The highest temperature that the settings or any thermostat ever ask for, or 0. */
static inline double model_hottest(const Model *model) {
    const Settings *settings = &model->settings;
    return fmax(fmax(settings->temperature, settings->final_temperature), protocol_hottest(&model->protocol));
}

/* Faces that follow the atoms get more room as they need it, unless restraints hold points in it. */
static inline bool model_room_may_double(const Model *model) {
    return model->box.following_axes && !model->restraints.count;
}

/* Whether the edges change in small steps. */
static inline bool model_is_strained(const Model *model) {
    return model->settings.barostat.kind != BAROSTAT_NONE || model->protocol.deformations.count;
}

/* Where a run of the model ends. One that was broken off takes only the steps that it has left. */
static inline int64_t model_last_step(const Model *model) {
    return model->step + model->settings.steps - model->unfinished.steps_done;
}

/* Times count from the step at which the time step was last changed, so they round alike wherever a run is
 * broken off. */
TimeOrigin model_time_origin(const Model *model);
double model_time_at(const Model *model, int64_t step);
Clock model_clock(const Model *model, double start_time); /* which reads 0 at that time */

/* Whether its files of frames may hold other boxes than the present one. */
static inline bool model_box_varies(const Model *model) {
    return model->box_has_moved || model_is_strained(model) || model->box.following_axes;
}

#endif
