/* Ctrl-C during the waits that are the plugin's own: for workers, for a compile, for room in the stream. Python has
 * the signal's handler, so the plugin asks it. The symbols are weak: the plugin loads into any process. */
#include "client/plugin/plugin.h"

extern int Py_IsInitialized(void) __attribute__((weak));
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));
extern int PyGILState_Ensure(void) __attribute__((weak));
extern void PyGILState_Release(int state) __attribute__((weak));
extern int PyErr_CheckSignals(void) __attribute__((weak));
extern void PyErr_Clear(void) __attribute__((weak));
extern void PyErr_SetInterrupt(void) __attribute__((weak));

bool plugin_python_interrupted(void *context) {
    (void)context;
    if (!Py_IsInitialized || !Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return false;
    int state = PyGILState_Ensure();
    bool interrupted = PyErr_CheckSignals() != 0;
    if (interrupted) {
        /* The exception cannot pass through jaxlib, so it is raised again once Python runs. */
        PyErr_Clear();
        PyErr_SetInterrupt();
    }
    PyGILState_Release(state);
    return interrupted;
}
