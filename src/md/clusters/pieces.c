#include "md/clusters/pieces.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/clusters/elimination.h"
#include "model/catalogue.h"

enum {
    CORE_ATOMS = 192,
    OVERLAP_DEPTH = 12,  /* in links, at the least */
    OVERLAP_ATOMS = 96,  /* and deeper, until it has so many; a bare chain needs that most */
    LARGEST_WHOLE = 384, /* atoms of a cluster that is not worth cutting */
    LARGEST_STIFF = 4096,
    LARGEST_PIECE = 16384
};

static const size_t MOST_PATTERN_BYTES = (size_t)1 << 30;

/* ---- The graph of all links ---- */

typedef struct {
    int32_t id, kind;
} Node;

typedef struct {
    int32_t node;
    double length;
} Arm;

/* Nodes are in order of id, and so are each one's arms. */
typedef struct {
    int count;
    Node *nodes;
    size_t *arm_start;
    Arm *arms;
} Graph;

#define FOR_ARMS(arm, graph, n) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (const Arm *arm = (graph)->arms + (graph)->arm_start[n];                 \
         (arm) < (graph)->arms + (graph)->arm_start[(n) + 1]; (arm)++)

static int compare_nodes(const void *left, const void *right) {
    const Node *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void gather_nodes(const Comm *comm, const Model *model, const Share *share, Graph *graph) {
    int own = 0, *counts = allocate(comm->size, sizeof *counts);
    for (int n = 0; n < share->count; n++)
        own += model->kinds[share->atoms[n].kind].links > 0;
    comm_allgather(comm, &own, sizeof own, counts);
    Node *next = graph->nodes = allocate(graph->count, sizeof *graph->nodes);
    for (int rank = 0; rank < comm->size; next += counts[rank++]) {
        for (int n = 0, found = 0; rank == comm->rank && n < share->count; n++)
            if (model->kinds[share->atoms[n].kind].links)
                next[found++] = (Node){share->atoms[n].id, share->atoms[n].kind};
        if (counts[rank])
            comm_broadcast(comm, next, counts[rank] * sizeof *next, rank);
    }
    qsort(graph->nodes, graph->count, sizeof *graph->nodes, compare_nodes);
    free(counts);
}

static void join_nodes(const Model *model, Graph *graph) {
    graph->arm_start = allocate((size_t)graph->count + 1, sizeof *graph->arm_start);
    for (int n = 0; n < graph->count; n++)
        graph->arm_start[n + 1] = graph->arm_start[n] + model->kinds[graph->nodes[n].kind].links;
    Arm *arm = graph->arms = allocate(graph->arm_start[graph->count], sizeof *graph->arms);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const Kind *kind = &model->kinds[node->kind];
        const KindTerm *end = model->kind_terms + kind->first + all_terms_of(kind);
        for (const KindTerm *term = end - kind->links; term < end; term++) {
            const Node wanted = {.id = node->id + term->offset[0]};
            const Node *other = bsearch(&wanted, graph->nodes, graph->count, sizeof wanted, compare_nodes);
            *arm++ =
                (Arm){(int32_t)(other - graph->nodes), model->parameters[STYLE_CONSTRAINT].values[term->row]};
        }
    }
}

/* ---- Cutting ---- */

/* Nodes in the order in which a breadth-first search has met them. */
typedef struct {
    int count;
    int32_t *nodes;
    int32_t *place; /* [node]: 1 + its place in `nodes`, or 0 */
} Search;

static Search search_create(int nodes) {
    return (Search){0, allocate(nodes, sizeof(int32_t)), allocate(nodes, sizeof(int32_t))};
}

static void search_destroy(Search *search) {
    free(search->nodes);
    free(search->place);
}

/* False if it has been met before. */
static bool meet(Search *search, int node) {
    if (search->place[node])
        return false;
    search->nodes[search->count++] = node;
    search->place[node] = search->count;
    return true;
}

