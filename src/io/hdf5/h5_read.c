/* Reading what people write: any way of storing the right thing is taken, and anything else is refused by
 * name. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/hdf5/h5.h"

enum { LONGEST_FIXED_STRING = 1 << 16, TEXT_BLOCK_BYTES = 1 << 20 };

void h5_open(H5File *file, const char *path) {
    *file = (H5File){.id = -1, .path = path};
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        h5_refuse(file, "cannot read the file: %s", strerror(errno));
    else if (!S_ISREG(status.st_mode))
        h5_refuse(file, "cannot read the file: it is %s",
                  S_ISDIR(status.st_mode) ? "a folder" : "not a plain file");
    else
        h5_check(file, file->id = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), "the file");
}

static bool in_range(double value, Interval range) {
    return value >= range.low && value <= range.high && (!range.whole || value == (double)(int64_t)value);
}

bool h5_check_range(H5File *file, const char *name, int64_t row, double value, Interval range) {
    if (in_range(value, range))
        return true;
    char place[40] = "", bounds[96], found[32] = "NaN";
    if (row >= 0)
        snprintf(place, sizeof place, ", row %" PRId64, row);
    if (!isnan(value))
        snprintf(found, sizeof found, "%.12g", value);
    snprintf(bounds, sizeof bounds, "a %snumber from %.16g to %.16g", range.whole ? "whole " : "", range.low,
             range.high);
    return h5_refuse(file, "%s%s: found %s, expected %s", name, place, found,
                     range.words ? range.words : bounds);
}

/* An open attribute or dataset. */
typedef struct {
    hid_t id, type, space;
    bool attribute;
} Item;

static void close_item(Item item) {
    h5_release(item.space);
    h5_release(item.type);
    h5_release(item.id);
}

static Item open_item(H5File *file, const char *known_as, bool text, int64_t count) {
    char name[H5_NAME_SIZE], object[H5_NAME_SIZE];
    bool is_there = h5_place(file, known_as, name) && h5_is_stored(file, name);
    const char *attribute = h5_split_name(name, object);
    Item item = {-1, -1, -1, attribute != NULL};
    if (!is_there) {
        h5_refuse(file, "%s is missing", name);
        return item;
    }
    item.id = attribute ? H5Aopen_by_name(file->id, object, attribute, H5P_DEFAULT, H5P_DEFAULT)
                        : H5Oopen(file->id, name, H5P_DEFAULT);
    if (h5_check(file, item.id, name) && !attribute && H5Iget_type(item.id) != H5I_DATASET)
        h5_refuse(file, "%s should be a dataset, not a group", name);
    if (h5_ok(file) && !attribute && file->finished) {
        h5_check_storage(file, item.id, name);
        item.id = h5_reopen_with_cache(file, item.id, name);
    }
    if (!h5_ok(file))
        return item;
    char home[PATH_MAX] = "";
    h5_check(file, H5Fget_name(item.id, home, sizeof home), name);
    file->uses_others |= strcmp(home, file->path) != 0;
    file->digest = hash_text(file->digest, name);
    h5_check(file, item.type = attribute ? H5Aget_type(item.id) : H5Dget_type(item.id), name);
    h5_check(file, item.space = attribute ? H5Aget_space(item.id) : H5Dget_space(item.id), name);
    H5T_class_t stored = H5Tget_class(item.type);
    int64_t found = H5Sget_simple_extent_npoints(item.space);
    if (text ? stored != H5T_STRING : stored != H5T_INTEGER && stored != H5T_FLOAT && stored != H5T_ENUM)
        h5_refuse(file, "%s should hold %s", name, text ? "text" : "numbers");
    else if (count == ANY_SIZE ? H5Sget_simple_extent_type(item.space) == H5S_NULL : found != count)
        h5_refuse(file, "%s has the wrong shape: it holds %" PRId64 " values", name, found);
    return item;
}

static bool read_item(H5File *file, const char *name, Item item, hid_t type, void *values) {
    return h5_ok(file) &&
           h5_check(file,
                    item.attribute ? H5Aread(item.id, type, values)
                                   : H5Dread(item.id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values),
                    name);
}

