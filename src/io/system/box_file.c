#include "io/system/box_file.h"

#define EDGES "/particles/all/box/edges"
#define ORIGIN "/particles/all/box/origin"

static const double MOST_TILT = 1e6; /* in edges */

static void read_vectors(H5File *file, Box *box) {
    double rows[3][3] = {{0}};
    h5_read_table(file, EDGES, 3, 3, ANY_NUMBER, &rows[0][0]);
    *box = (Box){.edges = {rows[0][0], rows[1][1], rows[2][2]}, .tilt = {rows[1][0], rows[2][0], rows[2][1]}};
    if (rows[0][1] != 0 || rows[0][2] != 0 || rows[1][2] != 0 ||
        !(rows[0][0] > 0 && rows[1][1] > 0 && rows[2][2] > 0))
        h5_refuse(file, EDGES ": the rows must be the box vectors (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz), "
                              "with lx, ly and lz positive; rotate the system to that form");
    if (fmax(fabs(rows[1][0]), fabs(rows[2][0])) > MOST_TILT * rows[0][0] ||
        fabs(rows[2][1]) > MOST_TILT * rows[1][1])
        h5_refuse(file, EDGES ": a tilt is over a million times the edge that it runs along");
}

void box_read(H5File *file, Box *box) {
    bool is_flat = box->is_flat;
    H5Table table = h5_table_open(file, EDGES, ANY_SIZE, ANY_SIZE);
    h5_release(table.id);
    if (table.rows == 3 && table.columns == 3)
        read_vectors(file, box);
    else
        h5_read_table(file, EDGES, 1, 3, POSITIVE, box->edges);
    if (h5_has(file, ORIGIN))
        h5_read_table(file, ORIGIN, 1, 3, ANY_NUMBER, box->origin);
    if (!is_flat)
        return;
    if (box->tilt[TILT_XZ] != 0 || box->tilt[TILT_YZ] != 0)
        h5_refuse(file, EDGES ": in two dimensions the tilts xz and yz must be 0");
    box_flatten(box);
}

void box_write(H5File *file, const Box *box) {
    double rows[3][3];
    box_vectors(box, rows);
    if (box_is_tilted(box))
        h5_write_table(file, EDGES, 3, 3, &rows[0][0]);
    else
        h5_write_table(file, EDGES, 3, 0, box->edges);
    h5_write_table(file, ORIGIN, 3, 0, box->origin);
}
