// y = x @ w.T for a frozen w, in bytes summed in 16 bits: AVX2 does four times as many of these a cycle as of floats.
// Each chunk of a row is scaled by itself, to a length at which its two 16-bit sums hold even if x and w are parallel.
// The error is about 3%, small beside the noise of a batch.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 4, COLUMNS = 16, BLOCK = 128, CHUNK = 192, OFFSET = 64 };

typedef struct { uint8_t values[CHUNK / 4][COLUMNS][4]; float scales[COLUMNS]; } Weights;  // Plus OFFSET: unsigned.
typedef struct { int8_t values[CHUNK]; int16_t start[2]; float scale; } Inputs;  // `start` cancels the OFFSET.

// Returns the factor that undoes the scaling.
static float quantise(const float *x, int8_t *out, float length, float largest) {
    float squares = 1e-30f, peak = 1e-30f;
    for (int k = 0; k < CHUNK; k++) squares += x[k] * x[k], peak = fmaxf(peak, fabsf(x[k]));
    float scale = fminf(length / sqrtf(squares), largest / peak);
    for (int k = 0; k < CHUNK; k++) out[k] = (int8_t)(int32_t)rintf(x[k] * scale);
    return 1.0f / scale;
}

void pack(const float *w, Weights *packed, long columns, long depth) {
    int8_t values[CHUNK];
    for (long n = 0; n < columns; n++)
        for (long c = 0; c < depth / CHUNK; c++) {
            Weights *chunk = packed + n / COLUMNS * (depth / CHUNK) + c;
            chunk->scales[n % COLUMNS] = quantise(w + n * depth + c * CHUNK, values, 215, OFFSET - 1);
            for (int k = 0; k < CHUNK; k++) chunk->values[k / 4][n % COLUMNS][k % 4] = values[k] + OFFSET;
        }
}

static void prepare(const float *x, Inputs *chunk) {
    chunk->scale = quantise(x, chunk->values, 250, 127);
    int first = 0, second = 0;
    for (int k = 0; k < CHUNK; k += 4)
        first += chunk->values[k] + chunk->values[k + 1], second += chunk->values[k + 2] + chunk->values[k + 3];
    chunk->start[0] = -OFFSET * first, chunk->start[1] = -OFFSET * second;
}

#define SPREAD(four_bytes) ((__m256i)_mm256_broadcast_ss((const float *)(four_bytes)))
// In assembly, because compilers shuffle the sums between registers when given intrinsics.
#define ADD_PRODUCTS(sum, x, w) \
    { __m256i t; __asm__("vpmaddubsw %2, %3, %1\n\tvpaddw %1, %0, %0" : "+x"(sum), "=&x"(t) : "x"(x), "x"(w)); }

static inline void add_chunk(const Inputs *x, const Weights *w, __m256 totals[ROWS][2]) {
    __m256i sums[ROWS][2];
    for (int r = 0; r < ROWS; r++) sums[r][0] = sums[r][1] = SPREAD(x[r].start);
#pragma GCC unroll 48
    for (int k = 0; k < CHUNK / 4; k++) {
        __m256i left = _mm256_loadu_si256((__m256i *)w->values[k]), right = _mm256_loadu_si256((__m256i *)w->values[k] + 1);
        for (int r = 0; r < ROWS; r++) {
            __m256i inputs = SPREAD(x[r].values + 4 * k);
            ADD_PRODUCTS(sums[r][0], inputs, left)
            ADD_PRODUCTS(sums[r][1], inputs, right)
        }
        __asm__ volatile("" ::: "memory");  // Or the loads are hoisted, and spill.
    }
    for (int r = 0; r < ROWS; r++)
        for (int half = 0; half < 2; half++) {
            __m256 sum = _mm256_cvtepi32_ps(_mm256_madd_epi16(sums[r][half], _mm256_set1_epi16(1)));
            totals[r][half] += sum * (_mm256_loadu_ps(w->scales + 8 * half) * x[r].scale);
        }
}

void multiply(const float *x, const Weights *packed, float *y, long rows, long columns, long depth) {
    long chunks = depth / CHUNK;
    Inputs *block = calloc(chunks * BLOCK, sizeof *block);  // [BLOCK / ROWS][chunks][ROWS]
    for (long first = 0; first < rows; first += BLOCK) {
        long height = rows - first < BLOCK ? rows - first : BLOCK;
        for (long m = 0; m < height; m++)
            for (long c = 0; c < chunks; c++)
                prepare(x + (first + m) * depth + c * CHUNK, block + (m / ROWS * chunks + c) * ROWS + m % ROWS);
        for (long n = 0; n < columns; n += COLUMNS)
            for (long m = 0; m < height; m += ROWS) {
                __m256 totals[ROWS][2] = {0};
                for (long c = 0; c < chunks; c++)
                    add_chunk(block + m * chunks + c * ROWS, packed + n / COLUMNS * chunks + c, totals);
                for (int r = 0; r < ROWS && m + r < height; r++)
                    memcpy(y + (first + m + r) * columns + n, totals[r], sizeof totals[r]);
            }
    }
    free(block);
}
