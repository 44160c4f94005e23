#include "model/protocol.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

_Static_assert(sizeof(BathMethod) == sizeof(int) && sizeof(WallStyle) == sizeof(int) &&
                   sizeof(PullSide) == sizeof(int) && sizeof(PullImages) == sizeof(int),
               "ATTRIBUTE_CHOICE stores an int");

#define ANY (-1e30)
#define ABOVE_ZERO 1e-30

// clang-format off
#define AT(member) .offset = offsetof(ITEM, member)
#define NUMBER(member, fallback, least) {#member, ATTRIBUTE_NUMBER, AT(member), fallback, least}
#define VECTOR(member) {#member, ATTRIBUTE_VECTOR, AT(member)}
#define PART {"group", ATTRIBUTE_GROUP, AT(part.group)}, {"axes", ATTRIBUTE_AXES, AT(part.axes)}

#define ITEM Hold
static const Attribute hold_attributes[] = {
    PART, VECTOR(velocity), {"keeps_velocity", ATTRIBUTE_FLAG, AT(keeps_velocity)}, {0}};
#undef ITEM

#define ITEM Bath
static const Attribute bath_attributes[] = {
    PART,
    {"method", ATTRIBUTE_CHOICE, AT(method), BATH_BUSSI, .words = "bussi|langevin"},
    NUMBER(temperature, NAN, 0), NUMBER(coupling_time, NAN, ABOVE_ZERO),
    {"schedule", ATTRIBUTE_TABLE, AT(schedule)}, NUMBER(period, NAN, ABOVE_ZERO), NUMBER(start_time, NAN, ANY),
    {0}};
#undef ITEM

#define ITEM DriftGroup
static const Attribute drift_attributes[] = {PART, {0}};
#undef ITEM

#define ITEM Wall
static const Attribute wall_attributes[] = {
    {"group", ATTRIBUTE_GROUP, AT(group)},
    {"face", ATTRIBUTE_CHOICE, AT(face), NAN, .words = "x_low|x_high|y_low|y_high|z_low|z_high"},
    {"style", ATTRIBUTE_CHOICE, AT(style), NAN, .words = WALL_STYLES},
    NUMBER(position, NAN, ANY), NUMBER(epsilon, NAN, 0), NUMBER(sigma, NAN, 0), NUMBER(alpha, NAN, ABOVE_ZERO),
    NUMBER(cutoff, NAN, ABOVE_ZERO), NUMBER(linear_below, NAN, ABOVE_ZERO),
    {"coefficients", ATTRIBUTE_TABLE, AT(coefficients)},
    {"adds_pressure", ATTRIBUTE_FLAG, AT(adds_pressure), 1},
    {0}};
#undef ITEM

#define ITEM ConstantForce
static const Attribute force_attributes[] = {
    {"group", ATTRIBUTE_GROUP, AT(group)}, VECTOR(force), VECTOR(acceleration), VECTOR(electric_field), {0}};
#undef ITEM

#define ITEM Pull
static const Attribute pull_attributes[] = {
    {"group", ATTRIBUTE_GROUP, AT(group)}, {"reference", ATTRIBUTE_GROUP, AT(reference), NAN},
    {"axes", ATTRIBUTE_AXES, AT(axes)}, VECTOR(offset), VECTOR(direction),
    NUMBER(k, 0, 0), NUMBER(target, 0, ANY), NUMBER(rate, 0, ANY), NUMBER(force, 0, ANY),
    {"side", ATTRIBUTE_CHOICE, AT(side), PULL_BOTH_WAYS, .words = "both|above|below"},
    {"relative", ATTRIBUTE_FLAG, AT(is_relative)}, {"adds_pressure", ATTRIBUTE_FLAG, AT(adds_pressure), 1},
    {"images", ATTRIBUTE_CHOICE, AT(images), IMAGES_NEAREST, .words = "nearest|unwrapped"},
    NUMBER(pivot, NAN, 0), NUMBER(reference_pivot, NAN, 0), VECTOR(shift), NUMBER(start_time, NAN, ANY),
    {0}};
#undef ITEM

#define ITEM Deformation
static const Attribute deformation_attributes[] = {
    NUMBER(rate, 0, ANY), NUMBER(true_rate, 0, ANY), NUMBER(speed, 0, ANY), NUMBER(length, NAN, ABOVE_ZERO),
    NUMBER(duration, NAN, ABOVE_ZERO), {"keeps_volume", ATTRIBUTE_FLAG, AT(keeps_volume)},
    NUMBER(start_time, NAN, ANY), NUMBER(start_length, NAN, ABOVE_ZERO),
    {0}};
