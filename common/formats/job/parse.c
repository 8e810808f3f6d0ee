#include <ctype.h>
#include <math.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/flags.h"
#include "common/formats/job/load.h"
#include "common/formats/job/value.h"
#include "common/tensor/dtype.h"

#define DEFAULT_CHECKPOINT_NS (600 * NS_PER_S)

#define PROGRAM_KEYS "program", "args", "results", "infeed", "outfeed", "options"
#define VALUE_KEYS "name", "prefix", "from", "value", "tensor", "format", "dataset", "stride"

/* Expands to a node and its key, as the getters take them. */
#define FIELD_OF(map, key) node_get(map, key), key

typedef enum { SLOT_ARGUMENT, SLOT_RESULT, SLOT_INFEED, SLOT_OUTFEED } slot_role_t;
typedef VEC(job_slot_t) parsed_slots_t;

static const char *const kind_names[] = {[JOB_PER_REPLICA] = "per_replica",
                                         [JOB_DISTRIBUTED] = "distributed",
                                         [JOB_BROADCAST] = "broadcast",
                                         [JOB_VARIABLE] = "variable",
                                         [JOB_CONSTANT] = "constant",
                                         [JOB_SEED] = "seed",
                                         [JOB_STEP] = "step",
                                         [JOB_MASK] = "mask",
                                         [JOB_COUNT] = "count"};

/* Refuses the keys that would do nothing for the argument's kind. */
static shoal_status_t check_keys_suit_kind(const job_slot_t *slot) {
    enum {
        ROWS = 1 << JOB_PER_REPLICA,
        VALUES = ROWS | 1 << JOB_DISTRIBUTED | 1 << JOB_BROADCAST | 1 << JOB_VARIABLE | 1 << JOB_CONSTANT
    };
    static const struct {
        const char *key;
        unsigned kinds;
    } uses[] = {{"from", VALUES},
                {"value", VALUES},
                {"tensor", VALUES},
                {"format", VALUES},
                {"stride", ROWS},
                {"batch", ROWS},
                {"mirrored", 1 << JOB_VARIABLE},
                {"from_replica_0", 1 << JOB_VARIABLE},
                {"dataset", ROWS | 1 << JOB_MASK | 1 << JOB_COUNT}};
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (node_get(slot->node, uses[i].key) && !(uses[i].kinds >> slot->kind & 1))
            return slot_error(slot, "remove the key, or change the kind", "kind %s takes no `%s`",
                              kind_names[slot->kind], uses[i].key);
    return NULL;
}

/* Appends one dimension of a sharding: an axis, a count, null, or a list of axes. */
static shoal_status_t write_dimension(const document_node_t *dimension, text_t *text) {
    bool several = dimension->kind == NODE_LIST;
    text_puts(text, several ? "(" : "");
    for (size_t i = 0; i < node_length(dimension); i++) {
        const document_node_t *axis = node_item(dimension, i);
        if (axis->kind != NODE_SCALAR)
            return node_error(axis, "put quotes around the whole sharding, as in \"[data, ?]\"",
                              "a sharding lists axes, counts of tiles or _");
        text_printf(text, "%s%s", i ? ", " : "", axis->text ? axis->text : "_");
        if (text->size > (size_t)SHOAL_MAX_RANK * MAX_NAME_BYTES) /* aliases can repeat a list many times */
            return node_error(dimension, "use fewer axes, or shorter names", "the sharding is too long");
    }
    text_puts(text, several ? ")" : "");
    return NULL;
}

/* Without quotes, YAML reads `[data, _]` as a list. */
static shoal_status_t parse_sharding(job_t *job, job_slot_t *slot) {
    const document_node_t *node = node_get(slot->node, "sharding");
    if (!node || node->kind != NODE_LIST)
        return node_text(node, "sharding", &slot->sharding);
    text_t text = {0};
    shoal_status_t status = NULL;
    for (size_t i = 0; !status && i < node->count; i++) {
        text_puts(&text, i ? ", " : "");
        status = write_dimension(node->items[i], &text);
    }
    slot->sharding = arena_printf(&job->arena, "[%s]", text_string(&text));
    text_free(&text);
    return status;
}