typedef struct {
    Graph graph;
    int dimensions;
    Search clusters, piece; /* all nodes so far, and those of the present piece */
    int32_t *parent;        /* [node]: in the tree that the search of its cluster has made */
    int32_t *weight;        /* [node]: itself and those below it in the same core */
    Catalogue shapes;       /* the links of each different piece */
    size_t *pattern_at;     /* [shape] */
    size_t slot_capacity;
    Pieces *pieces;
} Cutter;

static void add_overlap(Cutter *cutter) {
    Search *piece = &cutter->piece;
    int core = piece->count;
    for (int depth = 0, n = 0;
         n < piece->count && (depth < OVERLAP_DEPTH || piece->count - core < OVERLAP_ATOMS); depth++) {
        for (int end = piece->count; n < end; n++) {
            FOR_ARMS(arm, &cutter->graph, piece->nodes[n]) meet(piece, arm->node);
        }
    }
}

/* Returns the piece's links, after one that holds its counts of atoms. To be freed. */
static PieceLink *shape_of(const Cutter *cutter, int core, int *link_count) {
    const Search *piece = &cutter->piece;
    const size_t *start = cutter->graph.arm_start;
    size_t arms = 0;
    for (int n = 0; n < piece->count; n++)
        arms += start[piece->nodes[n] + 1] - start[piece->nodes[n]];
    PieceLink *shape = allocate(arms + 1, sizeof *shape);
    shape[0] = (PieceLink){piece->count, core, 0};
    for (int n = 0; n < piece->count; n++) {
        FOR_ARMS(arm, &cutter->graph, piece->nodes[n]) {
            if (arm->node > piece->nodes[n] && piece->place[arm->node])
                shape[++*link_count] = (PieceLink){n, piece->place[arm->node] - 1, arm->length};
        }
    }
    return shape;
}

/* False if the pattern would be too large. */
static bool find_pattern(Cutter *cutter, int core, size_t *pattern_at) {
    Pieces *pieces = cutter->pieces;
    int links = 0, known = cutter->shapes.count;
    PieceLink *shape = shape_of(cutter, core, &links);
    int number = catalogue_add(&cutter->shapes, shape, ((size_t)links + 1) * sizeof *shape);
    Pattern *pattern = number == known ? pattern_create(cutter->piece.count, core, shape + 1, links) : NULL;
    free(shape);
    if (number == known && !pattern)
        return false;
    if (pattern) {
        cutter->pattern_at[number] = pieces->pattern_bytes;
        pieces->patterns = reallocate(pieces->patterns, pieces->pattern_bytes += pattern->bytes, 1);
        memcpy(pieces->patterns + cutter->pattern_at[number], pattern, pattern->bytes);
        free(pattern);
    }
    *pattern_at = cutter->pattern_at[number];
    return pieces->pattern_bytes <= MOST_PATTERN_BYTES;
}

/* The core is the tree below the root, down to the next roots. */
static bool add_piece(Cutter *cutter, int root, Error *error) {
    const Graph *graph = &cutter->graph;
    Pieces *pieces = cutter->pieces;
    Search *piece = &cutter->piece;
    meet(piece, root);
    for (int n = 0; n < piece->count; n++) {
        FOR_ARMS(arm, graph, piece->nodes[n]) {
            if (cutter->parent[arm->node] == piece->nodes[n])
                meet(piece, arm->node);
        }
    }
    int core = piece->count;
    add_overlap(cutter);
    Piece *added = &pieces->list[pieces->count++];
    added->first_slot = pieces->slots;
    if (piece->count > LARGEST_PIECE || !find_pattern(cutter, core, &added->pattern_at))
        return error_set(error, STATUS_INPUT,
                         "/topology/constraint: the constraints around atom %d form too dense a network to "
                         "be solved; make some of them bonds",
                         graph->nodes[root].id);
    if (pieces->slots + piece->count > cutter->slot_capacity) {
        cutter->slot_capacity = 2 * (pieces->slots + piece->count);
        pieces->ids = reallocate(pieces->ids, cutter->slot_capacity, sizeof *pieces->ids);
    }
    for (int n = 0; n < piece->count; n++) {
        pieces->ids[pieces->slots++] = graph->nodes[piece->nodes[n]].id;
        piece->place[piece->nodes[n]] = 0;
    }
    piece->count = 0;
    return true;
}

