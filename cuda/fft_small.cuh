/* Discrete Fourier transforms of a few points, which the compiler unrolls so that they stay in registers.
 *
 * The fft_*.cuh headers are also plain C++, so that tests can run them with no GPU. */
#ifndef SLABMD_CUDA_FFT_SMALL_CUH
#define SLABMD_CUDA_FFT_SMALL_CUH

#include <initializer_list>

#include "forces/pme/fft.h"

#ifndef DEVICE /* as ptx.cuh has it */
#define DEVICE inline
#endif

namespace fft {

DEVICE Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
}

DEVICE Complex operator-(Complex a, Complex b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
}

DEVICE Complex operator*(float a, Complex b) {
    return {a * b.real, a * b.imaginary};
}

DEVICE Complex operator*(Complex a, Complex b) {
    return {fmaf(a.real, b.real, -a.imaginary * b.imaginary),
            fmaf(a.real, b.imaginary, a.imaginary * b.real)};
}

/* a b + c */
DEVICE Complex fused(float a, Complex b, Complex c) {
    return {fmaf(a, b.real, c.real), fmaf(a, b.imaginary, c.imaginary)};
}

DEVICE Complex times_minus_i(Complex a) {
    return {a.imaginary, -a.real};
}

DEVICE Complex conjugate(Complex a) {
    return {a.real, -a.imaginary};
}

/* A backward transform is a forward one with real and imaginary parts exchanged before and after. */
template <bool forward> DEVICE Complex oriented(Complex a) {
    return forward ? a : Complex{a.imaginary, a.real};
}

/* A number that a generic lambda receives as a constant. */
template <int n> struct Constant { static constexpr int value = n; };

template <int count, int i = 0, typename Body> DEVICE void for_constants(Body body) {
    if constexpr (i < count) {
        body(Constant<i>{});
        for_constants<count, i + 1>(body);
    }
}

/* cos(2 pi k / n), by its series because the library's is no constant expression. */
constexpr float cosine_of_turn(int k, int n) {
    double angle = 2 * PI * (2 * (k % n) > n ? k % n - n : k % n) / n, term = 1, sum = 1;
    for (int power = 2; power < 40; power += 2) {
        term *= -angle * angle / (power * (power - 1));
        sum += term;
    }
    return float(sum);
}

template <int k, int n> constexpr float COSINE = cosine_of_turn(k, n);
template <int k, int n> constexpr float SINE = cosine_of_turn(4 * k + 3 * n, 4 * n);

/* The factor to split off first, or n if it is prime. Enough up to 24. */
constexpr int first_factor(int n) {
    for (int factor : {4, 2, 3})
        if (n > factor && n % factor == 0)
            return factor;
    return n;
}

template <int n> constexpr int FIRST_FACTOR = first_factor(n);

template <int n> DEVICE void small_dft(Complex (&v)[n]);

/* For odd n. Points j and n - j have the same cosines and opposite sines, and so have waves k and n - k. */
template <int n> DEVICE void dft_by_symmetry(Complex (&v)[n]) {
    Complex sums[n / 2], differences[n / 2], first = v[0];
    UNROLL
    for (int j = 0; j < n / 2; j++) {
        sums[j] = v[j + 1] + v[n - 1 - j];
        differences[j] = v[j + 1] - v[n - 1 - j];
        v[0] = v[0] + sums[j];
    }
    for_constants<n / 2>([&](auto wave) {
        constexpr int k = decltype(wave)::value + 1;
        Complex even = first, odd = {};
        for_constants<n / 2>([&](auto point) {
            constexpr int j = decltype(point)::value, turn = (j + 1) * k;
            even = fused(COSINE<turn, n>, sums[j], even);
            odd = j ? fused(SINE<turn, n>, differences[j], odd) : SINE<turn, n> * differences[j];
        });
        v[k] = even + times_minus_i(odd);
        v[n - k] = even - times_minus_i(odd);
    });
}

/* Cooley and Tukey's step: see the points as a table, and transform its columns and then its rows. */
template <int rows, int columns> DEVICE void dft_by_factors(Complex (&v)[rows * columns]) {
    constexpr int n = rows * columns;
    Complex table[rows][columns];
    for_constants<columns>([&](auto across) {
        constexpr int c = decltype(across)::value;
        Complex column[rows];
        UNROLL
        for (int r = 0; r < rows; r++)
            column[r] = v[r * columns + c];
        small_dft(column);
        for_constants<rows>([&](auto down) {
            constexpr int r = decltype(down)::value, turn = r * c;
            table[r][c] = turn == 0       ? column[r]
                          : 4 * turn == n ? times_minus_i(column[r])
                                          : column[r] * Complex{COSINE<turn, n>, -SINE<turn, n>};
        });
    });
    UNROLL
    for (int r = 0; r < rows; r++) {
        small_dft(table[r]);
        UNROLL
        for (int c = 0; c < columns; c++)
            v[r + rows * c] = table[r][c];
    }
}

/* Forward, in place. */
template <int n> DEVICE void small_dft([[maybe_unused]] Complex (&v)[n]) {
    constexpr int factor = FIRST_FACTOR<n>;
    if constexpr (n == 2) {
        Complex difference = v[0] - v[1];
        v[0] = v[0] + v[1];
        v[1] = difference;
    } else if constexpr (factor < n) {
        dft_by_factors<factor, n / factor>(v);
    } else if constexpr (n > 1) {
        dft_by_symmetry(v);
    }
}

} // namespace fft

#endif