static shoal_status_t parse_value(job_t *job, job_slot_t *slot) {
    static const char *const formats[] = {"tensor", "bytes", "i8",  "u16",  "i16", "u32", "i32",
                                          "u64",    "i64",   "f16", "bf16", "f32", "f64"};
    const document_node_t *node = slot->node;
    job_value_t value = {.from = node_get(node, "from"), .literal = node_get(node, "value")};
    int format = 0;
    TRY(node_text(FIELD_OF(node, "tensor"), &value.tensor));
    TRY(node_choice(FIELD_OF(node, "format"), formats, COUNT_OF(formats), &format));
    value.raw = strcmp(formats[format], "bytes") == 0 ? SHOAL_U8 : dtype_find(formats[format], strlen(formats[format]));
    if (value.from && value.literal)
        return slot_error(slot, "keep one of them", "it has both `from` and `value`");
    if (node_length(value.from) || value.literal)
        slot->value = arena_copy(&job->arena, &value, sizeof value);
    else if (slot->kind == JOB_PER_REPLICA || slot->kind == JOB_BROADCAST || slot->kind == JOB_CONSTANT)
        return slot_error(slot, "add `from: FILE` or `value: NUMBER`", "it has no value");
    TRY(node_text(FIELD_OF(node, "dataset"), &slot->dataset_name));
    return node_int(FIELD_OF(node, "stride"), 1, MAX_TENSOR_BYTES, &slot->stride);
}

static shoal_status_t parse_argument(job_t *job, job_slot_t *slot) {
    const document_node_t *node = slot->node;
    int kind = -1;
    TRY(node_choice(FIELD_OF(node, "kind"), kind_names, COUNT_OF(kind_names), &kind));
    if (kind < 0)
        return slot_error(slot, "add `kind: variable`, `per_replica`, `broadcast` or another", "it has no kind");
    slot->kind = (job_kind_t)kind;
    TRY(check_keys_suit_kind(slot));
    TRY(parse_sharding(job, slot));
    TRY(node_bool(FIELD_OF(node, "mirrored"), &slot->mirrored));
    TRY(node_bool(FIELD_OF(node, "from_replica_0"), &slot->from_replica_0));
    if (slot->mirrored && slot->from_replica_0)
        return slot_error(slot, "keep `mirrored` if every replica computes the same update, and otherwise the other",
                          "it has both `mirrored` and `from_replica_0`");
    TRY(node_bool(FIELD_OF(node, "fast_memory"), &slot->fast_memory));
    TRY(node_int(FIELD_OF(node, "batch"), 1, INT32_MAX, &slot->batch_rows));
    return parse_value(job, slot);
}

static shoal_status_t parse_result(job_t *job, const job_program_t *program, job_slot_t *slot) {
    static const char *const reductions[] = {"sum", "mean"};
    int reduction = -1;
    TRY(parse_sharding(job, slot));
    TRY(node_choice(FIELD_OF(slot->node, "reduce"), reductions, COUNT_OF(reductions), &reduction));
    slot->reduce = (job_reduce_t)(JOB_REDUCE_SUM + reduction);
    if (program->role != JOB_ROLE_EVALUATE && slot->reduce)
        return slot_error(slot, "remove it; results.jsonl has each replica's value", "only an evaluation has `reduce`");
    if (program->role == JOB_ROLE_EVALUATE && slot->updates)
        return slot_error(slot, "give the result a name instead", "an evaluation cannot update a variable");
    if (program->role == JOB_ROLE_EVALUATE && slot->name && !slot->reduce)
        return slot_error(slot,
                          "let the program return a sum over its real rows; then `reduce: sum` reports the total, and "
                          "`reduce: mean` divides it by the rows",
                          "it does not say how batches are combined");
    return NULL;
}

static shoal_status_t parse_name(job_t *job, const document_node_t *entry, const char *key, size_t index,
                                 const char **out_name) {
    const document_node_t *names = node_get(entry, key);
    const char *prefix = "", *name = NULL;
    TRY(node_text(FIELD_OF(entry, "prefix"), &prefix));
    TRY(node_text(node_length(names) ? node_item(names, index) : NULL, key, &name));
    if (!name)
        return NULL;
    if (strlen(prefix) + strlen(name) > MAX_NAME_BYTES)
        return node_error(names, "shorten it", "a name is past the limit of %d bytes", MAX_NAME_BYTES);
    *out_name = arena_printf(&job->arena, "%s%s", prefix, name);
    return NULL;
}

static shoal_status_t check_entry_keys(const document_node_t *entry, slot_role_t role) {
    static const char *const argument[] = {VALUE_KEYS, "kind",     "shape",          "batch",
                                           "sharding", "mirrored", "from_replica_0", "fast_memory"};
    static const char *const result[] = {"name", "prefix", "updates", "sharding", "reduce"};
    static const char *const infeed[] = {VALUE_KEYS, "per_step"};
    static const char *const outfeed[] = {"name", "prefix"};
    switch (role) {
    case SLOT_ARGUMENT: return node_check_map(entry, "an argument", argument, COUNT_OF(argument));
    case SLOT_RESULT: return node_check_map(entry, "a result", result, COUNT_OF(result));
    case SLOT_INFEED: return node_check_map(entry, "an infeed", infeed, COUNT_OF(infeed));
    default: return node_check_map(entry, "an outfeed", outfeed, COUNT_OF(outfeed));
    }
}

