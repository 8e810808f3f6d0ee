#include "common/base/flags.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/door.h"
#include "common/base/log.h"
#include "common/base/memory.h"

void flags_refuse(const invocation_t *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_vformat(format, arguments);
    va_end(arguments);
    const char *name = call->command->name;
    log_to_user(LOG_LEVEL_ERROR, (log_fields_t){0}, "shoal %s: %s\n  see `shoal %s --help`", name, cause, name);
    free(cause);
    exit(EXIT_BAD_INPUT);
}

/* Takes `status`. */
static void refuse_if_failed(invocation_t *call, shoal_status_t status) {
    if (!status)
        return;
    const char *cause = arena_strdup(&call->arena, shoal_status_message(status));
    shoal_status_free(status);
    flags_refuse(call, "%s", cause);
}

static _Noreturn void show_flags(invocation_t *call, const flag_t *flags, size_t count) {
    const command_t *command = call->command;
    printf("usage: shoal %s", command->name);
    for (size_t i = 0; i < count; i++)
        if (flags[i].required)
            printf(" --%s %s", flags[i].name, flags[i].value);
    printf("%s%s%s\n\n%s\n%s", count ? " [FLAGS]" : "", command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary, count ? "\n" : "");
    for (size_t i = 0; i < count; i++) {
        const char *usage = arena_printf(&call->arena, "--%s %s", flags[i].name, flags[i].value ? flags[i].value : "");
        printf("  %-26s %s [%s]\n", usage, flags[i].help, flag_variable(&flags[i]).text);
    }
    exit(EXIT_DONE);
}

static size_t find_flag(invocation_t *call, const flag_t *flags, size_t count, const char *word) {
    const char **names = ARENA_ARRAY(&call->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = flags[i].name;
        if (word[1] == '-' && strcmp(word + 2, names[i]) == 0)
            return i;
    }
    const char *nearest = text_nearest(word + strspn(word, "-"), names, count);
    if (nearest)
        flags_refuse(call, "there is no flag %s; did you mean --%s?", label_printable(word).text, nearest);
    flags_refuse(call, "there is no flag %s", label_printable(word).text);
}

static void check_operands(const invocation_t *call) {
    const char *usage = call->command->operands;
    size_t least = usage && usage[0] != '[', most = !usage ? 0 : strstr(usage, "...") ? SIZE_MAX : 1;
    if (call->operand_count < least)
        flags_refuse(call, "%s is missing", usage);
    if (call->operand_count > most)
        flags_refuse(call, "\"%s\" is one word too many", label_printable(call->operands[most]).text);
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static void read_words(invocation_t *call, const flag_t *flags, bool *given, size_t count) {
    bool only_operands = false;
    for (char **word = call->words; *word; word++) {
        if (only_operands || (*word)[0] != '-' || !(*word)[1]) {
            call->operands[call->operand_count++] = *word;
        } else if (strcmp(*word, "--") == 0) {
            only_operands = true;
        } else if (asks_for_help(*word)) {
            show_flags(call, flags, count);
        } else {
            const char *equals = strchr(*word, '='), *text = equals ? equals + 1 : "true";
            const char *name = arena_strndup(&call->arena, *word, strcspn(*word, "="));
            size_t i = find_flag(call, flags, count, name);
            if (!equals && !flags[i].on)
                text = word[1] && strncmp(word[1], "--", 2) != 0 ? *++word : "";
            refuse_if_failed(call, flag_set(&call->arena, &flags[i], name, text));
            given[i] = true;
        }
    }
}

void flags_parse(invocation_t *call, const flag_t *flags, size_t count) {
    size_t word_count = 0;
    while (call->words[word_count])
        word_count++;
    call->operands = ARENA_ARRAY(&call->arena, char *, word_count + 1);
    bool *given = ARENA_ARRAY(&call->arena, bool, count);
    read_words(call, flags, given, count);
    check_operands(call);
    for (size_t i = 0; i < count; i++) {
        label_t variable = flag_variable(&flags[i]);
        if (given[i]) /* so that it also wins in the libraries that we call and the programs that we start */
            unsetenv(variable.text);
        const char *text = getenv(variable.text);
        if (text && *text)
            refuse_if_failed(call, flag_set_from_variable(&call->arena, &flags[i]));
        else if (!given[i] && flags[i].required)
            flags_refuse(call, "--%s %s is missing", flags[i].name, flags[i].value);
    }
    refuse_if_failed(call, flags_check_log_variables());
}

static void show_commands(FILE *stream, const command_t *commands, size_t count) {
    fputs("usage: shoal COMMAND [FLAGS]\n\nShoal runs XLA programs on many hosts.\n\n", stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "  %-12s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`shoal COMMAND --help` lists a command's flags; `shoal --version` prints the version.\n", stream);
}

static int invoke(const command_t *command, char **words) {
    invocation_t call = {.command = command, .words = words};
    int exit_status = command->run(&call);
    arena_clear(&call.arena);
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_status == EXIT_DONE)
        return command_finish(status_errno(errno ? errno : EIO, "standard output"));
    return exit_status;
}

static int refuse_command(const command_t *commands, size_t count, const char *word) {
    const char **names = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = commands[i].name;
    const char *nearest = text_nearest(word, names, count);
    free(names);
    fprintf(stderr, "shoal: there is no command \"%s\"", label_printable(word).text);
    if (nearest)
        fprintf(stderr, "; did you mean \"%s\"?", nearest);
    fputs("\n  see `shoal --help`\n", stderr);
    return EXIT_BAD_INPUT;
}

int command_dispatch(const command_t *commands, size_t count, const command_t *implied, int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : NULL;
    door_choose(DOOR_COMMAND);
    if (first && strcmp(first, "--version") == 0) {
        puts("shoal " SHOAL_VERSION);
        return EXIT_DONE;
    }
    if (implied && argc > 0 && (!first || first[0] == '-'))
        return invoke(implied, argv + 1);
    if (!first || asks_for_help(first) || strcmp(first, "help") == 0) {
        show_commands(first ? stdout : stderr, commands, count);
        return first ? EXIT_DONE : EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < count; i++)
        if (strcmp(first, commands[i].name) == 0)
            return invoke(&commands[i], argv + 2);
    return refuse_command(commands, count, first);
}

static int report(shoal_status_t status, int exit_status) {
    if (!status)
        return EXIT_DONE;
    log_to_user(LOG_LEVEL_ERROR, (log_fields_t){0}, "%s", shoal_status_message(status));
    shoal_status_free(status);
    return exit_status;
}

int command_finish(shoal_status_t status) {
    return report(status, EXIT_FAILED);
}

int command_reject(shoal_status_t status) {
    return report(status, EXIT_BAD_INPUT);
}

int command_judge(shoal_status_t status) {
    shoal_code_t code = shoal_status_code(status);
    return report(status, code == SHOAL_INVALID_ARGUMENT || code == SHOAL_UNIMPLEMENTED ? EXIT_BAD_INPUT : EXIT_FAILED);
}
