/* The phases of job_load, and what they share. */
#pragma once

#include "common/formats/job/document.h"
#include "common/formats/job/job.h"
#include "common/stablehlo/ir/ir.h"

/* From the document to the job, with no other file opened. */
SHOAL_MUST_USE shoal_status_t job_parse(job_t *job, const document_node_t *root);
/* Reads the programs and the data, and checks the job against them. */
SHOAL_MUST_USE shoal_status_t job_bind(job_t *job, const document_node_t *root, bool without_data);
/* Refuses entries that have the program's own names, in another order. `module` is as it was read. */
SHOAL_MUST_USE shoal_status_t job_check_names(const job_program_t *program, const ir_module_t *module);
/* Reads the topology and the assignment, once the replicas and the cores are known. */
SHOAL_MUST_USE shoal_status_t job_place(job_t *job, const document_node_t *root);

/* A path in the job file, as one that can be opened. */
const char *job_resolve_path(job_t *job, const char *path);
/* Adds the remedy to the error of a file that cannot be opened. Takes `status`; success passes through. */
SHOAL_MUST_USE shoal_status_t job_explain_path(const job_t *job, shoal_status_t status);

/* `file:line: argument "x": <format>`, with `remedy` on the next line. */
#define slot_error(slot, remedy, ...) slot_locate(slot, BAD_INPUT(remedy, __VA_ARGS__))
/* Puts the same before an error. Takes `status`; success passes through. */
SHOAL_MUST_USE shoal_status_t slot_locate(const job_slot_t *slot, shoal_status_t status);

static inline uint64_t job_name_key(const char *name) {
    return hash_checksum(name, strlen(name)).low;
}
