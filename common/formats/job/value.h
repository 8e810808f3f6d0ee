/* The data behind an argument: tensors in files, or numbers in the job file. Once bound, any thread may read it. */
#pragma once

#include "common/formats/data/view.h"
#include "common/formats/job/document.h"
#include "common/formats/job/order.h"

struct job_value {
    const document_node_t *from, *literal; /* one of the two */
    const char *tensor;                    /* its name in a file that has names */
    shoal_dtype_t raw;                     /* of the elements of a file without a header; or SHOAL_DTYPE_NONE */
    /* Set by value_open. Several views are the parts of a data set, or a value for each replica. */
    tensor_view_t *views;
    struct tensor_file **files; /* for each view; NULL for a literal's */
    size_t view_count;
    /* Set by value_bind. */
    job_kind_t kind;
    shoal_shape_t shape;  /* of what one replica gets */
    bool fills;           /* one number stands for every element */
    int64_t row_stride;   /* elements from one row to the next */
    int64_t *rows_before; /* [view_count + 1] */
};

/* Opens the slot's files, or converts its numbers to its element type. */
SHOAL_MUST_USE shoal_status_t value_open(job_t *job, job_slot_t *slot);
/* Checks the opened value against the slot, and gives the slot's open dimensions (-1) their sizes. In `bounded_mask`,
 * bit d says that the value may be smaller than dimension d. */
SHOAL_MUST_USE shoal_status_t value_bind(job_t *job, job_slot_t *slot, uint32_t bounded_mask);

/* Whether any of its elements is a NaN. */
bool value_has_nan(const job_value_t *self);
/* Writes a replica's whole value, of `self->shape`. */
SHOAL_MUST_USE shoal_status_t value_read(const job_value_t *self, int64_t replica, void *out_data);
/* Writes a replica's rows of a batch, then zeros up to `self->shape`. */
SHOAL_MUST_USE shoal_status_t value_read_batch(const job_value_t *self, const order_t *order, int64_t batch,
                                               int64_t replica, void *out_data);
