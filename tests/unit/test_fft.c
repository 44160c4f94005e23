/* Each transform of fft.h against sums in double precision: FFTW's, the GPU's passes run on the host, and the
 * GPU itself where there is one. */
#include "physics_checks.h"

#include <complex.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cpu/cpu.h"
#include "device/gpu.h"
#include "forces/pme/pme_kernels.h"

FftOperations gpu_fft_on_host(void);

#define TOLERANCE 1e-6 /* of the relative r.m.s. error */

typedef struct {
    int points[3], half;
    size_t point_count, wave_count;
    int32_t *counts;
    float *influence;
} Sample;

typedef struct {
    Complex *waves; /* the counts' */
    float *values;  /* the counts, convolved */
} Result;

static Sample random_sample(const int points[3]) {
    Sample sample = {.points = {points[0], points[1], points[2]}, .half = points[0] / 2 + 1};
    sample.point_count = (size_t)points[0] * points[1] * points[2];
    sample.wave_count = (size_t)sample.half * points[1] * points[2];
    sample.counts = allocate(sample.point_count, sizeof(int32_t));
    sample.influence = allocate(sample.wave_count, sizeof(float));
    for (size_t n = 0; n < sample.point_count; n++)
        sample.counts[n] = (int32_t)any_between(-1e9, 1e9);
    for (size_t n = 0; n < sample.wave_count; n++)
        sample.influence[n] = (float)any_between(0.5, 1.5);
    return sample;
}

/* The definition's sum along one axis, taken by residues of the length's least factor to save time. `spare`
 * has room for the length, and roots[n * root_step] is the nth root of unity. */
static void exact_line(const double complex *from, size_t stride, size_t length, const double complex *roots,
                       size_t root_step, double complex *to, double complex *spare) {
    if (length == 1) {
        *to = *from;
        return;
    }
    size_t factor = 2;
    while (length % factor)
        factor++;
    size_t part = length / factor;
    for (size_t r = 0; r < factor; r++)
        exact_line(from + r * stride, factor * stride, part, roots, factor * root_step, spare + r * part, to);
    for (size_t k = 0; k < length; k++) {
        const double complex *terms = spare + k % part;
        double complex sum = 0;
        for (size_t r = 0, turn = 0; r < factor; r++, turn = turn + k < length ? turn + k : turn + k - length)
            sum += terms[r * part] * roots[turn * root_step];
        to[k] = sum;
    }
}

static void exact_transform(const Sample *sample, double complex *grid, int sign) {
    size_t stride = 1;
    for (int axis = 0; axis < 3; stride *= sample->points[axis++]) {
        size_t length = sample->points[axis];
        double complex *roots = allocate(3 * length, sizeof *roots), *line = roots + length;
        for (size_t n = 0; n < length; n++)
            roots[n] = cexp(sign * 2 * PI * I * (double)n / (double)length);
        for (size_t n = 0; n < sample->point_count / length; n++) {
            double complex *start = grid + n / stride * stride * length + n % stride;
            exact_line(start, stride, length, roots, 1, line, line + length);
            for (size_t k = 0; k < length; k++)
                start[k * stride] = line[k];
        }
        free(roots);
    }
}

static void assert_small(const Sample *sample, const char *what, double squared_error, double squared_norm) {
    if (!(squared_error <= TOLERANCE * TOLERANCE * squared_norm))
        fail_msg("the %s of %d x %d x %d are off by %.2g", what, sample->points[0], sample->points[1],
                 sample->points[2], sqrt(squared_error / squared_norm));
}

static void assert_right(const Sample *sample, const Result *result) {
    double complex *grid = allocate(sample->point_count, sizeof *grid);
    for (size_t n = 0; n < sample->point_count; n++)
        grid[n] = sample->counts[n];
    exact_transform(sample, grid, -1);
    double error = 0, norm = 0;
    for (size_t n = 0; n < sample->point_count; n++) {
        int x = (int)(n % sample->points[0]);
        if (x >= sample->half) {
            grid[n] = 0;
            continue;
        }
        size_t kept = n / sample->points[0] * sample->half + x;
        error += pow(cabs(result->waves[kept].real + I * result->waves[kept].imaginary - grid[n]), 2);
        norm += pow(cabs(grid[n]), 2);
        bool has_twin = x > 0 && 2 * x < sample->points[0];
        grid[n] *= sample->influence[kept] * (has_twin ? 2 : 1);
    }
    assert_small(sample, "waves", error, norm);
    exact_transform(sample, grid, 1);
    error = norm = 0;
    for (size_t n = 0; n < sample->point_count; n++) {
        error += pow(result->values[n] - creal(grid[n]), 2);
        norm += pow(creal(grid[n]), 2);
    }
    assert_small(sample, "values", error, norm);
    free(grid);
}