void h5_numbers(H5File *file, const char *name, Interval range, int count, double *values) {
    Item item = open_item(file, name, false, count);
    bool sound = read_item(file, name, item, H5T_NATIVE_DOUBLE, values);
    for (int n = 0; sound && n < count; n++)
        sound = h5_check_range(file, name, -1, values[n], range);
    if (!sound)
        memset(values, 0, count * sizeof *values);
    file->digest = hash_numbers(file->digest, values, count);
    close_item(item);
}

double h5_number(H5File *file, const char *name, Interval range, double fallback) {
    double value = fallback;
    if (fallback == REQUIRED || h5_has(file, name))
        h5_numbers(file, name, range, 1, &value);
    return value;
}

uint64_t h5_unsigned(H5File *file, const char *name) {
    uint64_t value = 0;
    double rough =
        h5_number(file, name, (Interval){0, 0x1p64, false, "a whole number from 0 to 2^64 - 1"}, REQUIRED);
    if (rough < 0x1p53)
        h5_check_range(file, name, -1, rough, (Interval){0, 0x1p53, true, "a whole number"});
    Item item = open_item(file, name, false, 1);
    read_item(file, name, item, H5T_NATIVE_UINT64, &value);
    file->digest = hash_word(file->digest, value);
    close_item(item);
    return value;
}

/* One line without padding, cut between UTF-8 characters if it is too long. */
static void copy_text(const char *source, size_t available, char *text, size_t size) {
    size_t length = source ? strnlen(source, available) : 0;
    if (source && length >= size)
        for (length = size - 1; length > 0 && (source[length] & 0xC0) == 0x80;)
            length--;
    for (size_t n = 0; n < length; n++)
        text[n] = (char)((unsigned char)source[n] < ' ' ? ' ' : source[n]);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    memset(text + length, 0, size - length);
}

void h5_each_text(H5File *file, const char *name, int64_t count, TextVisitor visit, void *context) {
    Item item = open_item(file, name, true, count);
    bool variable = h5_ok(file) && H5Tis_variable_str(item.type) > 0;
    size_t width = variable || !h5_ok(file) ? sizeof(char *) : H5Tget_size(item.type);
    if (width == 0 || width > LONGEST_FIXED_STRING) {
        h5_refuse(file, "%s has strings of %zu bytes; the limit is %d", name, width, LONGEST_FIXED_STRING);
        width = 1;
    }
    int64_t block = (int64_t)(TEXT_BLOCK_BYTES / width);
    hsize_t shape[H5S_MAX_RANK];
    if (h5_ok(file) && count > block &&
        (H5Sget_simple_extent_dims(item.space, shape, NULL) != 1 || item.attribute))
        h5_refuse(file, "%s has the wrong shape: it should be a dataset of one dimension", name);
    void *stored = allocate(count < block ? count : block, width);
    for (int64_t first = 0; h5_ok(file) && first < count; first += block) {
        int64_t rows = count - first < block ? count - first : block;
        bool read = rows == count ? read_item(file, name, item, item.type, stored)
                                  : h5_transfer(file, item.id, name, (hsize_t[]){first}, (hsize_t[]){rows},
                                                item.type, stored);
        for (int64_t n = 0; read && n < rows; n++) {
            char *source = variable ? ((char **)stored)[n] : (char *)stored + n * width, text[256];
            copy_text(source, variable ? sizeof text : width, text, sizeof text);
            file->digest = hash_text(file->digest, text);
            visit(context, first + n, text);
            if (variable)
                H5free_memory(source);
        }
    }
    free(stored);
    close_item(item);
}

typedef struct {
    char *texts;
    size_t size, stride;
} TextBuffers;

static void store_text(void *context, int64_t row, const char *text) {
    const TextBuffers *buffers = context;
    copy_text(text, buffers->size, buffers->texts + row * buffers->stride, buffers->size);
}

void h5_texts(H5File *file, const char *name, int count, char *texts, size_t size, size_t stride) {
    h5_each_text(file, name, count, store_text, &(TextBuffers){texts, size, stride});
}

