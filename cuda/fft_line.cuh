/* The transform of a line of any length, as passes over it. A block of threads does a tile of lines at once.
 *
 * The length is a product of radices, one for each pass. A pass sees the line as groups of radix x span
 * points. In each group it transforms the points that lie `span` apart, in place, and multiplies them by
 * twiddle factors; the next pass has groups of `span`. For 6 = 2 x 3:
 *
 *     place          0 1 2 3 4 5
 *     first pass     a b c a b c      three transforms of 2 points, span 3
 *     last pass      d d d e e e      two of 3 points, span 1
 *     wave there     0 2 4 1 3 5      see place_of()
 *
 * Backward, the passes run in the opposite order. The first and last ones reach the grid through functions
 * that the caller gives, and between passes the tile is in shared memory. Most lengths up to 256 need no
 * others. A prime too large for registers gets a middle pass of plain sums, with a radix of 1 at the ends if
 * need be.
 *
 * The radices follow from the length alone, and lines never mix, so a line's bits depend on nothing else. */
#ifndef SLABMD_CUDA_FFT_LINE_CUH
#define SLABMD_CUDA_FFT_LINE_CUH

#include "fft_small.cuh"

namespace fft {

/* The largest radices that are done in registers. Each costs code in every kernel. */
template <int at_ends, int in_middle> struct Radices {
    static constexpr int END = at_ends, MIDDLE = in_middle;
};

/* Divides any int that is not negative, by a multiplication and a shift. */
struct Divisor {
    int value, shift;
    uint32_t factor;

    static Divisor of(int value) {
        int shift = 31;
        while (int64_t(1) << (shift - 31) < value)
            shift++;
        return {value, shift, uint32_t(((uint64_t(1) << shift) + value - 1) / value)};
    }

    DEVICE int quotient(int n) const {
        return int(uint64_t(uint32_t(n)) * factor >> shift);
    }
};

struct Pass {
    Divisor radix, span;
    Divisor transforms; /* in a line: length / radix */
    /* With w = exp(-2 pi i / (radix span)): w^(a j) at [a][j], or for a plain pass w^n at [n]. */
    const Complex *twiddles;
};

struct Line {
    Divisor length;
    Pass first, last;
    const Pass *middle;
    int middle_count;
};

/* Where the forward passes leave wave k: its digits, with the radices as bases, in reverse order. */
DEVICE int place_of(const Line &line, int k) {
    int place = 0;
    auto move_digit = [&](const Pass &pass) {
        int rest = pass.radix.quotient(k);
        place += (k - rest * pass.radix.value) * pass.span.value;
        k = rest;
    };
    move_digit(line.first);
    NO_UNROLL
    for (int n = 0; n < line.middle_count; n++)
        move_digit(line.middle[n]);
    return place + k;
}

/* From a table that no kernel writes, which lets the GPU start the read early. */
template <typename Value> DEVICE Value look_up(const Value *entry) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Value) == sizeof(float2)) {
        float2 parts = __ldg(reinterpret_cast<const float2 *>(entry));
        return {parts.x, parts.y};
    } else {
        return __ldg(entry);
    }
#else
    return *entry;
#endif
}

/* Calls `body` with the radix as a constant. */
template <int largest, int smallest = 1, typename Body> DEVICE void with_radix(const Pass &pass, Body body) {
    if (largest == smallest || pass.radix.value == largest)
        body(Constant<largest>{});
    else if constexpr (largest > smallest)
        with_radix<largest - 1, smallest>(pass, body);
}

/* One small transform, of the places start, start + span, ..., where j is start modulo the span. */
template <bool forward, int largest, int smallest = 1, typename Load, typename Store>
DEVICE void butterfly(const Pass &pass, int start, int j, Load load, Store store) {
    with_radix<largest, smallest>(pass, [&](auto constant) {
        constexpr int radix = decltype(constant)::value;
        int span = pass.span.value;
        Complex v[radix];
        UNROLL
        for (int a = 0; a < radix; a++)
            v[a] = oriented<forward>(load(start + a * span));
        if constexpr (forward)
            small_dft(v);
        UNROLL
        for (int a = 1; a < radix; a++)
            v[a] = v[a] * look_up(pass.twiddles + (a * span + j));
        if constexpr (!forward)
            small_dft(v);
        UNROLL
        for (int a = 0; a < radix; a++)
            store(start + a * span, oriented<forward>(v[a]));
    });
}

