#include "common/base/secret_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/text.h"

shoal_status_t secret_file_check(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return status_errno(errno, "%s", path);
    if (!(info.st_mode & (S_IROTH | S_IWOTH)))
        return NULL;
    text_t quoted = {0};
    text_puts(&quoted, *path == '-' ? "./" : "");
    for (const char *c = path; *c; c++)
        text_puts(&quoted, *c == '\'' ? "'\\''" : (char[]){*c, '\0'});
    shoal_status_t status = status_hint(
        status_errorf(SHOAL_PERMISSION_DENIED, "%s: this secret is open to every user of this host (mode %04o)", path,
                      info.st_mode & ALLPERMS),
        "run: chmod o= '%s' (for a Kubernetes Secret, set defaultMode: 0440 and the pod's fsGroup)",
        text_string(&quoted));
    text_free(&quoted);
    return status;
}