/* A copy in the back end's memory, or if `from` is null, NaN. */
static void *upload(const Backend *backend, const void *from, size_t bytes) {
    void *memory = backend->allocate(bytes + 1);
    if (from)
        backend->copy(memory, from, bytes);
    else
        backend->fill(memory, 0xFF, bytes);
    backend->wait();
    return memory;
}

static void *download(const Backend *backend, const void *from, size_t bytes) {
    void *copy = allocate(bytes, 1);
    backend->copy(copy, from, bytes);
    backend->wait();
    return copy;
}

static int share_start(int count, int rank, int ranks) {
    return count * rank / ranks;
}

/* The second stage on each rank's slices in turn. Convolves if there is an influence. */
static void transform_slices(const Backend *backend, void *fft, const Sample *sample, int ranks,
                             Complex *waves, void (*plain)(void *, int, Complex *)) {
    int rows = sample->points[2], stride = sample->points[1] * sample->half;
    for (int rank = 0; rank < ranks; rank++) {
        int first = share_start(sample->points[1], rank, ranks);
        int slices = share_start(sample->points[1], rank + 1, ranks) - first, length = slices * sample->half;
        Complex *own = upload(backend, NULL, (size_t)rows * length * sizeof *own);
        float *influence = upload(backend, NULL, (size_t)rows * length * sizeof *influence);
        for (int z = 0; z < rows && !plain; z++)
            backend->copy(influence + z * length, sample->influence + z * stride + first * sample->half,
                          length * sizeof *influence);
        for (int z = 0; z < rows && length; z++)
            backend->copy(own + z * length, waves + z * stride + first * sample->half, length * sizeof *own);
        if (plain)
            plain(fft, slices, own);
        else
            backend->pme->fft->slices_convolve(fft, slices, own, influence);
        for (int z = 0; z < rows && length; z++)
            backend->copy(waves + z * stride + first * sample->half, own + z * length, length * sizeof *own);
        backend->release(own);
        backend->release(influence);
    }
}

/* As that many ranks would do it. With `fused` false, the convolution is three steps. */
static Result transform(const Backend *backend, const Sample *sample, int ranks, bool fused) {
    const FftOperations *operations = backend->pme->fft;
    void *fft = operations->create(sample->points);
    size_t point_bytes = sample->point_count * sizeof(float),
           wave_bytes = sample->wave_count * sizeof(Complex);
    int plane_points = sample->points[0] * sample->points[1], plane_waves = sample->half * sample->points[1];
    int32_t *counts = upload(backend, sample->counts, point_bytes);
    uint64_t *overflow = upload(backend, &(uint64_t){0}, sizeof *overflow);
    Complex *waves = upload(backend, NULL, wave_bytes);
    float *values = upload(backend, NULL, point_bytes);

    for (int rank = 0; rank < ranks; rank++) {
        int first = share_start(sample->points[2], rank, ranks);
        operations->planes_forward(fft, share_start(sample->points[2], rank + 1, ranks) - first,
                                   counts + first * plane_points, waves + first * plane_waves, overflow);
    }
    Complex *copy = upload(backend, waves, wave_bytes);
    transform_slices(backend, fft, sample, ranks, copy, operations->slices_forward);
    Result result = {.waves = download(backend, copy, wave_bytes)};
    if (!fused) {
        Complex *product = allocate(wave_bytes, 1);
        for (size_t n = 0; n < sample->wave_count; n++)
            product[n] = (Complex){sample->influence[n] * result.waves[n].real,
                                   sample->influence[n] * result.waves[n].imaginary};
        backend->release(waves);
        waves = upload(backend, product, wave_bytes);
        free(product);
    }
    transform_slices(backend, fft, sample, ranks, waves, fused ? NULL : operations->slices_backward);
    for (int rank = 0; rank < ranks; rank++) {
        int first = share_start(sample->points[2], rank, ranks);
        operations->planes_backward(fft, share_start(sample->points[2], rank + 1, ranks) - first,
                                    waves + first * plane_waves, values + first * plane_points);
    }
    result.values = download(backend, values, point_bytes);

    int32_t *left = download(backend, counts, point_bytes);
    uint64_t *flag = download(backend, overflow, sizeof *flag);
    for (size_t n = 0; n < sample->point_count; n++)
        assert_int_equal(left[n], 0);
    assert_int_equal(*flag, 0);
    free(left);
    free(flag);
    void *arrays[] = {counts, overflow, waves, copy, values};
    for (size_t n = 0; n < sizeof arrays / sizeof *arrays; n++)
        backend->release(arrays[n]);
    operations->destroy(fft);
    return result;
}