static shoal_status_t parse_slot(job_t *job, job_program_t *program, slot_role_t role, size_t index, job_slot_t *slot) {
    static const char *const nouns[] = {"argument", "result", "infeed", "outfeed"};
    slot->noun = nouns[role];
    slot->dataset_name = role == SLOT_INFEED ? "infeed" : "";
    slot->per_step = 1;
    TRY(parse_name(job, slot->node, "name", index, &slot->name));
    TRY(parse_name(job, slot->node, "updates", index, &slot->updates));
    if (role == SLOT_RESULT)
        return parse_result(job, program, slot);
    if (!slot->name)
        return node_error(slot->node, "add `name: NAME`", "an %s has no name", slot->noun);
    TRY(node_int(FIELD_OF(slot->node, "per_step"), 1, INT32_MAX, &slot->per_step));
    return role == SLOT_ARGUMENT ? parse_argument(job, slot) : role == SLOT_INFEED ? parse_value(job, slot) : NULL;
}

/* An entry with a list of names stands for one slot for each. */
static shoal_status_t parse_entry(job_t *job, job_program_t *program, const document_node_t *entry, slot_role_t role,
                                  parsed_slots_t *slots) {
    TRY(check_entry_keys(entry, role));
    const document_node_t *names = node_get(entry, "name"), *updates = node_get(entry, "updates");
    if (names && updates && node_length(names) != node_length(updates))
        return node_error(entry, "give as many of each", "`name` lists %zu and `updates` %zu", node_length(names),
                          node_length(updates));
    size_t count = names ? node_length(names) : updates ? node_length(updates) : 1;
    job->items += count;
    if (job->items > MAX_JOB_ITEMS)
        return node_error(entry, "is an alias repeated by mistake?", "the job is past the limit of %d items",
                          MAX_JOB_ITEMS);
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(slots, (job_slot_t){.node = entry});
        TRY(parse_slot(job, program, role, i, &slots->items[slots->count - 1]));
    }
    return NULL;
}

static shoal_status_t parse_slots(job_t *job, job_program_t *program, const char *key, slot_role_t role,
                                  job_slots_t *out_slots) {
    const document_node_t *list = node_get(program->node, key);
    parsed_slots_t slots = {0};
    shoal_status_t status = NULL;
    for (size_t i = 0; i < node_length(list) && !status; i++)
        status = parse_entry(job, program, node_item(list, i), role, &slots);
    *out_slots = (job_slots_t){arena_copy(&job->arena, slots.items, slots.count * sizeof(job_slot_t)), slots.count};
    VEC_FREE(&slots);
    return status;
}

/* A scalar for a reader that does not know YAML's ways of writing numbers and truth. */
static const char *plain_text(job_t *job, const document_node_t *node) {
    document_number_t number;
    if (!node_number(node, &number) || !isfinite(number.real))
        return node->text;
    if (isalpha((unsigned char)*node->text))
        return number.magnitude ? "true" : "false";
    return arena_printf(&job->arena, "%.17g", number.real);
}

/* A program's own switches go before the job's. */
static shoal_status_t parse_options(job_t *job, const document_node_t *root, job_program_t *program) {
    static const char *const shardings[] = {"auto"};
    const document_node_t *own = program->node == root ? NULL : node_get(program->node, "options");
    const document_node_t *maps[] = {node_get(root, "options"), own};
    size_t count = 0, room = (maps[0] ? maps[0]->count : 0) + (own ? own->count : 0) + 3;
    const char **options = ARENA_ARRAY(&job->arena, const char *, room);
    options[count++] = "shard_updates=true"; /* the file's own setting comes later, and wins */
    int sharding = -1;
    TRY(node_choice(FIELD_OF(root, "sharding"), shardings, COUNT_OF(shardings), &sharding));
    if (sharding == 0)
        options[count++] = "sharding=auto";
    for (size_t m = 0; m < COUNT_OF(maps); m++) {
        if (maps[m] && maps[m]->kind != NODE_MAP)
            return node_error(maps[m], "write `options: {key: value}`", "options must be a mapping");
        for (size_t i = 0; maps[m] && i < maps[m]->count; i++) {
            const char *key = maps[m]->keys[i]->text, *value = NULL;
            TRY(node_text(maps[m]->items[i], "an option", &value));
            if (maps[m] == own || !own || !node_get(own, key))
                options[count++] = arena_printf(&job->arena, "%s=%s", key, plain_text(job, maps[m]->items[i]));
        }
    }
    program->options = (wire_STRS){options, count};
    return NULL;
}

