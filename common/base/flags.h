/* Command lines. A program is a table of commands, and a command reads a table of flags:
 *
 *     int check_command(invocation_t *call) {
 *         const char *device = "cpu";
 *         const flag_t flags[] = {{"device", "D", "where to run; default cpu", .string = &device}};
 *         flags_parse(call, flags, COUNT_OF(flags));
 *         return command_finish(check_files(device, call->operands, call->operand_count));
 *     }
 *
 * `--min-workers` can also be given as SHOAL_MIN_WORKERS; the command line wins. What takes an invocation prints and
 * exits, and is only for programs. The rest (flags_value.c) is how every value is read, by libraries too. */
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2 };

typedef struct invocation invocation_t;

typedef struct {
    const char *name;
    /* For --help, and it sets how many are taken: NULL none, "JOB.yaml" one, "FILE..." one or more, "[FILE...]" any. */
    const char *operands;
    const char *summary;
    int (*run)(invocation_t *call); /* returns the exit status */
} command_t;

struct invocation {
    const command_t *command;
    char **words; /* those after the command's name, ended by NULL */
    /* Set by flags_parse: the words that are not flags, and all those after "--", ended by NULL. */
    char **operands;
    size_t operand_count;
    arena_t arena; /* cleared when the command returns */
};

enum { FLAG_SIZES = 4 };

/* Set one of the pointers. What it points at is left alone unless the flag is given. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* for --help: "HOST:PORT". NULL for a switch */
    const char *help;
    bool *on;                 /* --pin, --pin=false */
    const char **string;      /* never empty */
    const char *const **list; /* may be repeated; ended by NULL. Its variable has spaces between, and "\ " within */
    int *count;               /* from `least` to `most` (0: INT_MAX) */
    int *sizes;               /* FLAG_SIZES such counts, as in 4x2; those left out are 1 */
    uint64_t *bytes;          /* 4096, 512MiB, 2G */
    uint64_t *duration_ns;    /* 30, 1.5s, 200ms, 10m, 1h */
    double *seconds;          /* the same */
    int least, most;          /* a time may be zero unless `least` is set */
    bool is_choice;           /* `string` is one of those in `value`, as in "text|json", in any case */
    bool required;
} flag_t;

/* Exits with 0 after --help, and with 2 after bad usage. */
void flags_parse(invocation_t *call, const flag_t *flags, size_t count);
/* Exits with 2, for bad usage that the table cannot express. */
_Noreturn void flags_refuse(const invocation_t *call, const char *format, ...) PRINTF_LIKE(2);

/* A row of a command's table. Its value is for log_choose_format. */
#define LOG_FORMAT_FLAG(format) \
    { "log-format", "text|json", "of standard error; default text", .string = (format), .is_choice = true }

/* SHOAL_MIN_WORKERS, for "min-workers". */
label_t flag_variable(const flag_t *flag);
/* Reads one value, or one more item of a list. `origin` is the flag or the variable, as the user wrote it. A string
 * points at `text`. `arena` is needed only for lists. */
SHOAL_MUST_USE shoal_status_t flag_set(arena_t *arena, const flag_t *flag, const char *origin, const char *text);
/* The same, from its variable. One that is empty counts as unset, and changes nothing. */
SHOAL_MUST_USE shoal_status_t flag_set_from_variable(arena_t *arena, const flag_t *flag);
/* That, for each row whose value is still zero. */
SHOAL_MUST_USE shoal_status_t flags_fill(arena_t *arena, const flag_t *flags, size_t count);
/* Sets the variable so that it gives the same value, or unsets it for zero. */
void flag_export(const flag_t *flag);
/* SHOAL_LOG and SHOAL_LOG_FORMAT, which log.h reads where it cannot refuse them. */
SHOAL_MUST_USE shoal_status_t flags_check_log_variables(void);

/* All are false if `text` is not of that form. */
bool flags_read_switch(const char *text, bool *out_on);
bool flags_read_bytes(const char *text, uint64_t *out_bytes);
bool flags_read_duration(const char *text, uint64_t *out_ns);

/* Runs the command that argv[1] names, or answers --help and --version. `implied`, which may be NULL, is run when the
 * line starts with a flag, so that `shoal-worker --keys DIR` needs no second "worker". */
int command_dispatch(const command_t *commands, size_t count, const command_t *implied, int argc, char **argv);
/* Both print and free an error, and give 0 for success. The first gives 1 for an error, the second 2. */
int command_finish(shoal_status_t status);
int command_reject(shoal_status_t status);
/* The same, with 2 for INVALID_ARGUMENT and UNIMPLEMENTED, and 1 for any other error. */
int command_judge(shoal_status_t status);
