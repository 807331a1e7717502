// y += x @ w.T for a frozen w, in bytes, with AVX2. All are float32. The error is about 2%.
// Each chunk of a row is scaled to a length of at most LENGTH, so the product of two fits in 16 bits,
// and it does not matter that partial sums wrap around.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { ROWS = 5, VECTORS = 2, COLUMNS = 16 * VECTORS, BLOCK = 24 * ROWS, CHUNK = 64, OFFSET = 64, LENGTH = 176 };

typedef struct { uint8_t values[CHUNK / 2][COLUMNS][2]; float scales[COLUMNS]; } Weights;  // Plus OFFSET: unsigned.
// Each pair of values, and `start`, which cancels the OFFSET, is stored twice: 32 bits broadcast for free.
typedef struct { int8_t values[CHUNK / 2][4]; int32_t start; float scale; } Inputs;

#define EACH(i, count) _Pragma("GCC unroll 12") for (int i = 0; i < count; i++)

static inline void quantise(const float *x, float largest, Inputs *out) {
    float peak = 1e-30f, squares = 0;
    for (int k = 0; k < CHUNK; k++) peak = fmaxf(peak, fabsf(x[k])), squares += x[k] * x[k];
    out->scale = fmaxf(peak / largest, sqrtf(squares) / LENGTH);
    __m256 inverse = _mm256_set1_ps(1 / out->scale);
    __m256i sums = _mm256_setzero_si256();
    EACH(k, CHUNK / 8) {
        __m256i values = _mm256_cvtps_epi32(_mm256_loadu_ps(x + 8 * k) * inverse);
        __m256i pairs = _mm256_shuffle_epi8(values, _mm256_set1_epi64x(0x0c080c0804000400));
        _mm_storeu_si128((__m128i *)out->values + k, _mm256_castsi256_si128(_mm256_permute4x64_epi64(pairs, 8)));
        sums = _mm256_add_epi32(sums, values);
    }
    int sum = 0;
    EACH(k, 8) sum += ((__v8si)sums)[k];
    out->start = (uint16_t)(-OFFSET * sum) * 0x10001u;
}

void pack(const float *w, Weights *packed, long columns, long depth) {
    Inputs row;
    for (long n = 0; n < columns; n++)
        for (long c = 0; c < depth / CHUNK; c++) {
            Weights *chunk = packed + n / COLUMNS * (depth / CHUNK) + c;
            quantise(w + n * depth + c * CHUNK, OFFSET - 1, &row);
            chunk->scales[n % COLUMNS] = row.scale / 65536;  // Sums are read from the upper half of 32 bits.
            int lane = n % COLUMNS / 16 * 16 + n % 8 * 2 + n % 16 / 8;
            for (int k = 0; k < CHUNK; k++) chunk->values[k / 2][lane][k % 2] = row.values[k / 2][k % 2] + OFFSET;
        }
}

static inline void add_chunk(const Inputs *x, const Weights *w, __m256 totals[ROWS][2 * VECTORS]) {
    __m256i sums[ROWS][VECTORS], weights[VECTORS], product;
    EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] = _mm256_set1_epi32(x[r].start);
    _Pragma("GCC unroll 4") for (int k = 0; k < CHUNK / 2; k++) {
        EACH(v, VECTORS) weights[v] = _mm256_loadu_si256((const __m256i *)w->values[k][16 * v]);
        EACH(r, ROWS) {
            __m256i inputs = _mm256_set1_epi32(*(const int32_t *)x[r].values[k]);
            // In assembly, because compilers reorder the additions and run out of registers.
            EACH(v, VECTORS) __asm__ volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
                                              : "+x"(sums[r][v]), "=&x"(product) : "x"(weights[v]), "x"(inputs));
        }
    }
    EACH(r, ROWS) EACH(v, 2 * VECTORS) {
        __m256i upper = v % 2 ? sums[r][v / 2] : _mm256_slli_epi32(sums[r][v / 2], 16);
        totals[r][v] += _mm256_cvtepi32_ps(upper) * (_mm256_loadu_ps(w->scales + 8 * v) * x[r].scale);
    }
}

void add_product(const float *x, const Weights *packed, float *y, long rows, long columns, long depth) {
    long chunks = depth / CHUNK;
    Inputs *block = calloc(chunks * BLOCK, sizeof *block);  // [BLOCK / ROWS][chunks][ROWS]
    for (long first = 0; first < rows; first += BLOCK) {
        long height = rows - first < BLOCK ? rows - first : BLOCK;
        for (long m = 0; m < height; m++)
            for (long c = 0; c < chunks; c++)
                quantise(x + (first + m) * depth + c * CHUNK, 127, block + (m / ROWS * chunks + c) * ROWS + m % ROWS);
        for (long n = 0; n < columns; n += COLUMNS)
            for (long m = 0; m < height; m += ROWS) {
                __m256 totals[ROWS][2 * VECTORS];
                EACH(r, ROWS) EACH(v, 2 * VECTORS) {
                    totals[r][v] = _mm256_setzero_ps();
                    if (v % 2 == 0) __builtin_prefetch(y + (first + m + r) * columns + n + 8 * v);
                }
                for (long c = 0; c < chunks; c++)
                    add_chunk(block + m * chunks + c * ROWS, packed + n / COLUMNS * chunks + c, totals);
                for (int r = 0; r < ROWS && m + r < height; r++)
                    EACH(v, 2 * VECTORS) {
                        float *out = y + (first + m + r) * columns + n + 8 * v;
                        _mm256_storeu_ps(out, totals[r][v] + _mm256_loadu_ps(out));
                    }
            }
    }
    free(block);
}