static void join(const char *const *words, char *text, size_t size) {
    text[0] = '\0';
    for (int n = 0; words[n]; n++) {
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", n ? ", " : "", words[n]);
    }
}

static int find_word(const char *const *words, const char *word) {
    for (int n = 0; words[n]; n++)
        if (strcmp(words[n], word) == 0)
            return n;
    return -1;
}

int h5_choice(H5File *file, const char *name, const char *const *choices, int fallback) {
    if (fallback != REQUIRED && !h5_has(file, name))
        return fallback;
    char word[64] = "", list[256];
    h5_texts(file, name, 1, word, sizeof word, 0);
    int choice = find_word(choices, word);
    if (choice >= 0)
        return choice;
    join(choices, list, sizeof list);
    h5_refuse(file, "%s: found '%s', expected one of %s", name, word, list);
    return 0;
}

typedef struct {
    H5File *file;
    const char *group;
    const char *const *known;
} Inspection;

static herr_t inspect(const Inspection *inspection, bool attribute, const char *name) {
    char member[64] = "@", list[512];
    copy_text(name, sizeof member, member + attribute, sizeof member - 1);
    if (find_word(inspection->known, member) >= 0)
        return 0;
    join(inspection->known, list, sizeof list);
    h5_refuse(inspection->file, "%s%s%s is unknown; this group may hold %s", inspection->group,
              attribute ? "" : "/", member, list);
    return 1;
}

static herr_t inspect_link(hid_t group, const char *name, const H5L_info_t *info, void *inspection) {
    (void)group, (void)info;
    return inspect(inspection, false, name);
}

static herr_t inspect_attribute(hid_t group, const char *name, const H5A_info_t *info, void *inspection) {
    (void)group, (void)info;
    return inspect(inspection, true, name);
}

static void inspect_group(H5File *file, const char *group, const char *const *known) {
    if (!h5_is_stored(file, group))
        return;
    Inspection inspection = {file, group, known};
    hid_t id = H5Oopen(file->id, group, H5P_DEFAULT);
    if (h5_check(file, id, group) && H5Iget_type(id) != H5I_GROUP)
        h5_refuse(file, "%s should be a group, not a dataset", group);
    if (h5_ok(file))
        h5_check(file, H5Literate(id, H5_INDEX_NAME, H5_ITER_INC, NULL, inspect_link, &inspection), group);
    /* Where no attribute has a meaning, none can be a misspelling. */
    if (h5_ok(file) && known[0][0] == '@')
        h5_check(file, H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_INC, NULL, inspect_attribute, &inspection),
                 group);
    h5_release(id);
}

void h5_allow_only(H5File *file, const char *group, const char *const *known) {
    char place[H5_NAME_SIZE];
    if (h5_place(file, group, place))
        inspect_group(file, place, known);
    if (file->overlay[0] && h5_is_container(group)) {
        snprintf(place, sizeof place, "%s%s", file->root, group);
        inspect_group(file, place, known);
    }
}

typedef struct {
    H5File *file;
    const char *group;
    TextBuffers names;
    int count, most;
} Members;

static herr_t list_member(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    (void)group, (void)info;
    Members *members = context;
    if (members->count == members->most)
        return !h5_refuse(members->file, "%s has more than the limit of %d members", members->group,
                          members->most);
    char *kept = members->names.texts + members->count++ * members->names.stride;
    copy_text(name, members->names.size + 1, kept, members->names.size);
    if (strcmp(kept, name) == 0 && !strchr(name, '@'))
        return 0;
    return !h5_refuse(members->file, "%s/%s: a name can have up to %zu bytes, and no @ or control character",
                      members->group, kept, members->names.size - 1);
}

int h5_list_members(H5File *file, const char *known_as, int most, char *names, size_t size, size_t stride) {
    char group[H5_NAME_SIZE];
    if (!h5_place(file, known_as, group) || !h5_is_stored(file, group))
        return 0;
    Members members = {file, group, {names, size, stride}, 0, most};
    hid_t id = H5Oopen(file->id, group, H5P_DEFAULT);
    if (h5_check(file, id, group) && H5Iget_type(id) != H5I_GROUP)
        h5_refuse(file, "%s should be a group, not a dataset", group);
    if (h5_ok(file))
        h5_check(file, H5Literate(id, H5_INDEX_NAME, H5_ITER_INC, NULL, list_member, &members), group);
    h5_release(id);
    return h5_ok(file) ? members.count : 0;
}

