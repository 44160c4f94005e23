/* Starting HDF5, and turning its failures into one plain sentence. */
#include "io/hdf5/h5.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A thread-safe HDF5 keeps this setting for each thread. */
void h5_enter_thread(void) {
    if (H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        fail_machine("the HDF5 library does not start");
}

/* This runs before MPI starts, or else a parallel HDF5 would close abandoned files when MPI ends. */
__attribute__((constructor)) static void start_hdf5(void) {
    /* HDF5's locks keep readers out of a running job's files and protect nothing; base/file_lock.h does that.
     */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    H5dont_atexit();
    if (H5open() < 0 || h5_register_lzf() < 0)
        fail_machine("the HDF5 library does not start");
    h5_enter_thread();
}

bool h5_ok(const H5File *file) {
    return file->error.status == STATUS_OK;
}

bool h5_report(const H5File *file, Error *error) {
    return h5_ok(file) || error_set(error, file->error.status, "%s", file->error.message);
}

bool h5_refuse(H5File *file, const char *format, ...) {
    char problem[sizeof file->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return error_set(&file->error, STATUS_INPUT, "%s: %s", file->path, problem);
}

void h5_cannot_write(H5File *file, int cause) {
    error_set(&file->error, STATUS_MACHINE, "cannot write %s: %s", file->path, strerror(cause));
}

typedef struct {
    const char *words;
    int system_error;
} Diagnosis;

/* HDF5 tells the cause only in the text of its error stack. */
static herr_t diagnose(unsigned depth, const H5E_error2_t *entry, void *context) {
    (void)depth;
    static const char *const causes[][2] = {
        {"truncated file", "it is truncated"},
        {"file signature", "it is not an HDF5 file"},
        {"checksum", "it is damaged (a checksum is wrong)"},
        {"not registered", "it is compressed in a way that this HDF5 library lacks; use gzip"},
        {"memory allocation failed", "it needs more memory than there is"},
        {"external raw data", "the file that holds its data cannot be read"},
        {"conversion path", "it holds the wrong type of data"},
    };
    Diagnosis *diagnosis = context;
    const char *text = entry->desc ? entry->desc : "", *number = strstr(text, "errno = ");
    if (number)
        diagnosis->system_error = (int)strtol(number + strlen("errno = "), NULL, 10);
    for (size_t n = 0; n < sizeof causes / sizeof *causes; n++)
        if (strstr(text, causes[n][0]))
            diagnosis->words = causes[n][1];
    return 0;
}

bool h5_check(H5File *file, int64_t result, const char *name) {
    if (result >= 0 || !h5_ok(file))
        return h5_ok(file);
    Diagnosis diagnosis = {"it is damaged", 0};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, diagnose, &diagnosis);
    if (file->writing)
        h5_cannot_write(file, diagnosis.system_error ? diagnosis.system_error : EIO);
    else
        h5_refuse(file, "cannot read %s: %s", name,
                  diagnosis.system_error ? strerror(diagnosis.system_error) : diagnosis.words);
    return false;
}

void h5_close(H5File *file) {
    if (file->id > 0 && !file->writing)
        H5Fclose(file->id);
    /* H5Fclose() alone reports success on a full disk. */
    else if (file->id > 0 && h5_ok(file) && h5_check(file, H5Fflush(file->id, H5F_SCOPE_LOCAL), "the file"))
        h5_check(file, H5Fclose(file->id), "the file");
    file->id = -1;
}

void h5_release(hid_t id) {
    if (id > 0)
        H5Idec_ref(id);
}

const char *h5_split_name(const char *name, char object[H5_NAME_SIZE]) {
    const char *at = strchr(name, '@');
    snprintf(object, H5_NAME_SIZE, "%.*s", (int)strcspn(name, "@"), name);
    return at ? at + 1 : NULL;
}

bool h5_transfer(H5File *file, hid_t dataset, const char *name, const hsize_t *start, const hsize_t *count,
                 hid_t type, void *values) {
    if (!h5_ok(file))
        return false;
    hid_t stored = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_ndims(stored);
    hid_t memory = H5Screate_simple(rank, count, NULL);
    hid_t options = H5Pcreate(H5P_DATASET_XFER);
    /* When a full node of the chunk index splits, its old entries stay where a kill cannot lose them. */
    if (h5_check(file, H5Pset_btree_ratios(options, 0.1, 0.5, 1), name) &&
        h5_check(file, H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL), name))
        h5_check(file,
                 file->writing ? H5Dwrite(dataset, type, memory, stored, options, values)
                               : H5Dread(dataset, type, memory, stored, options, values),
                 name);
    h5_release(options);
    h5_release(memory);
    h5_release(stored);
    return h5_ok(file);
}
