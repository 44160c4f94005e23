/* Reading a file as one of its stages has it: "Stages" in docs/file-format.md gives the rules. */
#include <stdio.h>
#include <string.h>

#include "io/hdf5/h5.h"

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
