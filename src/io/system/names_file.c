#include "io/system/names_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "io/system/read_parts.h"

static const char *const column_names[NAME_COLUMNS] = {"atom", "residue", "segment", "element"};

static void check_temporary(H5File *file, bool sound) {
    if (!sound)
        error_set(&file->error, STATUS_MACHINE,
                  "cannot keep the atoms' names in a temporary file (TMPDIR can name another folder): %s",
                  strerror(errno));
}

static FILE *open_temporary(H5File *file, const Names *names) {
    FILE *temporary = scratch_open((double)names->atoms * (LONGEST_NAME + 1));
    check_temporary(file, temporary != NULL);
    return temporary;
}

typedef struct {
    H5File *file;
    const char *name;
    FILE *texts;
    int width;
} Column;

static void keep_text(void *context, int64_t row, const char *text) {
    Column *column = context;
    int length = (int)strlen(text);
    if (length > LONGEST_NAME)
        h5_refuse(column->file, "%s, row %lld: '%s' is longer than the limit of %d bytes", column->name,
                  (long long)row, text, LONGEST_NAME);
    if (length > column->width)
        column->width = length;
    check_temporary(column->file, fwrite(text, length + 1, 1, column->texts) == 1);
}

static void read_residue_numbers(H5File *file, int64_t copies, Names *names) {
    H5Table table = h5_table_open(file, "/names/residue_number", names->atoms, 1);
    FILE *kept = names->residue_numbers = open_temporary(file, names);
    double *block = allocate(BLOCK_NUMBERS, sizeof *block), lowest = INT32_MAX, highest = INT32_MIN;
    for (int64_t first = 0; kept && h5_ok(file) && first < table.rows; first += BLOCK_NUMBERS) {
        int64_t rows = table.rows - first < BLOCK_NUMBERS ? table.rows - first : BLOCK_NUMBERS;
        h5_table_read(file, &table, first, rows, WHOLE(INT32_MIN, INT32_MAX), block);
        for (int64_t n = 0; h5_ok(file) && n < rows; n++) {
            lowest = fmin(lowest, block[n]);
            highest = fmax(highest, block[n]);
            check_temporary(file, fwrite(&(int32_t){(int32_t)block[n]}, sizeof(int32_t), 1, kept) == 1);
        }
    }
    check_temporary(file, kept && fflush(kept) == 0);
    names->residue_span = (int64_t)(highest - lowest) + 1;
    if (highest + (double)(copies - 1) * (double)names->residue_span > INT32_MAX)
        h5_refuse(file, "%s runs from %.0f to %.0f, so the numbers of %lld copies would pass the limit of %d",
                  table.name, lowest, highest, (long long)copies, INT32_MAX);
    free(block);
    h5_release(table.id);
}

void names_read(H5File *file, int64_t atoms, int64_t copies, Names *names) {
    *names = (Names){.atoms = atoms};
    for (int n = 0; n < NAME_COLUMNS; n++) {
        char name[H5_NAME_SIZE];
        snprintf(name, sizeof name, "/names/%s", column_names[n]);
        if (!h5_has(file, name))
            continue;
        Column column = {file, name, open_temporary(file, names), 1};
        h5_each_text(file, name, atoms, keep_text, &column);
        check_temporary(file, column.texts && fflush(column.texts) == 0);
        names->texts[n] = column.texts;
        names->width[n] = column.width;
    }
    if (h5_has(file, "/names/residue_number"))
        read_residue_numbers(file, copies, names);
}

static void write_texts(H5File *file, const char *name, const Names *names, int column, int64_t atoms,
                        const Selection *selection) {
    FILE *kept = names->texts[column];
    hid_t type = H5Tcopy(H5T_C_S1);
    h5_check(file, H5Tset_size(type, names->width[column]), name);
    h5_check(file, H5Tset_strpad(type, H5T_STR_NULLPAD), name);
    h5_check(file, H5Tset_cset(type, H5T_CSET_UTF8), name);
    H5Stream stream = h5_stream_open(file, name, type, selection_size(selection, atoms), 0);
    for (int64_t id = 0; h5_ok(file) && id < atoms; id++) {
        if (id % names->atoms == 0)
            check_temporary(file, fseek(kept, 0, SEEK_SET) == 0);
        char text[LONGEST_NAME + 1] = "";
        int letter = 0;
        for (int length = 0; length <= LONGEST_NAME && (letter = getc(kept)) > 0; length++)
            text[length] = (char)letter;
        check_temporary(file, letter == 0);
        if (selection_place(selection, (int32_t)id) >= 0)
            h5_stream_put(&stream, text);
    }
    h5_stream_close(&stream);
    h5_release(type);
}

static void write_residue_numbers(H5File *file, const char *name, const Names *names, int64_t atoms,
                                  const Selection *selection) {
    H5Stream stream = h5_stream_open(file, name, H5T_NATIVE_INT32, selection_size(selection, atoms), 0);
    for (int64_t id = 0; h5_ok(file) && id < atoms; id++) {
        if (id % names->atoms == 0)
            check_temporary(file, fseek(names->residue_numbers, 0, SEEK_SET) == 0);
        int32_t number = 0;
        check_temporary(file, fread(&number, sizeof number, 1, names->residue_numbers) == 1);
        number = (int32_t)(number + id / names->atoms * names->residue_span);
        if (selection_place(selection, (int32_t)id) >= 0)
            h5_stream_put(&stream, &number);
    }
    h5_stream_close(&stream);
}

void names_write(H5File *file, const char *group, const Names *names, int64_t atoms,
                 const Selection *selection) {
    char name[H5_NAME_SIZE];
    for (int n = 0; n < NAME_COLUMNS; n++) {
        snprintf(name, sizeof name, "%s/%s", group, column_names[n]);
        if (names->texts[n])
            write_texts(file, name, names, n, atoms, selection);
    }
    snprintf(name, sizeof name, "%s/residue_number", group);
    if (names->residue_numbers)
        write_residue_numbers(file, name, names, atoms, selection);
}
