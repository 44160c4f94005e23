/* What a block does with its tile of a grid's lines. A convolution is five such jobs, each a kernel: rows
 * forward (x), columns forward (y), columns convolved (z), columns backward (y) and rows backward (x).
 *
 * A job's run() takes the lines from `first` on, of the job's own arrays or of two that it is given. */
#ifndef SLABMD_CUDA_FFT_GRID_CUH
#define SLABMD_CUDA_FFT_GRID_CUH

#include "fft_line.cuh"

namespace fft {

template <typename Array> constexpr int COUNT_OF = sizeof(Array) / sizeof(Complex);

/* Both layouts give neighbouring threads points that are neighbours in the grid's memory. */
struct EndToEnd {
    int width, size; /* the lines and the points that a tile has room for */
    int pitch;       /* odd, so that lines start in different banks of shared memory */

    DEVICE int index(int l, int place) const {
        return l * pitch + place;
    }

    template <typename Block, typename Task>
    DEVICE void each(const Block &block, int lines, const Divisor &count, Task task) const {
        block.each(lines * count.value, [&](int n) {
            int l = count.quotient(n);
            task(l, n - l * count.value);
        });
    }
};

struct SideBySide {
    int width, size;
    Divisor across; /* the width */

    DEVICE int index(int l, int place) const {
        return place * width + l;
    }

    template <typename Block, typename Task>
    DEVICE void each(const Block &block, int lines, const Divisor &count, Task task) const {
        block.each(count.value * width, [&](int n) {
            int place = across.quotient(n);
            if (int l = n - place * width; l < lines)
                task(l, place);
        });
    }
};

/* Lines along x. Two real rows travel as the real and imaginary parts of one line. They are always of one
 * plane, since their roundings mix; so an odd plane's last row travels alone. */
struct Rows {
    Line line;
    EndToEnd layout;
    int lines;
    Divisor pairs, half; /* lines in a plane, and waves kept of a row */
    int rows;            /* in a plane */

    struct Pair {
        int row;
        bool both;
    };

    DEVICE Pair pair(int number) const {
        int plane = pairs.quotient(number), y = 2 * (number - plane * pairs.value);
        return {plane * rows + y, y + 1 < rows};
    }
};

struct RowsForward : Rows {
    int32_t *counts;
    Complex *waves;
    uint64_t *overflow;

    template <typename Block> DEVICE void run(const Block &block, int first) const {
        run(block, first, counts, waves);
    }

    template <typename Block>
    DEVICE void run(const Block &block, int first, int32_t *from, Complex *to) const {
        Tile<Block, EndToEnd> tile = {block, line, layout, lesser(layout.width, lines - first)};
        int length = line.length.value;
        float largest = 0.0f;
        tile.first_forward([&](int l) {
            Pair own = pair(first + l);
            const int32_t *row = from + own.row * length, *next = row + (own.both ? length : 0);
            return [&largest, own, row, next](int x) {
                Complex value = {float(row[x]), float(next[x])};
                largest = fmaxf(largest, fmaxf(fabsf(value.real), fabsf(value.imaginary)));
                return Complex{value.real, own.both ? value.imaginary : 0.0f};
            };
        });
        if (largest > FFT_LARGEST_COUNT)
            *overflow = 1;
        int start = pair(first).row * length;
        block.each(pair(first + tile.lines).row * length - start, [&](int n) { from[start + n] = 0; });

        tile.template middle_passes<true>();
        tile.last_pass([&](int l, auto &v, int place, int, int) {
            tile.read_forward(l, place, v);
            UNROLL
            for (int a = 0; a < COUNT_OF<decltype(v)>; a++)
                tile.at(l, place + a) = v[a];
        });
        /* Wave -k of a real row is the conjugate of wave k, which tells the two rows apart. */
        tile.each(half, [&](int l, int k) {
            Pair own = pair(first + l);
            Complex wave = tile.at(l, place_of(line, k));
            Complex mirror = conjugate(tile.at(l, place_of(line, k ? length - k : 0)));
            to[own.row * half.value + k] = 0.5f * (wave + mirror);
            if (own.both)
                to[(own.row + 1) * half.value + k] = 0.5f * times_minus_i(wave - mirror);
        });
    }
};

struct RowsBackward : Rows {
    const Complex *waves;
    float *values;

    /* Wave k of a real row, from the half that is kept. */
    DEVICE Complex wave_of(const Complex *row, int k) const {
        int mirror = line.length.value - k;
        Complex wave = row[lesser(k, mirror)];
        return {wave.real, k == 0 || k == mirror ? 0.0f : k < mirror ? wave.imaginary : -wave.imaginary};
    }