#undef ITEM

#define SECTION(path, items, attributes) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    {path, offsetof(Protocol, items.count), offsetof(Protocol, items.list), sizeof((Protocol *)0)->items.list[0], attributes}

const Section protocol_sections[] = {
    SECTION("/holds", holds, hold_attributes),
    SECTION("/thermostats", baths, bath_attributes),
    SECTION("/drift_removal", drift_groups, drift_attributes),
    SECTION("/walls", walls, wall_attributes),
    SECTION("/constant_forces", forces, force_attributes),
    SECTION("/pulls", pulls, pull_attributes),
    SECTION("/deform", deformations, deformation_attributes),
    {0}};
// clang-format on

_Static_assert(sizeof pull_attributes / sizeof *pull_attributes <= MOST_ATTRIBUTES, "too many attributes");

/* An option may have shortened a list, so this goes over all its places. */
void protocol_destroy(Protocol *protocol) {
    for (int n = 0; n < MOST_ITEMS; n++) {
        free(protocol->baths.list[n].schedule.values);
        free(protocol->walls.list[n].coefficients.values);
    }
}

static uint64_t hash_attribute(uint64_t hash, AttributeType type, const void *field) {
    switch (type) {
    case ATTRIBUTE_NUMBER:
        return isnan(*(const double *)field) ? hash_word(hash, 0) : hash_numbers(hash, field, 1);
    case ATTRIBUTE_VECTOR:
        return hash_numbers(hash, field, 3);
    case ATTRIBUTE_FLAG:
        return hash_word(hash, *(const bool *)field);
    case ATTRIBUTE_GROUP: {
        const NamedGroup *group = *(const NamedGroup *const *)field;
        return hash_word(hash, group ? selection_hash(&group->rows) : 0);
    }
    case ATTRIBUTE_TABLE: {
        const PairTable *table = field;
        return hash_numbers(hash, (const double *)table->values, 2 * (size_t)table->rows);
    }
    default:
        return hash_bytes(hash, field, sizeof(int));
    }
}

uint64_t protocol_hash(uint64_t hash, const Protocol *protocol) {
    for (const Section *section = protocol_sections; section->path; section++) {
        for (int n = 0; n < *section_count(section, protocol); n++) {
            const char *item = section_item(section, protocol, n);
            hash = hash_text(hash_text(hash, section->path), item);
            for (const Attribute *attribute = section->attributes; attribute->name; attribute++)
                hash = hash_attribute(hash, attribute->type, item + attribute->offset);
        }
    }
    return hash;
}

Protocol protocol_at_rest(const Protocol *protocol) {
    Protocol still = *protocol;
    still.baths.count = still.drift_groups.count = still.deformations.count = 0;
    FOR_EACH (Hold, hold, still.holds) {
        memset(hold->velocity, 0, sizeof hold->velocity);
        hold->keeps_velocity = false;
    }
    FOR_EACH (Pull, pull, still.pulls)
        pull->rate = 0;
    return still;
}

unsigned protocol_deformed_axes(const Protocol *protocol) {
    unsigned axes = 0;
    FOR_EACH (const Deformation, deformation, protocol->deformations)
        axes |= 1U << deformed_axis(deformation);
    return axes;
}

double bath_hottest(const Bath *bath) {
    double hottest = fmax(0, bath->temperature);
    for (int row = 0; row < bath->schedule.rows; row++)
        hottest = fmax(hottest, bath->schedule.values[row][1]);
    return hottest;
}

double protocol_hottest(const Protocol *protocol) {
    double hottest = 0;
    FOR_EACH (const Bath, bath, protocol->baths)
        hottest = fmax(hottest, bath_hottest(bath));
    return hottest;
}

static void name_reading(ReadingName name, const char *quantity, const char *item) {
    snprintf(name, sizeof(ReadingName), "%s_%.*s", quantity, ITEM_NAME_BYTES - 1, item);
}

int protocol_reading_names(const Protocol *protocol, ReadingName names[MOST_READINGS]) {
    int count = 0;
    FOR_EACH (const Bath, bath, protocol->baths)
        name_reading(names[count++], "temperature", bath->name);
    FOR_EACH (const Pull, pull, protocol->pulls) {
        name_reading(names[count++], "coordinate", pull->name);
        name_reading(names[count++], "force", pull->name);
    }
    FOR_EACH (const Deformation, deformation, protocol->deformations) {
        name_reading(names[count++], "strain", deformation->name);
        name_reading(names[count++], "stress", deformation->name);
    }
    return count;
}
