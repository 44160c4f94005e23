/* What the kernels of tabulated potentials see. */
#ifndef SLABMD_FORCES_TABLES_TABLE_VIEW_H
#define SLABMD_FORCES_TABLES_TABLE_VIEW_H

#include "domain/embedding.h"
#include "forces/view.h"
#include "physics/table_model.h"

/* Each is one loop over the pair list. */
typedef enum { PASS_TABLE, PASS_DENSITIES, PASS_EAM_FORCES } TablePass;

typedef struct TableView {
    union {
        State state; /* with which every kernel's arguments begin */
        ForceView view;
    };
    TablePass pass;
    TableLayer layer;
    EamModel eam;
    EmbeddingArrays embedding;
    int64_t *overrun; /* set once a density has been beyond the embedding function's last point */
} TableView;

/* Whether the pass must look up which function a pair has. */
static inline bool is_mixture(const TableView *tables) {
    return (tables->pass == PASS_TABLE ? tables->view.field.pairs.type_count : tables->eam.elements) > 1;
}

/* With the tags that the pass needs. */
ANYWHERE const Position *positions_for(const TableView *tables, TablePass pass) {
    return pass == PASS_EAM_FORCES ? tables->embedding.position : tables->view.atoms.position;
}

#endif
