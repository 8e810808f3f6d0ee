#include "common/observe/http/library.h"

#include <dlfcn.h>

#define SONAME "libmicrohttpd.so.12"

static shoal_status_t unavailable(void) {
    return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "--http needs libmicrohttpd: %s", dlerror()),
                       "install version 0.9.73 or later; on Debian it is the package libmicrohttpd12");
}

shoal_status_t http_library_load(http_library_t *out_library) {
    void *handle = dlopen("$ORIGIN/../lib/shoal/" SONAME, RTLD_NOW); /* the wheel's own */
    if (!handle && !(handle = dlopen(SONAME, RTLD_NOW)))
        return unavailable();
#define CALL(name) \
    if (!(out_library->name = dlsym(handle, "MHD_" #name))) \
        return unavailable();
    HTTP_LIBRARY_CALLS(CALL)
    return NULL;
}
