/* A thin layer over HDF5 for the other files here.
 *
 * Items go by their full names, "/group/dataset" or "/group@attribute". A file remembers its first failure,
 * in words for the user, and every later call on it does nothing: so a sequence of calls needs one check, at
 * its end. */
#ifndef SLABMD_IO_HDF5_H5_H
#define SLABMD_IO_HDF5_H5_H

#include <hdf5.h>
#include <math.h>

#include "base/error.h"

enum { H5_NAME_SIZE = 160 };

typedef struct H5Backlog H5Backlog;

typedef struct {
    hid_t id;
    const char *path; /* as the user knows it */
    bool writing;
    bool finished; /* nobody is still writing it, so data that is absent is a fault */
    Error error;
    uint64_t
        digest; /* a hash of the attributes and shapes that have been read, and of h5_table_read()'s rows */
    bool uses_others;   /* something that has been read lies in another file */
    char overlay[32];   /* the group of the stage as which the file is read; empty for none */
    const char *root;   /* then the group that has all which the stage does not replace; "" for the top */
    H5Backlog *backlog; /* see h5_write_behind() */
} H5File;

/* Only one thread at a time may use HDF5. Any but the main one calls this first, so that the library prints
 * nothing. */
void h5_enter_thread(void);

bool h5_ok(const H5File *file);
bool h5_report(const H5File *file, Error *error); /* passes the failure on, if there is one */

