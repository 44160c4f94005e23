/* Half precision and the tensor cores (cuda/ptx.cuh). A real card adds up a product's terms in more
 * precision, but CUDA promises only half. Here every sum is rounded to that, which is the worst that
 * cuda/rough.cuh allows for. */
#include <cuda_runtime.h>

namespace {

/* To 11 significant bits, by adding a number whose last place is that large. */
float round_to_half(float value) {
    int exponent = std::max(__float_as_int(value) & 0x7F800000, (127 - 14) << 23);
    float rounder = 1.5f * 0x1p13f * __int_as_float(exponent), rounded = value + rounder - rounder;
    return fabsf(value) >= 65520.0f ? copysignf(INFINITY, value) : rounded;
}

/* Scaled by 2^-112, a half's bits are those of a float. */
unsigned encode(float value) {
    float rounded = round_to_half(value);
    unsigned size = isnan(rounded)   ? 0x7FFF
                    : isinf(rounded) ? 0x7C00
                                     : __float_as_uint(fabsf(rounded) * 0x1p-112f) >> 13;
    return size | (rounded < 0.0f ? 0x8000 : 0);
}

float decode(unsigned word, int which) {
    unsigned bits = word >> 16 * which, size = bits & 0x7FFF;
    float value = size > 0x7C00 ? NAN : size == 0x7C00 ? INFINITY : __uint_as_float(size << 13) * 0x1p112f;
    return bits & 0x8000 ? -value : value;
}

struct Fragments {
    uint2 a;
    unsigned b;
    uint2 c;
};

void multiply_all(void *const all[32], unsigned /* lanes */) {
    float a[16][8], b[8][8];
    for (int lane = 0; lane < 32; lane++) {
        const auto &own = *static_cast<Fragments *>(all[lane]);
        for (int n = 0; n < 2; n++) {
            a[lane / 4][lane % 4 * 2 + n] = decode(own.a.x, n);
            a[lane / 4 + 8][lane % 4 * 2 + n] = decode(own.a.y, n);
            b[lane / 4][lane % 4 * 2 + n] = decode(own.b, n);
        }
    }
    auto entry = [&](int row, int column, float sum) {
        for (int k = 0; k < 8; k++)
            if (float product = a[row][k] * b[column][k]; product != 0.0f)
                sum = round_to_half(sum + product);
        return sum;
    };
    for (int lane = 0; lane < 32; lane++) {
        uint2 &c = static_cast<Fragments *>(all[lane])->c;
        int row = lane / 4, column = lane % 4 * 2;
        c = {gpu::two_halves(entry(row, column, decode(c.x, 0)), entry(row, column + 1, decode(c.x, 1))),
             gpu::two_halves(entry(row + 8, column, decode(c.y, 0)),
                             entry(row + 8, column + 1, decode(c.y, 1)))};
    }
}

} // namespace

unsigned gpu::two_halves(float low, float high) {
    return encode(low) | encode(high) << 16;
}

uint2 gpu::multiply_add(uint2 a, unsigned b, uint2 c) {
    Fragments own = {a, b, c};
    emulator::meet(~0U, &own, multiply_all);
    return own.c;
}
