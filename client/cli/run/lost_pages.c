#include "client/cli/run/lost_pages.h"

#include <signal.h>
#include <sys/mman.h>

#include "common/formats/data/tensor_file.h"

static const job_t *watched;

/* On return the read is tried again. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    VEC_EACH (file, &watched->files) {
        const blob_t *content = (*file)->content;
        if (info->si_code != BUS_ADRERR || (uintptr_t)info->si_addr - (uintptr_t)content->data >= content->size)
            continue;
        (*file)->is_lost = true;
        if (mmap(content->data, content->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    signal(number, SIG_DFL);
    raise(number);
}

void lost_pages_catch(const job_t *job) {
    struct sigaction catching = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    watched = job;
    sigaction(SIGBUS, job ? &catching : &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}
