/* Rules of linear algebra, FFTs, batch normalization, random numbers and top_k. */
#include "common/stablehlo/verify/rule.h"

static extent_t square_matrices(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 0));
    REQUIRE(self, extent.rank >= 2 && verify_sizes_fit(extent.sizes[extent.rank - 2], extent.sizes[extent.rank - 1]),
            "the first operand must hold square matrices, not %s", verify_extent_label(&extent).text);
    (void)verify_flag(self, "lower");
    return extent;
}

void verify_rule_cholesky(verifier_t *self) {
    (void)square_matrices(self);
    verify_rule_elementwise(self);
}

void verify_rule_triangular_solve(verifier_t *self) {
    extent_t extent = square_matrices(self);
    (void)verify_flag(self, "unit_diagonal");
    (void)verify_choice(self, "transpose_a", "NO_TRANSPOSE TRANSPOSE ADJOINT", -1);
    extent.sizes[extent.rank - (verify_flag(self, "left_side") ? 1 : 2)] = IR_DYNAMIC;
    verify_join(self, &extent, operand_type(self, 1), "b");
    verify_like_element(self, operand_type(self, 1), operand_type(self, 0), "b");
    verify_like_element(self, result_type(self, 0), operand_type(self, 0), "the result");
    verify_result_extent(self, 0, &extent);
}

void verify_rule_fft(verifier_t *self) {
    enum { FFT, IFFT, RFFT, IRFFT };
    int type = verify_choice(self, "fft_type", "FFT IFFT RFFT IRFFT", -1);
    const ir_type_t *operand = operand_type(self, 0), *result = result_type(self, 0);
    ir_ints_t lengths = verify_list(self, self->op->attrs, "fft_length");
    REQUIRE(self, lengths.count >= 1 && lengths.count <= (size_t)MIN(3, operand->rank),
            "fft_length must have 1 to 3 items, and no more than the operand's rank");
    const ir_type_t *spectrum = type == RFFT ? result : operand, *signal = type == RFFT ? operand : result;
    verify_kind(self, spectrum, KIND_COMPLEX, type == RFFT ? "the result" : "the operand");
    verify_dtype(self, signal, type < RFFT ? spectrum->dtype : dtype_info(spectrum->dtype)->component,
                 type == RFFT ? "the operand" : "the result");
    extent_t full = verify_extent(operand);
    for (size_t i = 0; i < lengths.count; i++) {
        REQUIRE(self, lengths.items[i] >= 0, "fft_length must not be negative");
        full.sizes[full.rank - lengths.count + i] = verify_size(self, lengths.items[i]);
    }
    extent_t half = full;
    int64_t *last = &half.sizes[half.rank - 1];
    *last = type >= RFFT && *last ? *last / 2 + 1 : *last;
    verify_join(self, type == IRFFT ? &half : &full, operand, "for this fft_length, the operand");
    verify_result_extent(self, 0, type == RFFT ? &half : &full);
}

/* The first operand and result, and grad_output, are whole; the rest have an element for each feature. */
void verify_rule_batch_norm(verifier_t *self) {
    const ir_op_t *op = self->op;
    (void)verify_required(self, "epsilon", IR_ATTR_FLOAT);
    extent_t whole = verify_extent(operand_type(self, 0));
    extent_t features = {
        1, {whole.sizes[verify_axis(self, verify_int(self, "feature_index"), whole.rank, "feature_index")]}};
    for (size_t i = 1; i < op->operand_count; i++) {
        bool is_whole = op->kind == OP_BATCH_NORM_GRAD && i == 4;
        verify_like_element(self, operand_type(self, i), operand_type(self, 0), "an operand");
        verify_join(self, is_whole ? &whole : &features, operand_type(self, i),
                    is_whole ? "grad_output" : "a per-feature operand");
    }
    for (size_t i = 0; i < op->result_count; i++) {
        verify_like_element(self, result_type(self, i), operand_type(self, 0), "a result");
        verify_result_extent(self, i, i ? &features : &whole);
    }
}

void verify_rule_rng(verifier_t *self) {
    bool is_normal = verify_choice(self, "rng_distribution", "UNIFORM NORMAL", -1);
    verify_kind(self, result_type(self, 0), is_normal ? KIND_FLOAT : KIND_BOOL | KIND_INTEGER | KIND_FLOAT,
                "the result");
    for (size_t i = 0; i < 2; i++) {
        verify_scalar(self, operand_type(self, i), i ? "b" : "a");
        verify_same_element(self, operand_type(self, i), result_type(self, 0), i ? "b" : "a");
    }
    verify_index_vector(self, 2, result_type(self, 0)->rank, "the shape operand");
}

void verify_rule_rng_bits(verifier_t *self) {
    (void)verify_choice(self, "rng_algorithm", "DEFAULT THREE_FRY PHILOX", -1);
    verify_kind(self, result_type(self, 1), KIND_INTEGER | KIND_FLOAT, "the output");
    verify_result_type(self, 0, operand_type(self, 0));
}

void verify_rule_top_k(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 0));
    int64_t k = verify_int(self, "k");
    REQUIRE(self, extent.rank, "the operand must not be a scalar");
    int64_t *last = &extent.sizes[extent.rank - 1];
    REQUIRE(self, k >= 0 && (*last < 0 || k <= *last), "k, %" PRId64 ", does not fit the last dimension of %s", k,
            TYPE_TEXT(operand_type(self, 0)));
    *last = k;
    verify_result(self, 0, &extent, operand_type(self, 0));
    verify_dtype(self, result_type(self, 1), SHOAL_I32, "the indices");
    verify_result_extent(self, 1, &extent);
}
