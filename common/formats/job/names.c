/* Finds entries that have the program's own names, in another order than the program's.
 *
 * Entries are matched by position, and a job may name them as it likes, so one name that the program has elsewhere
 * proves nothing: w1 and w2 are good names for %w0 and %w1. Names that have changed places with each other are a slip.
 * It is an easy one to make, since JAX sorts a dictionary's leaves by their keys. */
#include "common/base/map.h"
#include "common/formats/job/load.h"

/* Between the parts of a name such as params['dense'].kernel, which a job may call dense.kernel or kernel. */
#define SEPARATORS "[]'\"./"

typedef struct {
    const job_slot_t *slot;
    uint64_t key;     /* of the job's name for it */
    bool is_in_place; /* that is one of the program's names for it */
    size_t walk;      /* 1 + the place from which it was first reached */
} place_t;

typedef struct {
    place_t *places;
    size_t count;
    map_t owners; /* by key, the first place that the program gives such a name */
} naming_t;

/* Takes the last part off a name, and adds it to `key`. False if there is none. */
static bool take_last_part(const char *name, size_t *length, uint64_t *key) {
    while (*length && strchr(SEPARATORS, name[*length - 1]))
        --*length;
    size_t end = *length;
    while (*length && !strchr(SEPARATORS, name[*length - 1]))
        --*length;
    if (end)
        *key = hash_mix(*key + hash_checksum(name + *length, end - *length).low);
    return end;
}

static const char *name_of(const job_slot_t *slot) {
    return slot->updates ? slot->updates : slot->name ? slot->name : "";
}

static naming_t naming_start(const job_slots_t *slots) {
    naming_t self = {NEW_ARRAY(place_t, slots->count), .count = slots->count};
    for (size_t i = 0; i < self.count; i++) {
        const char *name = name_of(self.places[i].slot = &slots->items[i]);
        for (size_t length = strlen(name); take_last_part(name, &length, &self.places[i].key);)
            continue;
    }
    return self;
}

static void add_own_name(naming_t *self, size_t index, const char *name, size_t length) {
    place_t *place = &self->places[index];
    for (uint64_t key = 0; take_last_part(name, &length, &key);) {
        place->is_in_place |= key == place->key;
        if (!map_get(&self->owners, key))
            map_put(&self->owners, key, place);
    }
}

static void add_own_string(naming_t *self, size_t index, const char *name) {
    add_own_name(self, index, name, name ? strlen(name) : 0);
}

/* Where the program has the name that the job gives this place, if that is elsewhere. */
static place_t *rightful_place(const naming_t *self, const place_t *place) {
    return place->is_in_place ? NULL : map_get(&self->owners, place->key);
}

/* Frees `self`. `key` is the list's, in the job file. */
static shoal_status_t naming_judge(naming_t *self, const char *key) {
    shoal_status_t status = NULL;
    for (size_t first = 0; first < self->count && !status; first++) {
        place_t *place = &self->places[first];
        for (; place && !place->walk; place = rightful_place(self, place))
            place->walk = first + 1;
        if (!place || place->walk != first + 1)
            continue;
        const place_t *rightful = rightful_place(self, place);
        status = slot_error(place->slot,
                            "entries are matched by position: list them in the program's order, or if this one is "
                            "meant, give them names that the program does not use",
                            "it is number %td in `%s`, but the program has it as number %td, where the job has \"%s\"",
                            place - self->places + 1, key, rightful - self->places + 1,
                            label_printable(name_of(rightful->slot)).text);
    }
    free(self->places);
    map_free(&self->owners);
    return status;
}

/* In text an argument is %name, and its location is that of the sigil. */
static void add_names_in_text(naming_t *self, const ir_module_t *module, const ir_function_t *main) {
    const char *line = module->text;
    uint32_t number = module->lines_before + 1;
    for (size_t i = 0; line && i < self->count; i++) {
        ir_place_t place = main->argument_locs[i] ? main->argument_locs[i]->text : (ir_place_t){0};
        for (; *line && number < place.line; number++)
            line += strcspn(line, "\n"), line += *line == '\n';
        size_t at = line - module->text + place.column - 1;
        if (place.column && at < module->text_size && module->text[at] == '%')
            add_own_name(self, i, module->text + at + 1, strcspn(module->text + at + 1, ": \t\r\n"));
    }
}

shoal_status_t job_check_names(const job_program_t *program, const ir_module_t *module) {
    const ir_function_t *main = ir_module_find(module, "main");
    /* The counts differ where there are tuples, whose members have no names. */
    if (main->body->argument_count == program->args.count) {
        naming_t naming = naming_start(&program->args);
        for (size_t i = 0; i < naming.count; i++) {
            add_own_string(&naming, i, main->argument_locs[i] ? main->argument_locs[i]->name : NULL);
            add_own_string(&naming, i, ir_dict_text(main->argument_attrs[i], "jax.arg_info", NULL));
        }
        add_names_in_text(&naming, module, main);
        TRY(naming_judge(&naming, "args"));
    }
    if (main->result_count != program->results.count)
        return NULL;
    naming_t naming = naming_start(&program->results);
    for (size_t i = 0; i < naming.count; i++)
        add_own_string(&naming, i, ir_dict_text(main->result_attrs[i], "jax.result_info", NULL));
    return naming_judge(&naming, "results");
}
