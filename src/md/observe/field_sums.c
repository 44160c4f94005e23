#include "md/observe/field_sums.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/memory_limit.h"

size_t field_sums_size(const FieldSums *sums) {
    return (size_t)sums->points[0] * sums->points[1] * sums->points[2] * sums->layers;
}

int64_t *field_sums_plane(const FieldSums *sums, int layer, int z) {
    return sums->counts + ((size_t)layer * sums->points[2] + z) * sums->points[1] * sums->points[0];
}

/* The ranks' bricks together take as much again. */
bool field_sums_create(FieldSums *sums, const Model *model, const int points[3], Error *error) {
    *sums = (FieldSums){
        .points = {points[0], points[1], points[2]}, .layers = field_layers(model), .after_step = -1};
    double count = (double)sums->layers * points[0] * points[1] * points[2];
    if (!check_memory(count, "sums for --fields-average", 2 * count * sizeof *sums->counts, 1, error))
        return false;
    sums->counts = allocate(field_sums_size(sums), sizeof *sums->counts);
    return true;
}

void field_sums_destroy(FieldSums *sums) {
    free(sums->counts);
    *sums = (FieldSums){0};
}

void field_sums_clear(FieldSums *sums, int64_t after_step) {
    memset(sums->counts, 0, field_sums_size(sums) * sizeof *sums->counts);
    sums->tally = (Tally){0};
    sums->after_step = after_step;
}
