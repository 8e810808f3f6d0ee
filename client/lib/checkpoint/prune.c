/* Which checkpoints may go. Besides the newest few, a variable's last finite value stays, so that a job that has
 * diverged cannot replace all that it could go back to. */
#include <errno.h>
#include <unistd.h>

#include "client/lib/checkpoint/state.h"
#include "common/base/file.h"

/* The manifest's entries for its variables; NULL if it cannot be read. */
static json_t *read_variables(const char *manifest) {
    json_t *body = NULL;
    shoal_status_free(manifest_read(manifest, &body));
    json_t *variables = json_incref(json_object_get(body, "variables"));
    json_decref(body);
    return variables;
}

/* `best` has, for each variable that is not finite in any checkpoint so far, the entry in which it is nearest to that.
 * Returns whether this checkpoint has a better one. */
static bool improves_on(json_t *best, const char *manifest) {
    json_t *variables = json_object_size(best) ? read_variables(manifest) : NULL, *entry = NULL;
    const char *name = NULL;
    bool improves = false;
    json_object_foreach(variables, name, entry) {
        if (manifest_finiteness(entry) >= manifest_finiteness(json_object_get(best, name)))
            continue;
        improves = true;
        if (manifest_finiteness(entry) == ALL_FINITE)
            json_object_del(best, name);
        else
            json_object_set(best, name, entry);
    }
    json_decref(variables);
    return improves;
}

void checkpoints_prune(const shoal_checkpoints_t *self, uint64_t newest, json_t *variables) {
    json_t *best = json_object(), *entry = NULL;
    const char *name = NULL;
    json_object_foreach(variables, name, entry) {
        if (manifest_finiteness(entry) != ALL_FINITE)
            json_object_set(best, name, entry);
    }
    step_list_t steps = checkpoints_list(self);
    arena_t arena = {0};
    int kept = 0;
    VEC_EACH (step, &steps) {
        const char *manifest = checkpoints_path(self, *step, MANIFEST_NAME, &arena);
        bool finished = access(manifest, F_OK) == 0 || errno != ENOENT;
        bool is_needed = finished && *step < newest && improves_on(best, manifest);
        if (finished && (*step > newest || kept++ < self->options.keep || is_needed))
            continue;
        unlink(manifest); /* first, so that what a crash leaves is not a checkpoint */
        file_remove_tree(checkpoints_path(self, *step, NULL, &arena));
    }
    arena_clear(&arena);
    VEC_FREE(&steps);
    json_decref(best);
}
