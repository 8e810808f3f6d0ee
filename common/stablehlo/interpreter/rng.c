/* Random numbers. rng_bit_generator gives XLA's bits, with the generators of Salmon et al., "Parallel random numbers:
 * as easy as 1, 2, 3". stablehlo.rng draws from the launch's seed. */
#include <math.h>

#include "common/base/hash.h"
#include "common/stablehlo/interpreter/kernel.h"
#include "common/tensor/element.h"

/* Threefry-2x32-20. The first word of the key, the counter and the result is the low half. */
static uint64_t threefry(uint64_t key, uint64_t counter) {
    static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[] = {(uint32_t)key, key >> 32, 0x1BD11BDA ^ (uint32_t)key ^ (uint32_t)(key >> 32)};
    uint32_t a = (uint32_t)counter + keys[0], b = (uint32_t)(counter >> 32) + keys[1];
    for (uint32_t group = 1; group <= 5; group++) {
        for (int i = 0; i < 4; i++) {
            int rotation = rotations[(group - 1) % 2 * 4 + i];
            a += b;
            b = (b << rotation | b >> (32 - rotation)) ^ a;
        }
        a += keys[group % 3];
        b += keys[(group + 1) % 3] + group;
    }
    return (uint64_t)b << 32 | a;
}

/* Philox-4x32-10. */
static void philox(uint64_t key, unsigned __int128 counter, uint32_t out_words[4]) {
    uint32_t low_key = (uint32_t)key, high_key = key >> 32, *x = out_words;
    memcpy(x, &counter, sizeof counter);
    for (int round = 0; round < 10; round++, low_key += 0x9E3779B9, high_key += 0xBB67AE85) {
        uint64_t first = x[0] * 0xD2511F53ULL, second = x[2] * 0xCD9E8D57ULL;
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ low_key;
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ high_key;
        x[3] = (uint32_t)first;
    }
}

/* An element narrower than its word takes the low bits. */
static void put_bits(const ir_type_t *type, char *out, int64_t index, uint64_t bits) {
    const dtype_info_t *info = dtype_info(type->dtype);
    if (dtype_is_integer(type->dtype)) {
        element_set_int(type->dtype, out, index, (int64_t)bits);
        return;
    }
    bits &= UINT64_MAX >> (64 - info->bits);
    memcpy(out + index * info->size, &bits, info->size);
}

/* A block's two words go to neighbours along one dimension: the first even one, or else the longest. */
static int pairing_axis(const ir_type_t *type) {
    int longest = 0;
    for (int d = 0; d < type->rank; d++) {
        if (type->dims[d] % 2 == 0)
            return d;
        longest = type->dims[d] > type->dims[longest] ? d : longest;
    }
    return longest;
}

/* state: key, counter. */
static void fill_threefry(uint64_t *state, const ir_type_t *type, char *out) {
    int64_t count = ir_type_elements(type);
    if (item_size(type) == 8 || count <= 1) {
        for (int64_t i = 0; i < count; i++)
            put_bits(type, out, i, threefry(state[0], state[1]++));
        return;
    }
    int axis = pairing_axis(type);
    int64_t length = type->dims[axis], inner = strides_of(type).of[axis];
    for (int64_t first = 0; first < count; first += length * inner) {
        for (int64_t k = 0; k < length; k += 2) {
            for (int64_t i = first + k * inner, end = i + inner; i < end; i++) {
                uint64_t block = threefry(state[0], state[1]++);
                put_bits(type, out, i, block);
                if (k + 1 < length)
                    put_bits(type, out, i + inner, block >> 32);
            }
        }
    }
}

/* state: key, low counter, high counter. A state of two words takes its key as the high counter. */
static void fill_philox(uint64_t *state, size_t state_words, const ir_type_t *type, char *out) {
    unsigned __int128 counter = (unsigned __int128)state[state_words > 2 ? 2 : 0] << 64 | state[1];
    int64_t per_block = item_size(type) == 8 ? 2 : 4;
    uint32_t words[4] = {0};
    for (int64_t i = 0, count = ir_type_elements(type); i < count; i++) {
        int64_t place = i % per_block;
        if (place == 0)
            philox(state[0], counter++, words);
        put_bits(type, out, i, per_block == 4 ? words[place] : (uint64_t)words[2 * place + 1] << 32 | words[2 * place]);
    }
    memcpy(state + 1, &counter, (state_words > 2 ? 2 : 1) * sizeof *state);
}

shoal_status_t kernel_rng_bits(kernel_t *kernel) {
    size_t size = ir_type_size(in_type(kernel, 0));
    if (size < 2 * sizeof(uint64_t) || dtype_is_complex(out_type(kernel, 1)->dtype))
        return kernel_error(kernel, "needs a state of at least 128 bits, and an output that is not complex");
    uint64_t *state = memcpy(out_data(kernel, 0), in_data(kernel, 0), size);
    if (strcmp(ir_dict_text(kernel->op->attrs, "rng_algorithm", "DEFAULT"), "THREE_FRY") == 0)
        fill_threefry(state, out_type(kernel, 1), out_data(kernel, 1));
    else
        fill_philox(state, size / sizeof *state, out_type(kernel, 1), out_data(kernel, 1));
    return NULL;
}

/* In [0, 1). */
static double next_fraction(uint64_t *stream) {
    return (double)(random_next(stream) >> 11) * 0x1p-53;
}

shoal_status_t kernel_rng(kernel_t *kernel) {
    shoal_dtype_t dtype = out_type(kernel, 0)->dtype;
    uint64_t stream = random_next(&kernel->context->seed);
    bool normal = strcmp(ir_dict_text(kernel->op->attrs, "rng_distribution", "UNIFORM"), "NORMAL") == 0;
    double a = element_get_double(dtype, in_data(kernel, 0), 0), b = element_get_double(dtype, in_data(kernel, 1), 0);
    uint64_t low = element_get_int(dtype, in_data(kernel, 0), 0);
    uint64_t span = element_get_int(dtype, in_data(kernel, 1), 0) - low;
    char *out = out_data(kernel, 0);
    for (int64_t i = 0, count = ir_type_elements(out_type(kernel, 0)); i < count; i++) {
        if (normal) {
            double radius = sqrt(-2 * log(1 - next_fraction(&stream)));
            element_set_double(dtype, out, i, a + b * radius * cos(2 * M_PI * next_fraction(&stream)));
        } else if (dtype_is_float(dtype)) {
            double fraction = next_fraction(&stream);
            element_set_double(dtype, out, i, a * (1 - fraction) + b * fraction);
            if (element_get_double(dtype, out, i) >= b) /* rounded up to the open end */
                element_set_double(dtype, out, i, a);
        } else {
            element_set_int(dtype, out, i, (int64_t)(low + ((unsigned __int128)random_next(&stream) * span >> 64)));
        }
    }
    return NULL;
}