static shoal_status_t parse_program(job_t *job, const document_node_t *root, const document_node_t *node,
                                    job_role_t role) {
    static const char *const keys[] = {PROGRAM_KEYS, "every"};
    if (node != root)
        TRY(node_check_map(node, "a program", keys, COUNT_OF(keys) - (role == JOB_ROLE_INIT)));
    if (job->programs.count == MAX_JOB_PROGRAMS)
        return node_error(node, "join some of them", "the job is past the limit of %d programs", MAX_JOB_PROGRAMS);
    job_program_t *program = ARENA_NEW(&job->arena, job_program_t);
    *program = (job_program_t){.node = node, .role = role, .every = role == JOB_ROLE_STEP};
    VEC_PUSH(&job->programs, program);
    job->init = role == JOB_ROLE_INIT ? program : job->init;
    job->evaluate = role == JOB_ROLE_EVALUATE ? program : job->evaluate;
    TRY(node_text(FIELD_OF(node, "program"), &program->path));
    if (!program->path)
        return node_error(node, "add `program: FILE`, with StableHLO in that file", "no program is named");
    program->path = job_resolve_path(job, program->path);
    TRY(node_int(FIELD_OF(node, "every"), 1, MAX_JOB_STEPS, &program->every));
    TRY(parse_slots(job, program, "args", SLOT_ARGUMENT, &program->args));
    TRY(parse_slots(job, program, "results", SLOT_RESULT, &program->results));
    TRY(parse_slots(job, program, "infeed", SLOT_INFEED, &program->infeed));
    TRY(parse_slots(job, program, "outfeed", SLOT_OUTFEED, &program->outfeed));
    if (role != JOB_ROLE_STEP && (program->infeed.count || program->outfeed.count))
        return node_error(node, "use arguments and results here", "only a step has an infeed or an outfeed");
    return parse_options(job, root, program);
}

static shoal_status_t parse_programs(job_t *job, const document_node_t *root) {
    static const char *const own_keys[] = {"program", "args", "results", "infeed", "outfeed"};
    const document_node_t *list = node_get(root, "programs"), *init = node_get(root, "init"),
                          *evaluate = node_get(root, "evaluate");
    for (size_t i = 0; node_length(list) && i < COUNT_OF(own_keys); i++)
        if (node_get(root, own_keys[i]))
            return node_error(node_get(root, own_keys[i]), "move it into an entry of `programs`",
                              "a job with `programs` has no `%s` of its own", own_keys[i]);
    if (!node_length(list))
        TRY(parse_program(job, root, root, JOB_ROLE_STEP));
    for (size_t i = 0; i < node_length(list); i++)
        TRY(parse_program(job, root, node_item(list, i), JOB_ROLE_STEP));
    if (init)
        TRY(parse_program(job, root, init, JOB_ROLE_INIT));
    return evaluate ? parse_program(job, root, evaluate, JOB_ROLE_EVALUATE) : NULL;
}

static shoal_status_t parse_length(job_t *job, const document_node_t *root) {
    const document_node_t *steps = node_get(root, "steps"), *epochs = node_get(root, "epochs");
    if (steps && epochs && !steps->line != !epochs->line) /* the command line wins */
        *(steps->line ? &steps : &epochs) = NULL;
    if (steps && epochs)
        return node_error(epochs, "keep one of them", "the job has both `steps` and `epochs`");
    if (!steps && !epochs)
        return node_error(root, "add `steps: N` or `epochs: N`", "the job does not say how long to run");
    document_number_t number = {0};
    if (epochs && (!node_number(epochs, &number) || !(number.real > 0) || isinf(number.real)))
        return node_error(epochs, "write it as 3 or 0.5", "epochs must be a number above zero");
    job->epochs = number.real;
    return node_int(steps, "steps", 0, MAX_JOB_STEPS, &job->steps);
}

static shoal_status_t parse_seed_and_timeout(job_t *job, const document_node_t *root) {
    const document_node_t *seed = node_get(root, "seed"), *timeout = node_get(root, "timeout");
    document_number_t number = {0};
    if (seed && (!node_number(seed, &number) || !number.is_integer || number.negative))
        return node_error(seed, "choose one from 0 to 2^64 - 1", "the seed must be a whole number");
    job->seed = number.magnitude;
    if (timeout && (!timeout->text || !flags_read_duration(plain_text(job, timeout), &job->timeout_ns)))
        return node_error(timeout, "write it as 30s, 500ms or 10m", "the timeout must be a time");
    return NULL;
}