static void refuse_shape(H5File *file, const char *name, int rank, const hsize_t *shape,
                         const int64_t wanted[2]) {
    char found[128] = "", sizes[2][24] = {"n", "m"};
    for (int n = 0; n < rank; n++) {
        size_t used = strlen(found);
        snprintf(found + used, sizeof found - used, "%s%llu", n ? ", " : "", (unsigned long long)shape[n]);
    }
    for (int n = 0; n < 2; n++)
        if (wanted[n] != ANY_SIZE)
            snprintf(sizes[n], sizeof sizes[n], "%" PRId64, wanted[n]);
    if (wanted[0] == 1 || wanted[1] == 1)
        h5_refuse(file, "%s has the shape (%s), expected (%s)", name, found, sizes[wanted[0] == 1]);
    else
        h5_refuse(file, "%s has the shape (%s), expected (%s, %s)", name, found, sizes[0], sizes[1]);
}

H5Table h5_table_open(H5File *file, const char *name, int64_t rows, int64_t columns) {
    Item item = open_item(file, name, false, ANY_SIZE);
    hsize_t shape[H5S_MAX_RANK] = {1, 1};
    int rank = h5_ok(file) ? H5Sget_simple_extent_dims(item.space, shape, NULL) : 0;
    H5Table table = {.id = item.id, .rows = (int64_t)shape[0], .columns = (int64_t)shape[1]};
    snprintf(table.name, sizeof table.name, "%s", name);
    if (rank == 0 || (rank == 1 && columns != 1 && table.rows > 0)) {
        table.lone_row = true;
        table.columns = table.rows;
        table.rows = 1;
    }
    if (h5_check(file, rank, name) &&
        (rank > 2 || table.rows < 0 || table.columns < 0 || (rows != ANY_SIZE && table.rows != rows) ||
         (columns != ANY_SIZE && table.columns != columns && table.rows > 0)))
        refuse_shape(file, name, rank, shape, (int64_t[]){rows, columns});
    if (!h5_ok(file))
        table.rows = table.columns = 0;
    file->digest = hash_word(hash_word(file->digest, table.rows), table.columns);
    h5_release(item.space);
    h5_release(item.type);
    return table;
}

int64_t h5_count_rows(H5File *file, const char *name, int columns) {
    H5Table table = h5_table_open(file, name, ANY_SIZE, columns);
    h5_release(table.id);
    return table.rows;
}

bool h5_table_read_as(H5File *file, const H5Table *table, int64_t first, int64_t rows, hid_t type,
                      void *values) {
    if (rows == 0)
        return h5_ok(file);
    if (table->lone_row)
        return read_item(file, table->name, (Item){.id = table->id}, type, values);
    return h5_transfer(file, table->id, table->name, (hsize_t[]){first, 0}, (hsize_t[]){rows, table->columns},
                       type, values);
}

bool h5_table_read(H5File *file, const H5Table *table, int64_t first, int64_t rows, Interval range,
                   double *values) {
    if (!h5_table_read_as(file, table, first, rows, H5T_NATIVE_DOUBLE, values))
        return false;
    for (int64_t n = 0; n < rows * table->columns; n++) {
        values[n] += 0.0; /* -0 becomes 0, as numbers are later compared by their bytes */
        if (!in_range(values[n], range))
            return h5_check_range(file, table->name, table->lone_row ? -1 : first + n / table->columns,
                                  values[n], range);
    }
    file->digest = hash_numbers(file->digest, values, rows * table->columns);
    return true;
}

void h5_read_table(H5File *file, const char *name, int rows, int columns, Interval range, double *values) {
    H5Table table = h5_table_open(file, name, rows, columns);
    h5_table_read(file, &table, 0, table.rows, range, values);
    h5_release(table.id);
}