/* Blames the file's contents, with STATUS_INPUT. Always returns false. */
bool h5_refuse(H5File *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes the result of an HDF5 call on the named item, and records a failure if it is negative. */
bool h5_check(H5File *file, int64_t result, const char *name);

/* Records a failure to write, from an errno value. */
void h5_cannot_write(H5File *file, int cause);

/* A file whose writing has failed is abandoned, because closing it would write more. */
void h5_close(H5File *file);

/* Closes whatever identifier this is, if it is one. */
void h5_release(hid_t id);

/* Splits "/group@attribute": returns the attribute's name, or null if there is none. */
const char *h5_split_name(const char *name, char object[H5_NAME_SIZE]);

/* ---- Reading (h5_read.c). Numbers of any width and byte order, and strings of any kind, are taken. */

void h5_open(H5File *file, const char *path);
bool h5_has(H5File *file, const char *name);

/* Under an overlay (h5_find.c), an item may be stored under another name, which a direct call of HDF5
 * needs. The first of these is false if the stage has taken the item away. The others take names as they are.
 */
bool h5_place(H5File *file, const char *name, char place[H5_NAME_SIZE]);
bool h5_is_stored(H5File *file, const char *place);
bool h5_is_container(const char *group); /* whose members may lie in both places */

/* The values that an item may hold; never NaN. */
typedef struct {
    double low, high;
    bool whole;
    const char *words; /* such as "a positive number"; null to give the bounds */
} Interval;

/* Within these a number is still of use as a float. */
#define ANY_NUMBER ((Interval){-1e30, 1e30, false, "a finite number, below 1e30 in size"})
#define POSITIVE ((Interval){1e-30, 1e30, false, "a finite number above 0"})
#define NOT_NEGATIVE ((Interval){0, 1e30, false, "a finite number, 0 or more"})
#define WHOLE(low, high) ((Interval){(double)(low), (double)(high), true, NULL})

/* `row` is negative for an item that has no rows. */
bool h5_check_range(H5File *file, const char *name, int64_t row, double value, Interval range);

/* A list of names that ends with null, as the calls below take one. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Attributes. A missing one gives the fallback, or a failure if that is REQUIRED. */
enum { REQUIRED = INT32_MIN };
double h5_number(H5File *file, const char *name, Interval range, double fallback);
int h5_choice(H5File *file, const char *name, const char *const *choices, int fallback);

/* Attributes that must exist. */
void h5_numbers(H5File *file, const char *name, Interval range, int count, double *values);
uint64_t h5_unsigned(H5File *file, const char *name);

/* `count` strings of an attribute or dataset go to buffers of `size` bytes, `stride` bytes apart. */
void h5_texts(H5File *file, const char *name, int count, char *texts, size_t size, size_t stride);

/* Hands over the `count` strings of an attribute or dataset one by one, each cut to 255 bytes. */
typedef void (*TextVisitor)(void *context, int64_t row, const char *text);
void h5_each_text(H5File *file, const char *name, int64_t count, TextVisitor visit, void *context);

/* Refuses any member of the group that the null-ended list lacks. Attributes are listed as "@name". */
void h5_allow_only(H5File *file, const char *group, const char *const *known);

/* Puts the names of a group's members, in order, into buffers as h5_texts() does, and returns their number.
 * An absent group has none. More than `most` are refused, and so is a name that is too long or no name of
 * ours. */
int h5_list_members(H5File *file, const char *known_as, int most, char *names, size_t size, size_t stride);

/* A dataset of numbers, seen as rows and columns. A vector may stand for one row or one column. */
typedef struct {
    hid_t id;
    char name[H5_NAME_SIZE];
    int64_t rows, columns;
    bool lone_row; /* stored without a dimension for its rows */
} H5Table;

enum { ANY_SIZE = -1 };

/* After a failure the table has no rows. */
H5Table h5_table_open(H5File *file, const char *name, int64_t rows, int64_t columns);
int64_t h5_count_rows(H5File *file, const char *name, int columns);
bool h5_table_read(H5File *file, const H5Table *table, int64_t first, int64_t rows, Interval range,
                   double *values);
bool h5_table_read_as(H5File *file, const H5Table *table, int64_t first, int64_t rows, hid_t type,
                      void *values);

/* Opens, reads whole and closes. */
void h5_read_table(H5File *file, const char *name, int rows, int columns, Interval range, double *values);

/* Moves a block of a dataset from or to memory, as the file is open for reading or writing. */
bool h5_transfer(H5File *file, hid_t dataset, const char *name, const hsize_t *start, const hsize_t *count,
                 hid_t type, void *values);

/* Refuses a dataset whose values are not all there to be read (h5_storage.c). */
void h5_check_storage(H5File *file, hid_t dataset, const char *name);

/* A compressed chunk that HDF5's cache cannot hold would be unpacked anew for each block of rows. This trades
 * such a dataset for one with a larger cache. */
hid_t h5_reopen_with_cache(H5File *file, hid_t dataset, const char *name);

/* Teaches HDF5 to read LZF, a compression that h5py offers (h5_lzf.c). */
herr_t h5_register_lzf(void);

/* ---- Writing (h5_write.c). Missing groups are made on the way. */

/* Starts the draft of `path` (base/draft.h). `creation` and `access` are HDF5's property lists, and are
 * released. */
void h5_create_draft(H5File *file, const char *path, hid_t creation, hid_t access);

/* Puts the draft in place, or removes it if anything has failed. */
void h5_publish_draft(H5File *file);

/* Attributes; a count of 0 makes a scalar. */
void h5_set(H5File *file, const char *name, hid_t type, int count, const void *values);
void h5_set_number(H5File *file, const char *name, double value);
void h5_set_integer(H5File *file, const char *name, int64_t value);
void h5_set_texts(H5File *file, const char *name, int count, const char *const *texts);
void h5_set_text(H5File *file, const char *name, const char *text);

/* `layout` is a dataset creation property list, and is released. The caller releases the dataset. */
hid_t h5_create_dataset(H5File *file, const char *name, hid_t type, int rank, const hsize_t *shape,
                        const hsize_t *limit, hid_t layout);

/* A dataset of strings that lie `stride` bytes apart. */
void h5_write_texts(H5File *file, const char *name, int count, const char *texts, size_t stride);

/* ---- Streams (h5_stream.c) */

/* A dataset with checksums that is filled row by row, through a buffer of one chunk. All zero is a stream
 * that is not in use, and ignores what it is given. */
typedef struct {
    H5File *file;
    hid_t id, type;
    hsize_t columns, written, buffered, capacity;
    size_t row_bytes;
    char *buffer;
} H5Stream;

/* With 0 columns the dataset is a vector. */
H5Stream h5_stream_open(H5File *file, const char *name, hid_t type, int64_t rows, int columns);
void h5_stream_put(H5Stream *stream, const void *row);
void h5_stream_close(H5Stream *stream);

void h5_write_table(H5File *file, const char *name, int rows, int columns, const double *values);

/* From the first call on, the full chunks of a draft's streams wait in memory, and each further call hands
 * them to a thread that writes them. Until h5_catch_up(), HDF5 and the file are that thread's: the caller may
 * only put rows. */
void h5_write_behind(H5File *file);
void h5_catch_up(H5File *file);

/* Copies a group of another file, with all that it holds or links to (h5_copy.c). */
void h5_copy_tree(H5File *file, const char *name, const H5File *from, const char *source_name);

#endif
