/* What a study does to a system from outside: it holds some atoms, heats others, puts up walls, pulls, and
 * strains the box. Each kind of item has a list here, and a group in the file whose members are the items.
 * Each item's attributes are described once, in `protocol_sections`, from which follow their reading, writing
 * and hashing. docs/protocols.md says what they mean.
 *
 * A number that is unset is NaN. A set of axes has a bit for each of x, y and z. */
#ifndef SLABMD_MODEL_PROTOCOL_H
#define SLABMD_MODEL_PROTOCOL_H

#include <stddef.h>

#include "model/groups.h"
#include "physics/readings.h"
#include "physics/wall.h"

enum { ITEM_NAME_BYTES = GROUP_NAME_BYTES, ALL_AXES = 7 };

/* Two columns of numbers. */
typedef struct {
    int rows;
    double (*values)[2];
} PairTable;

/* Some of the degrees of freedom. */
typedef struct {
    const NamedGroup *group;
    unsigned axes;
} Part;

typedef struct {
    char name[ITEM_NAME_BYTES];
    Part part;
    double velocity[3];
    bool keeps_velocity;
} Hold;

typedef enum { BATH_BUSSI, BATH_LANGEVIN } BathMethod;

/* A thermostat of a group. */
typedef struct {
    char name[ITEM_NAME_BYTES];
    Part part;
    BathMethod method;
    double temperature, coupling_time;
    PairTable schedule; /* times and temperatures */
    double period, start_time;
} Bath;

typedef struct {
    char name[ITEM_NAME_BYTES];
    Part part;
} DriftGroup;

typedef struct {
    char name[ITEM_NAME_BYTES];
    const NamedGroup *group;
    int face; /* twice the axis, and 1 more for the high side */
    WallStyle style;
    double position, epsilon, sigma, alpha, cutoff, linear_below;
    PairTable coefficients; /* by type */
    bool adds_pressure;
} Wall;

typedef struct {
    char name[ITEM_NAME_BYTES];
    const NamedGroup *group;
    double force[3], acceleration[3], electric_field[3];
} ConstantForce;

typedef enum { PULL_BOTH_WAYS, PULL_FROM_ABOVE, PULL_FROM_BELOW } PullSide;
typedef enum { IMAGES_NEAREST, IMAGES_UNWRAPPED } PullImages;

typedef struct {
    char name[ITEM_NAME_BYTES];
    const NamedGroup *group, *reference; /* without a reference, the offset is a point in space */
    unsigned axes;
    double offset[3], direction[3];
    double k, target, rate, force;
    PullSide side;
    bool is_relative, adds_pressure;
    PullImages images;
    double pivot, reference_pivot;
    double shift[3]; /* in box vectors */
    double start_time;
} Pull;

/* Of the axis that it is named after. */
typedef struct {
    char name[ITEM_NAME_BYTES];
    double rate, true_rate, speed, length, duration;
    bool keeps_volume;
    double start_time, start_length;
} Deformation;

#define LIST_OF(Item)          \
    struct {                   \
        int count;             \
        Item list[MOST_ITEMS]; \
    }

#define FOR_EACH(Item, item, items) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (Item *item = (items).list; (item) < (items).list + (items).count; (item)++)

typedef struct {
    LIST_OF(Hold) holds;
    LIST_OF(Bath) baths;
    LIST_OF(DriftGroup) drift_groups;
    LIST_OF(Wall) walls;
    LIST_OF(ConstantForce) forces;
    LIST_OF(Pull) pulls;
    LIST_OF(Deformation) deformations;

    /* Twice the degrees of freedom that constraints take from the moving atoms of each group, by the number
     * of its bit, and last from all. Only a protocol with holds or baths has them counted. */
    int64_t constrained_halves[MOST_ACTED_ON + 1];
} Protocol;

typedef enum {
    ATTRIBUTE_NUMBER,
    ATTRIBUTE_VECTOR, /* double[3], 0 by default */
    ATTRIBUTE_FLAG,
    ATTRIBUTE_CHOICE, /* int or enum: the word's place in `words`, which reads "a|b|c" */
    ATTRIBUTE_AXES,   /* from letters, such as "xz" */
    ATTRIBUTE_GROUP,
    ATTRIBUTE_TABLE /* a PairTable, which is a dataset */
} AttributeType;

typedef struct {
    const char *name; /* null ends a table */
    AttributeType type;
    size_t offset;
    double fallback; /* of a number, a flag or a choice; a choice without one is required. A group without one
                        is none if it is absent, and cannot be all atoms */
    double least;    /* of a number */
    const char *words;
} Attribute;

typedef struct {
    const char *path; /* null ends the table */
    size_t count_offset, list_offset, item_bytes;
    const Attribute *attributes;
} Section;

enum { MOST_ATTRIBUTES = 20 };

extern const Section protocol_sections[];

static inline int *section_count(const Section *section, const Protocol *protocol) {
    return (int *)((char *)protocol + section->count_offset);
}

/* An item begins with its name. */
static inline char *section_item(const Section *section, const Protocol *protocol, int n) {
    return (char *)protocol + section->list_offset + n * section->item_bytes;
}

void protocol_destroy(Protocol *protocol);

/* Of all that decides a trajectory. An empty protocol leaves the hash as it is. */
uint64_t protocol_hash(uint64_t hash, const Protocol *protocol);

/* What is left of a protocol for a minimiser, in which no time passes: the forces, and the holds as frozen.
 */
Protocol protocol_at_rest(const Protocol *protocol);

static inline const char *letters_of_axes(unsigned axes) {
    return (const char *[]){"", "x", "y", "xy", "z", "xz", "yz", "xyz"}[axes];
}

static inline int deformed_axis(const Deformation *deformation) {
    return deformation->name[0] - 'x';
}

unsigned protocol_deformed_axes(const Protocol *protocol);
double bath_hottest(const Bath *bath);             /* the highest temperature that it ever has */
double protocol_hottest(const Protocol *protocol); /* that of all baths, or 0 */

/* The log's further columns, in the order of Energies.readings. Returns their number. */
typedef char ReadingName[ITEM_NAME_BYTES + 16];
int protocol_reading_names(const Protocol *protocol, ReadingName names[MOST_READINGS]);

#endif
