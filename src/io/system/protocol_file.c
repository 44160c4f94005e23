#include "io/system/protocol_file.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/words.h"
#include "io/system/groups_file.h"
#include "model/protocol_checks.h"

enum { MOST_TABLE_ROWS = MAX_TYPES };

/* These names head columns of the log. */
static const char NAME_LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.";

static void name_attribute(const Section *section, const char *item, const Attribute *attribute,
                           char name[H5_NAME_SIZE]) {
    snprintf(name, H5_NAME_SIZE, "%s/%s%c%s", section->path, item,
             attribute->type == ATTRIBUTE_TABLE ? '/' : '@', attribute->name);
}

/* ---- Reading ---- */

static unsigned read_axes(H5File *file, const char *name) {
    char letters[16] = "xyz";
    if (h5_has(file, name))
        h5_texts(file, name, 1, letters, sizeof letters, 0);
    if (!letters[0] || letters[strspn(letters, "xyz")])
        h5_refuse(file, "%s: found '%s', expected some of the letters xyz", name, letters);
    return (strchr(letters, 'x') ? 1 : 0) | (strchr(letters, 'y') ? 2 : 0) | (strchr(letters, 'z') ? 4 : 0);
}

static int read_choice(H5File *file, const char *name, const Attribute *attribute) {
    if (!isnan(attribute->fallback) && !h5_has(file, name))
        return (int)attribute->fallback;
    char word[32] = "";
    h5_texts(file, name, 1, word, sizeof word, 0);
    int place = words_find(attribute->words, word, strlen(word));
    if (place < 0)
        h5_refuse(file, "%s: found '%s', expected one of %s", name, word, attribute->words);
    return greater(place, 0);
}

static const NamedGroup *read_group(H5File *file, const char *name, Groups *groups) {
    NamedGroup *group = group_named_by(file, name, groups);
    if (group && !groups_act_on(groups, group))
        h5_refuse(file, "%s: a run can act on at most %d different groups", name, MOST_ACTED_ON);
    return group;
}

static PairTable read_table(H5File *file, const char *name) {
    int64_t rows = h5_count_rows(file, name, 2);
    if (rows < 1 || rows > MOST_TABLE_ROWS)
        h5_refuse(file, "%s has %lld rows, expected 1 to %d", name, (long long)rows, MOST_TABLE_ROWS);
    if (!h5_ok(file))
        return (PairTable){0};
    PairTable table = {(int)rows, allocate(rows, sizeof *table.values)};
    h5_read_table(file, name, table.rows, 2, ANY_NUMBER, *table.values);
    return table;
}

static void read_attribute(H5File *file, const char *name, const Attribute *attribute, Groups *groups,
                           void *field) {
    switch (attribute->type) {
    case ATTRIBUTE_NUMBER:
        *(double *)field = h5_number(file, name,
                                     attribute->least < 0   ? ANY_NUMBER
                                     : attribute->least > 0 ? POSITIVE
                                                            : NOT_NEGATIVE,
                                     attribute->fallback);
        break;
    case ATTRIBUTE_VECTOR:
        if (h5_has(file, name))
            h5_numbers(file, name, ANY_NUMBER, 3, field);
        break;
    case ATTRIBUTE_FLAG:
        *(bool *)field = h5_number(file, name, WHOLE(0, 1), attribute->fallback) != 0;
        break;
    case ATTRIBUTE_CHOICE:
        *(int *)field = read_choice(file, name, attribute);
        break;
    case ATTRIBUTE_AXES:
        *(unsigned *)field = read_axes(file, name);
        break;
    case ATTRIBUTE_GROUP:
        *(const NamedGroup **)field = read_group(file, name, groups);
        if (isnan(attribute->fallback) && !*(const NamedGroup **)field && h5_has(file, name))
            h5_refuse(file, "%s must name a member of /groups", name);
        break;
    case ATTRIBUTE_TABLE:
        if (h5_has(file, name))
            *(PairTable *)field = read_table(file, name);
    }
}