/* An error does not fade along a bare chain that is pulled straight, and fades slowly in a net of rings. */
static bool stays_whole(int64_t atoms, int64_t links, bool is_branched) {
    return atoms <= LARGEST_WHOLE || (atoms <= LARGEST_STIFF && (!is_branched || 4 * links >= 5 * atoms));
}

static bool add_cluster(Cutter *cutter, int root, Error *error) {
    const Graph *graph = &cutter->graph;
    Search *search = &cutter->clusters;
    int first = search->count - 1;
    int64_t arms = 0;
    bool is_branched = false;
    cutter->parent[root] = -1;
    for (int n = first; n < search->count; n++) {
        int node = search->nodes[n], own_arms = (int)(graph->arm_start[node + 1] - graph->arm_start[node]);
        arms += own_arms;
        is_branched = is_branched || own_arms > 2;
        FOR_ARMS(arm, graph, node) {
            if (meet(search, arm->node))
                cutter->parent[arm->node] = node;
        }
    }
    int64_t atoms = search->count - first, links = arms / 2, dimensions = cutter->dimensions;
    int64_t freedom = dimensions * atoms - dimensions * (dimensions + 1) / 2;
    if (links > freedom)
        return error_set(error, STATUS_INPUT,
                         "/topology/constraint: atom %d is in a cluster of %lld atoms with %lld constraints, "
                         "but %lld make it rigid; "
                         "leave out those that follow from the others",
                         graph->nodes[root].id, (long long)atoms, (long long)links, (long long)freedom);

    bool sound = true, cuts = !stays_whole(atoms, links, is_branched);
    for (int n = search->count - 1; sound && cuts && n > first; n--) {
        int node = search->nodes[n];
        if (++cutter->weight[node] < CORE_ATOMS) {
            cutter->weight[cutter->parent[node]] += cutter->weight[node];
        } else {
            cutter->parent[node] = -1;
            sound = add_piece(cutter, node, error);
        }
    }
    return sound && add_piece(cutter, root, error);
}

bool pieces_find(const Comm *comm, const Model *model, const Share *share, Pieces *pieces, Error *error) {
    *pieces = (Pieces){0};
    int count = (int)model_coupled_atoms(model);
    if (!count)
        return true;
    Cutter cutter = {.graph.count = count,
                     .dimensions = box_dimensions(&model->box),
                     .clusters = search_create(count),
                     .piece = search_create(count),
                     .parent = allocate(count, sizeof *cutter.parent),
                     .weight = allocate(count, sizeof *cutter.weight),
                     .pattern_at = allocate(count, sizeof *cutter.pattern_at),
                     .pieces = pieces};
    Graph *graph = &cutter.graph;
    gather_nodes(comm, model, share, graph);
    join_nodes(model, graph);
    pieces->list = allocate(count, sizeof *pieces->list);
    pieces->lowest_id = graph->nodes[0].id;
    pieces->highest_id = graph->nodes[count - 1].id;
    bool sound = true;
    for (int node = 0; sound && node < count; node++)
        sound = !meet(&cutter.clusters, node) || add_cluster(&cutter, node, error);
    pieces->list = reallocate(pieces->list, pieces->count, sizeof *pieces->list);

    free(graph->nodes);
    free(graph->arm_start);
    free(graph->arms);
    search_destroy(&cutter.clusters);
    search_destroy(&cutter.piece);
    free(cutter.parent);
    free(cutter.weight);
    free(cutter.pattern_at);
    catalogue_destroy(&cutter.shapes);
    if (!sound)
        pieces_destroy(pieces);
    return sound;
}

void pieces_destroy(Pieces *pieces) {
    free(pieces->list);
    free(pieces->ids);
    free(pieces->patterns);
    *pieces = (Pieces){0};
}
