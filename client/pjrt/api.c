/* The function table, errors, and what the plugin says of itself. */
#include "client/pjrt/plugin.h"
#include "common/base/door.h"
#include "common/stablehlo/read/read.h"

#define PJRT_CALL(name, ...) \
    static PJRT_Error *refuse_##name(PJRT_##name##_Args *args) { \
        (void)args; \
        return plugin_error(status_errorf(SHOAL_UNIMPLEMENTED, "Shoal does not support PJRT_" #name)); \
    }
#define PJRT_OTHER_CALL PJRT_CALL
#define PJRT_VOID_CALL(name, ...)
#include "common/pjrt/calls.def"

/* Written once, before it is handed out. */
static struct {
    pthread_once_t once;
    PJRT_Api api;
    int64_t version[3];
    PJRT_NamedValue attribute;
} table = {.once = PTHREAD_ONCE_INIT};

static void destroy_error(PJRT_Error_Destroy_Args *args) {
    shoal_status_free((shoal_status_t)args->error);
}

static void get_message(PJRT_Error_Message_Args *args) {
    PLUGIN_SET_TEXT(args->message, shoal_status_message((shoal_status_t)args->error));
}

PLUGIN_GETTER(Error_GetCode, args->code = shoal_status_code((shoal_status_t)args->error))
PLUGIN_GETTER(Plugin_Initialize, (void)args)
PLUGIN_GETTER(Plugin_Attributes, args->attributes = &table.attribute, args->num_attributes = 1)

static void fill_table(void) {
    door_choose(getenv(DOOR_VARIABLE) ? DOOR_EXEC : DOOR_VARIABLES);
    char *number = IR_STABLEHLO_VERSION;
    for (size_t i = 0; i < COUNT_OF(table.version); i++, number++)
        table.version[i] = strtol(number, &number, 10);
    table.attribute = PLUGIN_VALUE("stablehlo_current_version", Int64List, 3, .int64_array_value = table.version);

    PJRT_Api *api = &table.api;
    api->struct_size = sizeof *api;
    api->pjrt_api_version =
        PJRT_ARGS(PJRT_Api_Version, .major_version = PJRT_API_MAJOR, .minor_version = PJRT_API_MINOR);
#define PJRT_CALL(name, ...) api->PJRT_##name = refuse_##name;
#define PJRT_OTHER_CALL PJRT_CALL
#define PJRT_VOID_CALL(name, ...)
#include "common/pjrt/calls.def"
    api->PJRT_Error_Destroy = destroy_error;
    api->PJRT_Error_Message = get_message;
    api->PJRT_Error_GetCode = get_Error_GetCode;
    api->PJRT_Plugin_Initialize = get_Plugin_Initialize;
    api->PJRT_Plugin_Attributes = get_Plugin_Attributes;
    plugin_install_events(api);
    plugin_install_clients(api);
    plugin_install_devices(api);
    plugin_install_buffers(api);
    plugin_install_transfers(api);
    plugin_install_compiler(api);
    plugin_install_executables(api);
    plugin_install_execution(api);
    plugin_install_streams(api);
}

const PJRT_Api *GetPjrtApi(void) {
    pthread_once(&table.once, fill_table);
    return &table.api;
}
