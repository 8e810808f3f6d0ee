#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/commands.h"
#include "client/lib/local.h"
#include "common/base/log.h"
#include "common/net/keys/keys.h"

static int hand_over(invocation_t *call, const char *program) {
    char *path = NULL;
    shoal_status_t status = local_find_program(program, &path);
    if (status)
        return command_finish(status);
    size_t count = 0;
    while (call->words[count])
        count++;
    char **line = ARENA_ARRAY(&call->arena, char *, count + 3);
    line[0] = path;
    line[1] = (char *)call->command->name;
    for (size_t i = 0; i < count; i++)
        line[i + 2] = call->words[i];
    execv(path, line);
    status = status_errno(errno, "starting %s", path);
    free(path);
    return command_finish(status);
}

static int in_coordinator(invocation_t *call) {
    return hand_over(call, "shoal-coordinator");
}

static int in_worker(invocation_t *call) {
    return hand_over(call, "shoal-worker");
}

static int keygen_command(invocation_t *call) {
    flags_parse(call, NULL, 0);
    shoal_status_t status = keys_generate(call->operands[0]);
    if (!status)
        log_to_user(LOG_LEVEL_INFO, (log_fields_t){0}, "wrote keys to %s; give each host only the folder of its role",
                    call->operands[0]);
    return command_reject(status);
}

int main(int argc, char **argv) {
    static const command_t commands[] = {
        {"run", "JOB.yaml", "Train: run a job file on a cluster.", run_command},
        {"exec", "-- COMMAND...", "Run a JAX program on a cluster.", exec_command},
        {"plan", "JOB.yaml", "Show a job's shardings, collectives, assignment and memory.", in_coordinator},
        {"check", "FILE...", "Run self-checking StableHLO files on a device.", in_worker},
        {"replay", "FILE", "Run a recorded launch again, and name the op at fault.", in_worker},
        {"status", NULL, "Show a cluster's workers and jobs.", status_command},
        {"jobs", NULL, "List a cluster's jobs.", jobs_command},
        {"cancel", "JOB", "Have a job save a checkpoint and end, given its id or its name.", cancel_command},
        {"drain", "WORKER", "Have a worker hand over its state and leave.", drain_command},
        {"doctor", NULL, "Check a cluster's keys, versions, clocks and links, and say what to change.", doctor_command},
        {"chaos", "JOB.yaml | -- COMMAND...", "Run a job with faults and without, and compare the bytes.",
         chaos_command},
        {"keygen", "DIR", "Make a cluster's keys: a folder for each role.", keygen_command},
        {"keys", "list | add NAME FOLDER | revoke NAME...", "List, add or revoke the keys that a cluster admits.",
         keys_command},
        {"coordinator", NULL, "Serve as a cluster's coordinator.", in_coordinator},
        {"worker", NULL, "Serve as one of a cluster's workers.", in_worker},
        {"local", NULL, "Keep a whole cluster running on this machine, until Ctrl-C.", local_command},
    };
    return command_dispatch(commands, COUNT_OF(commands), NULL, argc, argv);
}
