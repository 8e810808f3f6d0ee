/* What makes a job the same job, for its checkpoints. */
#include "common/base/bounds.h"
#include "common/formats/data/tensor_file.h"
#include "common/formats/job/job.h"
#include "common/formats/job/value.h"

#define SAMPLES 256
#define SAMPLE_BYTES (256 * KIB)

static void add_number(text_t *facts, uint64_t number) {
    text_append(facts, &number, sizeof number);
}

static void add_bytes(text_t *facts, const void *data, size_t size) {
    size_t stride = MAX(SAMPLE_BYTES, size / SAMPLES);
    add_number(facts, size);
    for (size_t at = 0; at < size; at += stride)
        add_number(facts, hash_checksum((const char *)data + at, MIN(SAMPLE_BYTES, size - at)).low);
}

static void add_slots(text_t *facts, const job_slots_t *slots, bool with_data) {
    VEC_EACH (slot, slots) {
        text_printf(facts, "%s/%s/", slot->name ? slot->name : "", slot->updates ? slot->updates : "");
        add_number(facts, slot->kind);
        add_number(facts, slot->stride);
        for (size_t i = 0; slot->value && (with_data || slot->value->literal) && i < slot->value->view_count; i++) {
            const tensor_view_t *view = &slot->value->views[i];
            add_bytes(facts, view->data, shoal_shape_size(&view->shape));
        }
    }
}

/* Frees `facts`. */
static uint64_t digest_of(text_t *facts) {
    uint64_t digest = hash_checksum(facts->data, facts->size).low;
    text_free(facts);
    return digest;
}

static uint64_t of_training(const job_t *self, bool with_data) {
    text_t facts = {0};
    text_puts(&facts, with_data ? "" : self->name);
    add_number(&facts, self->seed);
    add_number(&facts, self->shuffle);
    add_number(&facts, self->remainder);
    VEC_EACH (entry, &self->programs) {
        const job_program_t *program = *entry;
        if (program->role == JOB_ROLE_EVALUATE)
            continue;
        add_bytes(&facts, program->bytes.data, program->bytes.size);
        add_number(&facts, program->every);
        add_slots(&facts, &program->args, with_data);
        add_slots(&facts, &program->results, with_data);
        add_slots(&facts, &program->infeed, with_data);
    }
    return digest_of(&facts);
}

static uint64_t of_options(const job_t *self) {
    text_t facts = {0};
    VEC_EACH (entry, &self->programs) {
        const job_program_t *program = *entry;
        if (program->role != JOB_ROLE_STEP)
            continue;
        VEC_EACH (option, &program->options)
            text_printf(&facts, "%s\n", *option);
        for (int side = 0; side < 2; side++)
            VEC_EACH (slot, side ? &program->results : &program->args)
                text_printf(&facts, "%s\n", slot->sharding ? slot->sharding : "");
    }
    return digest_of(&facts);
}

job_digests_t job_digests(const job_t *self) {
    bool is_sampled = false;
    for (size_t i = 0; i < self->training_file_count; i++)
        is_sampled |= self->files.items[i]->content->size > SAMPLES * SAMPLE_BYTES;
    return (job_digests_t){of_training(self, true), is_sampled, of_training(self, false), of_options(self)};
}
