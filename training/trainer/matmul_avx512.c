// y += x @ w.T for a frozen w, in bytes, with AVX-512 VNNI. Each chunk of a row is scaled by itself. All are bfloat16.
// The error is about 1%, small beside the noise of a batch.
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>

enum { ROWS = 6, VECTORS = 4, COLUMNS = 16 * VECTORS, BLOCK = 40 * ROWS, CHUNK = 192, OFFSET = 128 };

typedef uint16_t bfloat16;
typedef struct { uint8_t values[CHUNK / 4][COLUMNS][4]; float scales[COLUMNS]; } Weights;  // Plus OFFSET: unsigned.
typedef struct { int8_t values[CHUNK]; int32_t start; float scale; } Inputs;  // `start` cancels the OFFSET.

#define EACH(i, count) _Pragma("GCC unroll 12") for (int i = 0; i < count; i++)

static inline __m512 load(const bfloat16 *x) {
    return (__m512)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)x)), 16);
}

static void quantise(const bfloat16 *x, Inputs *out) {
    __m512 floats[CHUNK / 16], peaks = _mm512_set1_ps(1e-30f);
    EACH(k, CHUNK / 16) peaks = _mm512_max_ps(peaks, _mm512_abs_ps(floats[k] = load(x + 16 * k)));
    float peak = _mm512_reduce_max_ps(peaks);
    __m512i sums = _mm512_setzero_si512();
    EACH(k, CHUNK / 16) {
        __m512i values = _mm512_cvtps_epi32(floats[k] * (127 / peak));
        _mm_storeu_si128((__m128i *)out->values + k, _mm512_cvtsepi32_epi8(values));
        sums = _mm512_add_epi32(sums, values);
    }
    out->start = -OFFSET * _mm512_reduce_add_epi32(sums), out->scale = peak / 127;
}

void pack(const bfloat16 *w, Weights *packed, long columns, long depth) {
    Inputs row;
    for (long n = 0; n < columns; n++)
        for (long c = 0; c < depth / CHUNK; c++) {
            Weights *chunk = packed + n / COLUMNS * (depth / CHUNK) + c;
            quantise(w + n * depth + c * CHUNK, &row);
            chunk->scales[n % COLUMNS] = row.scale;
            for (int k = 0; k < CHUNK; k++) chunk->values[k / 4][n % COLUMNS][k % 4] = row.values[k] + OFFSET;
        }
}

static inline void add_chunk(const Inputs *x, const Weights *w, __m512 totals[ROWS][VECTORS]) {
    __m512i sums[ROWS][VECTORS], weights[VECTORS];
    EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] = _mm512_set1_epi32(x[r].start);
    for (int k = 0; k < CHUNK / 4; k++) {
        EACH(v, VECTORS) weights[v] = _mm512_loadu_si512(w->values[k][16 * v]);
        EACH(r, ROWS) {
            __m512i inputs = _mm512_set1_epi32(*(const int32_t *)(x[r].values + 4 * k));
            // In assembly, because compilers shuffle the sums between registers when given intrinsics.
            EACH(v, VECTORS) __asm__("vpdpbusd %2, %1, %0" : "+v"(sums[r][v]) : "v"(weights[v]), "v"(inputs));
        }
    }
    EACH(r, ROWS) EACH(v, VECTORS)
        totals[r][v] += _mm512_cvtepi32_ps(sums[r][v]) * (_mm512_loadu_ps(w->scales + 16 * v) * x[r].scale);
}

void add_product(const bfloat16 *x, const Weights *packed, bfloat16 *y, long rows, long columns, long depth) {
    long chunks = depth / CHUNK;
    Inputs *block = calloc(chunks * BLOCK, sizeof *block);  // [BLOCK / ROWS][chunks][ROWS]
    for (long first = 0; first < rows; first += BLOCK) {
        long height = rows - first < BLOCK ? rows - first : BLOCK;
        for (long m = 0; m < height; m++)
            for (long c = 0; c < chunks; c++)
                quantise(x + (first + m) * depth + c * CHUNK, block + (m / ROWS * chunks + c) * ROWS + m % ROWS);
        for (long n = 0; n < columns; n += COLUMNS)
            for (long m = 0; m < height; m += ROWS) {
                __m512 totals[ROWS][VECTORS];
                EACH(r, ROWS) EACH(v, VECTORS) totals[r][v] = _mm512_setzero_ps();
                for (long c = 0; c < chunks; c++)
                    add_chunk(block + m * chunks + c * ROWS, packed + n / COLUMNS * chunks + c, totals);
                for (int r = 0; r < ROWS && m + r < height; r++)
                    EACH(v, VECTORS) {
                        bfloat16 *out = y + (first + m + r) * columns + n + 16 * v;
                        _mm256_storeu_si256((__m256i *)out, (__m256i)_mm512_cvtneps_pbh(totals[r][v] + load(out)));
                    }
            }
    }
    free(block);
}