/* The result is right, and has the same bits when the work is split and the convolution is not fused. */
static void check_shape(const Backend *backend, const int points[3]) {
    Sample sample = random_sample(points);
    Result whole = transform(backend, &sample, 1, true);
    Result split = transform(backend, &sample, 2 + (int)(any_word() % 4), any_word() % 2);
    assert_right(&sample, &whole);
    assert_memory_equal(whole.waves, split.waves, sample.wave_count * sizeof(Complex));
    assert_memory_equal(whole.values, split.values, sample.point_count * sizeof(float));
    void *arrays[] = {sample.counts, sample.influence, whole.waves, whole.values, split.waves, split.values};
    for (size_t n = 0; n < sizeof arrays / sizeof *arrays; n++)
        free(arrays[n]);
}

static void check_length(const Backend *backend, int length, int axis) {
    int points[3] = {2, 2 + (int)(any_word() % 2), 2};
    points[axis] = length;
    check_shape(backend, points);
}

static void check_overflow(const Backend *backend) {
    enum { X = 6, Y = 5, Z = 4, POINTS = X * Y * Z };
    void *fft = backend->pme->fft->create((int[]){X, Y, Z});
    Complex *waves = upload(backend, NULL, POINTS * sizeof *waves);
    for (int n = 0; n < POINTS; n++) {
        int32_t grid[POINTS] = {0};
        grid[n] = n % 3 ? 1100000000 : -1100000000;
        int32_t *counts = upload(backend, grid, sizeof grid);
        uint64_t *overflow = upload(backend, &(uint64_t){0}, sizeof *overflow);
        backend->pme->fft->planes_forward(fft, Z, counts, waves, overflow);
        uint64_t *flag = download(backend, overflow, sizeof *flag);
        assert_int_equal(*flag, 1);
        free(flag);
        backend->release(counts);
        backend->release(overflow);
    }
    backend->release(waves);
    backend->pme->fft->destroy(fft);
}

static void check_transform(const Backend *backend) {
    /* Squares have each radix at both ends. Then come three and four passes, large primes alone and beside
     * other factors, the longest line in shared memory, and longer ones. */
    static const int longer[] = {162, 200,    216,          343,  512,  729,     37,
                                 289, 34 * 6, 11 * 13 * 17, 6000, 6144, 192 * 17};
    for (int axis = 0; axis < 3; axis++) {
        for (int radix = 1; radix <= 16; radix++)
            check_length(backend, radix * radix, axis);
        for (size_t n = 0; n < sizeof longer / sizeof *longer; n++)
            check_length(backend, longer[n], axis);
        for (int n = 0; n < 10; n++)
            check_length(backend, 1 + (int)(any_word() % 400), axis);
    }
    for (int n = 0; n < 10; n++)
        check_shape(backend, (int[]){1 + (int)(any_word() % 40), 1 + (int)(any_word() % 30),
                                     1 + (int)(any_word() % 20)});
    check_overflow(backend);
}

static void the_cpus_transform_is_right_however_it_is_split(void **state) {
    (void)state;
    check_transform(cpu_backend(CPU_PORTABLE));
}

static void the_gpus_passes_are_right_on_the_host(void **state) {
    (void)state;
    Backend backend = *cpu_backend(CPU_PORTABLE);
    FftOperations fft = gpu_fft_on_host();
    backend.pme = &(PmeKernels){.fft = &fft};
    check_transform(&backend);
}

static void the_gpus_transform_is_right_however_it_is_split(void **state) {
    (void)state;
    char why[256];
    if (!gpu_count(why, sizeof why) || !gpu_select(0).has_code)
        skip();
    check_transform(gpu_backend());
    check_shape(gpu_backend(), (int[]){43, 37, 289});
    check_shape(gpu_backend(), (int[]){40, 36, 6400}); /* more long lines than blocks */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpus_transform_is_right_however_it_is_split),
        cmocka_unit_test(the_gpus_passes_are_right_on_the_host),
        cmocka_unit_test(the_gpus_transform_is_right_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
