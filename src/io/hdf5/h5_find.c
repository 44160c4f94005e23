/* Finding items, also as one of a file's stages has them: "Stages" in docs/file-format.md gives the rules. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/hdf5/h5.h"

static void refuse_broken_link(H5File *file, const char *name, const H5L_info_t *link) {
    char *value = allocate(link->u.val_size + 1, 1);
    const char *path = "this file", *target = value;
    if (h5_check(file, H5Lget_val(file->id, name, value, link->u.val_size, H5P_DEFAULT), name) &&
        link->type == H5L_TYPE_EXTERNAL)
        h5_check(file, H5Lunpack_elink_val(value, link->u.val_size, NULL, &path, &target), name);
    h5_refuse(file, "%s is a link to %s in %s, which is missing or unreadable", name, target, path);
    free(value);
}

/* What a link that exists leads to: a group, a dataset, or nothing and a failure. */
static H5I_type_t follow_link(H5File *file, const char *name) {
    hid_t id = H5Oopen(file->id, name, H5P_DEFAULT);
    H5I_type_t type = id < 0 ? H5I_BADID : H5Iget_type(id);
    h5_release(id);
    H5L_info_t link;
    if (id < 0 && H5Lget_info(file->id, name, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD)
        refuse_broken_link(file, name, &link);
    else if (id < 0) /* once more, since the last call has cleared HDF5's account of the failure */
        h5_check(file, H5Oopen(file->id, name, H5P_DEFAULT), name);
    return type;
}

/* One link at a time, because HDF5 fails alike on a missing group and on a damaged one. */
bool h5_is_stored(H5File *file, const char *name) {
    char object[H5_NAME_SIZE];
    const char *attribute = h5_split_name(name, object);
    htri_t exists = h5_ok(file);
    for (size_t end = 1, length = strlen(object); exists > 0 && end <= length; end++) {
        if (end < length && object[end] != '/')
            continue;
        object[end] = '\0';
        exists = H5Lexists(file->id, object, H5P_DEFAULT);
        if (exists > 0 && !file->writing && follow_link(file, object) != H5I_GROUP && end < length)
            exists = 0;
        object[end] = end < length ? '/' : '\0';
    }
    if (exists > 0 && attribute)
        exists = H5Aexists_by_name(file->id, object, attribute, H5P_DEFAULT);
    return h5_check(file, exists, name) && exists > 0;
}

/* A stage replaces the members and attributes of these one by one. The deepest come first. */
static const char *const containers[] = {"/particles/all/box", "/particles/all", "/particles", "/settings",
                                         "/forcefield",        "/topology",      "/types",     ""};

static size_t container_length(const char *name) {
    for (const char *const *container = containers;; container++) {
        size_t length = strlen(*container);
        if (length == 0 || (strncmp(name, *container, length) == 0 && strchr("/@", name[length])))
            return length;
    }
}

bool h5_is_container(const char *group) {
    return group[container_length(group)] == '\0';
}

static bool is_empty_group(H5File *file, const char *name) {
    hid_t id = H5Oopen(file->id, name, H5P_DEFAULT);
    H5G_info_t group;
    bool is_empty = h5_check(file, id, name) && H5Iget_type(id) == H5I_GROUP &&
                    h5_check(file, H5Gget_info(id, &group), name) && group.nlinks == 0 &&
                    H5Aget_num_attrs(id) == 0;
    h5_release(id);
    return is_empty;
}

bool h5_place(H5File *file, const char *name, char place[H5_NAME_SIZE]) {
    if (!file->overlay[0]) {
        snprintf(place, H5_NAME_SIZE, "%s", name);
        return true;
    }
    size_t length = container_length(name);
    bool is_member = name[length] == '/';
    length = is_member ? length + 1 + strcspn(name + length + 1, "/@") : strlen(name);
    snprintf(place, H5_NAME_SIZE, "%s%.*s", file->overlay, (int)length, name);
    bool is_replaced = h5_is_stored(file, place);
    bool is_removed = is_replaced && is_member && is_empty_group(file, place);
    snprintf(place, H5_NAME_SIZE, "%s%s", is_replaced ? file->overlay : file->root, name);
    return !is_removed;
}

bool h5_has(H5File *file, const char *name) {
    char place[H5_NAME_SIZE];
    return h5_place(file, name, place) && h5_is_stored(file, place);
}
