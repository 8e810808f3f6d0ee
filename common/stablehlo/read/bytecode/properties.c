/* The attributes that ops store by position, in the order of their names.
 *
 * An op that gained attributes has a row for each form, and the number stored says which one it is. */
#include "common/stablehlo/read/bytecode/decoder.h"

typedef struct {
    ir_op_kind_t kind;
    const char *names; /* `?` follows one that may be absent, except in VHLO */
} property_row_t;

static const property_row_t rows[] = {
    {OP_ALL_GATHER, "all_gather_dim channel_handle? replica_groups use_global_device_ids?"},
    {OP_ALL_REDUCE, "channel_handle? replica_groups use_global_device_ids?"},
    {OP_ALL_TO_ALL, "channel_handle? concat_dimension replica_groups split_count split_dimension"},
    {OP_BATCH_NORM_GRAD, "epsilon feature_index"},
    {OP_BATCH_NORM_INFERENCE, "epsilon feature_index"},
    {OP_BATCH_NORM_TRAINING, "epsilon feature_index"},
    {OP_BROADCAST, "broadcast_sizes"},
    {OP_BROADCAST_IN_DIM, "broadcast_dimensions"},
    {OP_CHOLESKY, "lower?"},
    {OP_COLLECTIVE_BROADCAST, "channel_handle? replica_groups"},
    {OP_COLLECTIVE_BROADCAST, "channel_handle? has_dynamic_root? replica_groups"},
    {OP_COLLECTIVE_PERMUTE, "channel_handle? source_target_pairs"},
    {OP_COLLECTIVE_REDUCE, "channel_handle? has_dynamic_root? replica_groups use_global_device_ids?"},
    {OP_COMPARE, "compare_type? comparison_direction"},
    {OP_COMPOSITE, "composite_attributes? decomposition name version?"},
    {OP_CONCATENATE, "dimension"},
    {OP_CONSTANT, "value"},
    {OP_CONVOLUTION, "batch_group_count dimension_numbers feature_group_count lhs_dilation? padding? precision_config? "
                     "rhs_dilation? window_reversal? window_strides?"},
    {OP_CROSS_REPLICA_SUM, "replica_groups"},
    {OP_CUSTOM_CALL, "api_version? backend_config? call_target_name called_computations? has_side_effect? "
                     "operand_layouts? output_operand_aliases? result_layouts?"},
    {OP_CUSTOM_CALL, "api_version? backend_config? call_target_name called_computations? has_side_effect? "
                     "operand_layouts? output_operand_aliases? result_layouts? result_tilings?"},
    {OP_DOT, "precision_config?"},
    {OP_DOT_GENERAL, "dot_dimension_numbers precision_config?"},
    {OP_DOT_GENERAL, "algorithm? dot_dimension_numbers precision_config?"},
    {OP_DYNAMIC_BROADCAST_IN_DIM, "broadcast_dimensions known_expanding_dimensions? known_nonexpanding_dimensions?"},
    {OP_DYNAMIC_CONV, "batch_group_count dimension_numbers feature_group_count lhs_dilation? precision_config? "
                      "rhs_dilation? window_reversal? window_strides?"},
    {OP_DYNAMIC_GATHER, "dimension_numbers indices_are_sorted?"},
    {OP_DYNAMIC_IOTA, "iota_dimension"},
    {OP_DYNAMIC_SLICE, "slice_sizes"},
    {OP_EINSUM, "einsum_config"},
    {OP_FFT, "fft_length fft_type"},
    {OP_GATHER, "dimension_numbers indices_are_sorted? slice_sizes"},
    {OP_GET_DIMENSION_SIZE, "dimension"},
    {OP_GET_TUPLE_ELEMENT, "index"},
    {OP_INFEED, "infeed_config? layout?"},
    {OP_IOTA, "iota_dimension"},
    {OP_MAP, "dimensions"},
    {OP_OUTFEED, "outfeed_config?"},
    {OP_PAD, "edge_padding_high edge_padding_low interior_padding"},
    {OP_RECV, "channel_handle is_host_transfer?"},
    {OP_RECV, "channel_handle is_host_transfer? source_target_pairs?"},
    {OP_REDUCE, "dimensions"},
    {OP_REDUCE_PRECISION, "exponent_bits mantissa_bits"},
    {OP_REDUCE_SCATTER, "channel_handle? replica_groups scatter_dimension use_global_device_ids?"},
    {OP_REDUCE_WINDOW, "base_dilations? padding? window_dilations? window_dimensions window_strides?"},
    {OP_REVERSE, "dimensions"},
    {OP_RNG, "rng_distribution"},
    {OP_RNG_BIT_GENERATOR, "rng_algorithm"},
    {OP_SCATTER, "indices_are_sorted? scatter_dimension_numbers unique_indices?"},
    {OP_SELECT_AND_SCATTER, "padding? window_dimensions? window_strides?"},
    {OP_SEND, "channel_handle is_host_transfer?"},
    {OP_SEND, "channel_handle is_host_transfer? source_target_pairs?"},
    {OP_SET_DIMENSION_SIZE, "dimension"},
    {OP_SLICE, "limit_indices start_indices strides"},
    {OP_SORT, "dimension? is_stable?"},
    {OP_TORCH_INDEX_SELECT, "batch_dims dim"},
    {OP_TRANSPOSE, "permutation"},
    {OP_TRIANGULAR_SOLVE, "left_side lower transpose_a unit_diagonal"},
    {OP_UNARY_EINSUM, "einsum_config"},
    {OP_CHLO_BROADCAST_ADD, "broadcast_dimensions?"},
    {OP_CHLO_BROADCAST_COMPARE, "broadcast_dimensions? compare_type? comparison_direction"},
    {OP_CHLO_CONSTANT, "value"},
    {OP_CHLO_CONSTANT_LIKE, "value"},
    {OP_CHLO_RAGGED_DOT, "precision_config? ragged_dot_dimension_numbers"},
    {OP_CHLO_TOP_K, "k"},
    {OP_CHLO_TOP_K, "is_stable? k"},
    {OP_SDY_CONSTANT, "value"},
    {OP_SDY_MANUAL_COMPUTATION, "in_shardings manual_axes out_shardings"},
    {OP_SDY_NAMED_COMPUTATION, "in_shardings? name out_shardings?"},
    {OP_SDY_PROPAGATION_BARRIER, "allowed_direction"},
    {OP_SDY_RESHARD, "sharding"},
    {OP_SDY_SHARDING_CONSTRAINT, "sharding"},
    {OP_SDY_SHARDING_GROUP, "group_id"},
    {OP_CALL, "callee"},
    {OP_CALL, "callee no_inline?"},
    {OP_CALL, "arg_attrs? callee no_inline? res_attrs?"},
    {BYTECODE_FUNCTION, "arg_attrs? function_type res_attrs? sym_name sym_visibility?"},
    {BYTECODE_FUNCTION, "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?"},
    {BYTECODE_MESH, "mesh sym_name"},
    {BYTECODE_MODULE, "sym_name? sym_visibility?"},
};