/* A misspelt attribute would silently change the physics, so an item may hold nothing unknown. */
static void read_item(H5File *file, const Section *section, Groups *groups, char *item) {
    char path[H5_NAME_SIZE], names[MOST_ATTRIBUTES][H5_NAME_SIZE];
    const char *known[MOST_ATTRIBUTES] = {0};
    snprintf(path, sizeof path, "%s/%s", section->path, item);
    if (item[strspn(item, NAME_LETTERS)])
        h5_refuse(file, "%s: this name should be of letters, digits and _-+.", path);
    for (int n = 0; section->attributes[n].name; n++) {
        name_attribute(section, item, &section->attributes[n], names[n]);
        known[n] = names[n] + strlen(path) + (section->attributes[n].type == ATTRIBUTE_TABLE);
    }
    h5_allow_only(file, path, known);
    for (int n = 0; known[n]; n++)
        read_attribute(file, names[n], &section->attributes[n], groups, item + section->attributes[n].offset);
}

void protocol_read(H5File *file, Model *model) {
    Protocol *protocol = &model->protocol;
    for (const Section *section = protocol_sections; section->path; section++) {
        int count = *section_count(section, protocol) =
            h5_list_members(file, section->path, MOST_ITEMS, section_item(section, protocol, 0),
                            ITEM_NAME_BYTES, section->item_bytes);
        for (int n = 0; n < count; n++)
            read_item(file, section, &model->groups, section_item(section, protocol, n));
    }
    Error cause = {0};
    if (h5_ok(file) && !protocol_settle(model, &cause))
        h5_refuse(file, "%s", cause.message);
}

/* ---- Writing ---- */

static void write_attribute(H5File *file, const char *name, const Attribute *attribute, const void *field) {
    char words[32] = "";
    const PairTable *table = field;
    const NamedGroup *group = attribute->type == ATTRIBUTE_GROUP ? *(const NamedGroup *const *)field : NULL;
    switch (attribute->type) {
    case ATTRIBUTE_NUMBER:
        if (!isnan(*(const double *)field))
            h5_set_number(file, name, *(const double *)field);
        break;
    case ATTRIBUTE_VECTOR:
        h5_set(file, name, H5T_NATIVE_DOUBLE, 3, field);
        break;
    case ATTRIBUTE_FLAG:
        h5_set_integer(file, name, *(const bool *)field);
        break;
    case ATTRIBUTE_CHOICE:
        words_write_set(attribute->words, 1U << *(const int *)field, words, sizeof words);
        h5_set_text(file, name, words);
        break;
    case ATTRIBUTE_AXES:
        h5_set_text(file, name, letters_of_axes(*(const unsigned *)field));
        break;
    case ATTRIBUTE_GROUP:
        if (group)
            h5_set_text(file, name, group->name);
        break;
    case ATTRIBUTE_TABLE:
        if (table->rows)
            h5_write_table(file, name, table->rows, 2, *table->values);
    }
}

/* A file that is no checkpoint starts at time 0, and what is under way must start that much earlier. */
void protocol_write(H5File *file, const Model *model) {
    Protocol protocol = model->protocol;
    double lost_time = model->is_checkpoint ? 0 : model->time;
    FOR_EACH (Bath, bath, protocol.baths)
        bath->start_time -= lost_time;
    FOR_EACH (Pull, pull, protocol.pulls)
        pull->start_time -= lost_time;
    FOR_EACH (Deformation, deformation, protocol.deformations)
        deformation->start_time -= lost_time;

    for (const Section *section = protocol_sections; section->path; section++) {
        for (int n = 0; n < *section_count(section, &protocol); n++) {
            const char *item = section_item(section, &protocol, n);
            for (const Attribute *attribute = section->attributes; attribute->name; attribute++) {
                char name[H5_NAME_SIZE];
                name_attribute(section, item, attribute, name);
                write_attribute(file, name, attribute, item + attribute->offset);
            }
        }
    }
}
