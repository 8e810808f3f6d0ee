/* shoal-worker: the commands that need a device. */
#include "worker/check/check.h"

int main(int argc, char **argv) {
    static const command_t commands[] = {
        {"check", "FILE...", "run self-checking StableHLO files, or folders of them", check_command},
    };
    return command_dispatch(commands, COUNT_OF(commands), NULL, argc, argv);
}
