#include "coordinator/tools/plan/command.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/formats/job/job.h"
#include "coordinator/rewrite/rewrite.h"
#include "coordinator/tools/plan/report.h"

/* Writes FOLDER/PROGRAM-ROLE.NUMBER-PASS.mlir, so that a pass's input is the file before its own. */
typedef struct {
    const char *folder, *role;
    size_t program, pass;
    shoal_status_t status;
} dumper_t;

static void dump_pass(void *context, const char *pass, const char *module_text) {
    dumper_t *self = context;
    text_t path = {0};
    text_printf(&path, "%s/%zu-%s.%02zu-%s.mlir", self->folder, self->program, self->role, self->pass++, pass);
    if (!self->status)
        self->status = file_write(path.data, module_text, strlen(module_text), 0600);
    text_free(&path);
}

static shoal_status_t plan_program(job_t *job, size_t index, const char *dump_folder, arena_t *arena, json_t **report) {
    static const char *const roles[] = {
        [JOB_ROLE_STEP] = "step", [JOB_ROLE_INIT] = "init", [JOB_ROLE_EVALUATE] = "evaluate"};
    const job_program_t *program = job->programs.items[index];
    dumper_t dumper = {.folder = dump_folder, .role = roles[program->role], .program = index};
    msg_source_t source;
    msg_plan_t plan;
    TRY(job_source(job, program, &source));
    shoal_status_t status =
        rewrite_program(&source, dump_folder ? &(rewrite_observer_t){dump_pass, &dumper} : NULL, arena, &plan);
    TRY(status_join(job_locate(program, status), dumper.status));
    const msg_signature_t *signature = &plan.signature;
    for (size_t i = 0; i < source.arguments.count + source.results.count; i++) {
        const msg_slot_t *slot = i < source.arguments.count ? &signature->arguments.items[i]
                                                            : &signature->results.items[i - source.arguments.count];
        if (slot->diverges)
            TRY(job_check_divergent(job, program, i - source.arguments.count));
        job_adopt_layout(job, program, i, &signature->layouts.items[slot->layout]);
    }
    if (!*report)
        TRY(report_new(job->name, source.topology, signature, report));
    return report_add_program(*report, program->path, dumper.role, &plan);
}

static shoal_status_t print_report(const json_t *report, bool as_json, bool as_graphviz) {
    text_t text = {0};
    if (as_json) {
        char *dumped = json_dumps(report, JSON_INDENT(1) | JSON_ENSURE_ASCII);
        text_printf(&text, "%s\n", dumped);
        free(dumped);
    } else {
        (as_graphviz ? report_write_graphviz : report_write_text)(report, &text);
    }
    bool written = fputs(text_string(&text), stdout) >= 0 && fflush(stdout) == 0;
    shoal_status_t status = written ? NULL : status_errno(errno, "cannot write the plan");
    text_free(&text);
    return status;
}

int plan_command(invocation_t *call) {
    bool as_json = false, as_graphviz = false;
    const char *dump_folder = NULL;
    job_load_options_t options = {.without_data = true};
    const flag_t flags[] = {
        {"json", NULL, "write JSON", .on = &as_json},
        {"dot", NULL, "write a Graphviz picture, for `dot -Tsvg`", .on = &as_graphviz},
        {"dump", "DIR", "also write each program as it is after each pass", .string = &dump_folder},
        {"set", "KEY=VALUE", "in place of a key of the job file, as in replicas=64; may be repeated",
         .list = &options.settings},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    if (as_json && as_graphviz)
        flags_refuse(call, "give --json or --dot, not both");
    job_t *job = NULL;
    json_t *report = NULL;
    shoal_status_t status = job_load(call->operands[0], &options, &job);
    if (!status && dump_folder)
        status = file_make_folders(dump_folder, 0755);
    for (size_t i = 0; !status && i < job->programs.count; i++)
        status = plan_program(job, i, dump_folder, &call->arena, &report);
    int exit_status = status ? command_reject(status) : command_finish(print_report(report, as_json, as_graphviz));
    json_decref(report);
    job_destroy(&job);
    return exit_status;
}