static shoal_status_t parse_record(job_t *job, const document_node_t *record) {
    size_t count = node_length(record);
    int64_t *steps = ARENA_ARRAY(&job->arena, int64_t, count);
    job->recorded_steps.items = steps;
    for (size_t i = 0; i < count; i++) {
        const document_node_t *item = node_item(record, i);
        document_number_t number = {0};
        if (item->text && strcasecmp(item->text, "nan") == 0)
            job->records_nan = true;
        else if (node_number(item, &number) && number.is_integer && !number.negative)
            steps[job->recorded_steps.count++] = (int64_t)number.magnitude;
        else
            return node_error(item, "write `record: nan`, `record: 12` or a list of these",
                              "what to record must be a step's number, or nan");
    }
    return NULL;
}

static shoal_status_t parse_checkpoint(job_t *job, const document_node_t *node) {
    static const char *const keys[] = {"every", "keep"};
    job->checkpoint.period_ns = DEFAULT_CHECKPOINT_NS;
    if (!node)
        return NULL;
    TRY(node_check_map(node, "`checkpoint`", keys, COUNT_OF(keys)));
    TRY(node_int(FIELD_OF(node, "keep"), 1, INT32_MAX, &job->checkpoint.keep));
    const document_node_t *every = node_get(node, "every");
    job->checkpoint.asked_for = true;
    if (!every)
        return NULL;
    job->checkpoint.period_ns = 0;
    if (node_number(every, &(document_number_t){0}))
        return node_int(every, "every", 1, MAX_JOB_STEPS, &job->checkpoint.steps);
    if (every->text && (strcmp(every->text, "never") == 0 ||
                        (flags_read_duration(every->text, &job->checkpoint.period_ns) && job->checkpoint.period_ns)))
        return NULL;
    return node_error(every, "write it as 1000, 10m or never", "`every` must be a number of steps, or a time");
}

static shoal_status_t parse_accounting(job_t *job, const document_node_t *root) {
    const document_node_t *cost = node_get(root, "joules_per_byte");
    document_number_t number = {0};
    if (cost && (!node_number(cost, &number) || !(number.real > 0 && number.real <= MAX_JOULES_PER_BYTE)))
        return node_error(cost, "write it as 1e-9", "joules_per_byte must be a number above 0, and at most %g",
                          MAX_JOULES_PER_BYTE);
    job->joules_per_byte = number.real;
    return node_bool(FIELD_OF(root, "accounting"), &job->accounts_launches);
}

shoal_status_t job_parse(job_t *job, const document_node_t *root) {
    static const char *const keys[] = {PROGRAM_KEYS,      "programs", "init",     "evaluate",   "name",
                                       "replicas",        "cores",    "topology", "assignment", "sharding",
                                       "steps",           "epochs",   "seed",     "shuffle",    "remainder",
                                       "copies",          "timeout",  "record",   "checkpoint", "accounting",
                                       "joules_per_byte", "allow_nan"};
    static const char *const remainders[] = {[JOB_WRAP] = "wrap", [JOB_PAD] = "pad", [JOB_DROP] = "drop"};
    int remainder = JOB_WRAP;
    if (root->kind == NODE_SCALAR && !root->text)
        return node_error(root, "a job needs at least `program` and `steps`", "the job file is empty");
    TRY(node_check_map(root, "a job", keys, COUNT_OF(keys)));
    TRY(parse_name(job, root, "name", 0, &job->name));
    TRY(node_int(FIELD_OF(root, "replicas"), 1, MAX_LOGICAL_DEVICES, &job->replicas));
    TRY(node_int(FIELD_OF(root, "cores"), 1, MAX_LOGICAL_DEVICES, &job->cores));
    TRY(node_int(FIELD_OF(root, "copies"), 1, MAX_WORKERS, &job->copies));
    TRY(node_bool(FIELD_OF(root, "shuffle"), &job->shuffle));
    TRY(node_choice(FIELD_OF(root, "remainder"), remainders, COUNT_OF(remainders), &remainder));
    job->remainder = (job_remainder_t)remainder;
    TRY(parse_seed_and_timeout(job, root));
    TRY(parse_record(job, node_get(root, "record")));
    job->allows_nan = job->records_nan;
    TRY(node_bool(FIELD_OF(root, "allow_nan"), &job->allows_nan));
    TRY(parse_checkpoint(job, node_get(root, "checkpoint")));
    TRY(parse_accounting(job, root));
    TRY(parse_programs(job, root));
    return parse_length(job, root);
}