/* What a pass leaves at one place, as a plain sum, with the twiddle factor taken into each term. */
template <bool forward, typename Load> DEVICE Complex plain_sum(const Pass &pass, int place, Load load) {
    constexpr int RUN = 32; /* terms that are summed apart, to keep the rounding of a long sum small */
    int radix = pass.radix.value, span = pass.span.value, group = radix * span;
    int row = pass.span.quotient(place), j = place - row * span;
    int own = row - pass.radix.quotient(row) * radix, start = place - own * span;
    int turn = forward ? own * j : 0, step = own * span + (forward ? 0 : j);
    Complex sum = {};
    NO_UNROLL
    for (int from = 0; from < radix; from += RUN) {
        Complex part = {};
        for (int a = from; a < lesser(from + RUN, radix); a++) {
            part = part + oriented<forward>(load(start + a * span)) * look_up(pass.twiddles + turn);
            turn += turn < group - step ? step : step - group;
        }
        sum = sum + part;
    }
    return oriented<forward>(sum);
}

/* The lines that a block works on. A Block has `work`, its memory; `Radices`; and each(count, task), which
 * shares the tasks among its threads and then waits for all. A Layout places the lines in that memory. */
template <typename Block, typename Layout> struct Tile {
    using Limits = typename Block::Radices;

    const Block &block;
    const Line &line;
    Layout layout;
    int lines;
    int offset = 0; /* a plain pass cannot work in place, and moves the tile to and from a second copy */

    DEVICE Complex &at(int l, int place) const {
        return block.work[offset + layout.index(l, place)];
    }

    /* Calls task(l, n) for each line l and each n below `count`. */
    template <typename Task> DEVICE void each(const Divisor &count, Task task) const {
        layout.each(block, lines, count, task);
    }

    /* point(l) is a function that reads a point of line l. */
    template <typename Points> DEVICE void first_forward(Points point) const {
        each(line.first.transforms, [&](int l, int j) {
            butterfly<true, Limits::END>(line.first, j, j, point(l),
                                         [&](int place, Complex value) { at(l, place) = value; });
        });
    }

    /* point(l) is a function that writes one. */
    template <typename Points> DEVICE void first_backward(Points point) const {
        each(line.first.transforms, [&](int l, int j) {
            butterfly<false, Limits::END>(
                line.first, j, j, [&](int place) { return at(l, place); }, point(l));
        });
    }

    template <bool forward> DEVICE void middle_passes() {
        if constexpr (Limits::MIDDLE > 0) {
            NO_UNROLL
            for (int n = 0; n < line.middle_count; n++) {
                Pass pass = line.middle[forward ? n : line.middle_count - 1 - n];
                if (pass.radix.value > Limits::MIDDLE)
                    plain_pass<forward>(pass);
                else
                    register_pass<forward>(pass);
            }
        }
    }

    /* The last pass has no twiddle factors. For each of its transforms, `body` gets the line; an array for
     * the points; the place of the first, which the others follow; and the first wave, with the step to the
     * next. */
    template <typename Body> DEVICE void last_pass(Body body) const {
        each(line.last.transforms, [&](int l, int wave) {
            int place = place_of(line, wave);
            with_radix<Limits::END>(line.last, [&](auto constant) {
                Complex v[decltype(constant)::value];
                body(l, v, place, wave, line.last.transforms.value);
            });
        });
    }

    /* The transform of points in the tile, into `v`. */
    template <int radix> DEVICE void read_forward(int l, int place, Complex (&v)[radix]) const {
        UNROLL
        for (int a = 0; a < radix; a++)
            v[a] = at(l, place + a);
        small_dft(v);
    }

    /* The backward transform of wave(0), wave(1), ..., into the tile. */
    template <int radix, typename Waves>
    DEVICE void write_backward(int l, int place, Complex (&v)[radix], Waves wave) const {
        UNROLL
        for (int a = 0; a < radix; a++)
            v[a] = oriented<false>(wave(a));
        small_dft(v);
        UNROLL
        for (int a = 0; a < radix; a++)
            at(l, place + a) = oriented<false>(v[a]);
    }

  private:
    template <bool forward> DEVICE void register_pass(const Pass &pass) const {
        each(pass.transforms, [&](int l, int n) {
            int group = pass.span.quotient(n), j = n - group * pass.span.value;
            butterfly<forward, Limits::MIDDLE, 2>(
                pass, group * pass.radix.value * pass.span.value + j, j,
                [&](int place) { return at(l, place); },
                [&](int place, Complex value) { at(l, place) = value; });
        });
    }

    template <bool forward> DEVICE void plain_pass(const Pass &pass) {
        int other = layout.size - offset;
        each(line.length, [&](int l, int place) {
            block.work[other + layout.index(l, place)] =
                plain_sum<forward>(pass, place, [&](int from) { return at(l, from); });
        });
        offset = other;
    }
};

} // namespace fft

#endif