/* The VHLO ops that store the fields of a struct one by one. The others store a channel's id as its handle. */
static const property_row_t vhlo_rows[] = {
    {OP_CONVOLUTION, "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "
                     "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
                     "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "
                     "output_spatial_dimensions padding precision_config rhs_dilation window_reversal window_strides"},
    {OP_DOT_GENERAL, "lhs_batching_dimensions lhs_contracting_dimensions precision_config rhs_batching_dimensions "
                     "rhs_contracting_dimensions"},
    {OP_DOT_GENERAL, "accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count "
                     "lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config "
                     "rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type"},
    {OP_DYNAMIC_CONV, "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "
                      "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
                      "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "
                      "output_spatial_dimensions precision_config rhs_dilation window_reversal window_strides"},
    {OP_DYNAMIC_GATHER, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"},
    {OP_DYNAMIC_GATHER, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
                        "start_index_map start_indices_batching_dims"},
    {OP_GATHER, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims slice_sizes start_index_map"},
    {OP_GATHER, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
                "slice_sizes start_index_map start_indices_batching_dims"},
    {OP_RECV, "channel_id channel_type is_host_transfer"},
    {OP_RECV, "channel_id channel_type is_host_transfer source_target_pairs"},
    {OP_SCATTER, "index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims unique_indices "
                 "update_window_dims"},
    {OP_SCATTER, "index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims "
                 "scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices update_window_dims"},
    {OP_SEND, "channel_id channel_type is_host_transfer"},
    {OP_SEND, "channel_id channel_type is_host_transfer source_target_pairs"},
};

static const char *find_names(const property_row_t *table, size_t table_count, ir_op_kind_t kind, size_t count) {
    for (size_t i = 0; i < table_count; i++) {
        size_t named = 1;
        for (const char *c = table[i].names; table[i].kind == kind && *c; c++)
            named += *c == ' ';
        if (table[i].kind == kind && named == count)
            return table[i].names;
    }
    return NULL;
}

static const char *names_of(ir_op_kind_t kind, bool is_vhlo, size_t count) {
    if (kind > OP_CHLO_BROADCAST_ADD && kind <= OP_CHLO_BROADCAST_ZETA && kind != OP_CHLO_BROADCAST_COMPARE)
        kind = OP_CHLO_BROADCAST_ADD;
    const char *names = is_vhlo ? find_names(vhlo_rows, COUNT_OF(vhlo_rows), kind, count) : NULL;
    names = names ? names : find_names(rows, COUNT_OF(rows), kind, count);
    if (!names && count == 1 && kind < OP_KIND_COUNT && (ir_op_traits(kind) & IR_ELEMENTWISE))
        return "result_accuracy?";
    return count ? names : "";
}

static void read_by_position(bytecode_t *self, const bytecode_op_name_t *name, ir_draft_t *draft) {
    enum { MOST_PROPERTIES = 32 };
    const char *start = self->reader->at;
    size_t count = 0;
    for (; !bytecode_at_end(self) && count < MOST_PROPERTIES; count++)
        (void)bytecode_varint(self);
    self->reader->at = start;
    bool is_vhlo = strcmp(name->dialect, "vhlo") == 0;
    const char *names = names_of(draft->kind, is_vhlo, count);
    if (!names)
        ir_reader_fail(self->reader, SHOAL_UNIMPLEMENTED,
                       "no known form of %s.%s has %zu attributes\n  export for an older version of StableHLO",
                       name->dialect, label_printable(name->name).text, count);
    while (*names) {
        size_t length = strcspn(names, "? ");
        const ir_attr_t *value = names[length] == '?' && !is_vhlo ? bytecode_optional_attr(self) : bytecode_attr(self);
        ir_draft_set(self->reader, draft, ir_string(self->module, names, length), value);
        names += length + strspn(names + length, "? ");
    }
}

void bytecode_properties(bytecode_t *self, const bytecode_op_name_t *name, ir_draft_t *draft) {
    size_t index = bytecode_index(self, bytecode_varint(self), self->properties.count, "set of properties");
    bytecode_span_t resume = bytecode_switch(self, self->properties.items[index]);
    if (name->is_registered)
        read_by_position(self, name, draft);
    else
        bytecode_attr_dict(self, draft);
    (void)bytecode_switch(self, resume);
}
