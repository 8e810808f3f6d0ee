#include "client/cli/local/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

shoal_status_t child_spawn(const char *const *line, int output, int errors, const cpu_set_t *cores, pid_t *out_child) {
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return status_errno(errno, "starting %s", line[0]);
    *out_child = child;
    if (child > 0)
        return NULL;
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
    signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    if (cores)
        sched_setaffinity(0, sizeof *cores, cores);
    if (getppid() == parent)
        execv(line[0], (char *const *)line);
    _exit(127);
}