    template <typename Block> DEVICE void run(const Block &block, int first) const {
        run(block, first, waves, values);
    }

    template <typename Block>
    DEVICE void run(const Block &block, int first, const Complex *from, float *to) const {
        Tile<Block, EndToEnd> tile = {block, line, layout, lesser(layout.width, lines - first)};
        int length = line.length.value;
        tile.last_pass([&](int l, auto &v, int place, int wave, int step) {
            Pair own = pair(first + l);
            const Complex *row = from + own.row * half.value, *next = row + (own.both ? half.value : 0);
            tile.write_backward(l, place, v,
                                [&](int a) { /* a lone row is its own partner */
                                             return wave_of(row, wave + a * step) -
                                                    times_minus_i(wave_of(next, wave + a * step));
                                });
        });
        tile.template middle_passes<false>();
        tile.first_backward([&](int l) {
            Pair own = pair(first + l);
            float *row = to + own.row * length;
            return [own, row, length](int x, Complex value) {
                row[x] = value.real;
                if (own.both)
                    row[length + x] = value.imaginary;
            };
        });
    }
};

/* Lines along the middle axis of waves[..][length][stride]: along y of some planes, or z of some slices. */
struct Columns {
    Line line;
    SideBySide layout;
    int lines;
    Divisor stride;
    Complex *waves;

    DEVICE int start_of(int number) const {
        return number + stride.quotient(number) * (line.length.value - 1) * stride.value;
    }

    template <typename Block> DEVICE Tile<Block, SideBySide> tile_at(const Block &block, int first) const {
        return {block, line, layout, lesser(layout.width, lines - first)};
    }

    /* All forward passes but the last. */
    template <typename Block>
    DEVICE void start_forward(Tile<Block, SideBySide> &tile, int first, const Complex *from) const {
        tile.first_forward([&](int l) {
            return [column = from + start_of(first + l), step = stride.value](int n) {
                return column[n * step];
            };
        });
        tile.template middle_passes<true>();
    }

    /* All backward passes but that one. */
    template <typename Block>
    DEVICE void finish_backward(Tile<Block, SideBySide> &tile, int first, Complex *to) const {
        tile.template middle_passes<false>();
        tile.first_backward([&](int l) {
            return [column = to + start_of(first + l), step = stride.value](int n, Complex value) {
                column[n * step] = value;
            };
        });
    }
};

struct ColumnsForward : Columns {
    template <typename Block> DEVICE void run(const Block &block, int first) const {
        run(block, first, waves, waves);
    }

    template <typename Block>
    DEVICE void run(const Block &block, int first, const Complex *from, Complex *to) const {
        auto tile = tile_at(block, first);
        start_forward(tile, first, from);
        tile.last_pass([&](int l, auto &v, int place, int wave, int step) {
            Complex *column = to + start_of(first + l);
            tile.read_forward(l, place, v);
            UNROLL
            for (int a = 0; a < COUNT_OF<decltype(v)>; a++)
                column[(wave + a * step) * stride.value] = v[a];
        });
    }
};

struct ColumnsBackward : Columns {
    template <typename Block> DEVICE void run(const Block &block, int first) const {
        run(block, first, waves, waves);
    }

    template <typename Block>
    DEVICE void run(const Block &block, int first, const Complex *from, Complex *to) const {
        auto tile = tile_at(block, first);
        tile.last_pass([&](int l, auto &v, int place, int wave, int step) {
            const Complex *column = from + start_of(first + l);
            tile.write_backward(l, place, v, [&](int a) { return column[(wave + a * step) * stride.value]; });
        });
        finish_backward(tile, first, to);
    }
};

/* The waves themselves never leave the registers. */
struct ColumnsConvolved : Columns {
    const float *influence;

    template <typename Block> DEVICE void run(const Block &block, int first) const {
        run(block, first, waves, waves);
    }

    template <typename Block>
    DEVICE void run(const Block &block, int first, const Complex *from, Complex *to) const {
        auto tile = tile_at(block, first);
        start_forward(tile, first, from);
        tile.last_pass([&](int l, auto &v, int place, int wave, int step) {
            const float *column = influence + start_of(first + l);
            float factors[COUNT_OF<decltype(v)>];
            UNROLL
            for (int a = 0; a < COUNT_OF<decltype(v)>; a++)
                factors[a] = look_up(column + (wave + a * step) * stride.value);
            tile.read_forward(l, place, v);
            tile.write_backward(l, place, v, [&](int a) { return factors[a] * v[a]; });
        });
        finish_backward(tile, first, to);
    }
};

} // namespace fft

#endif
