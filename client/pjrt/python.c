/* Signals during the waits that are the plugin's own: for workers, for a compile, for room in the stream.
 *
 * Python has the handlers, so the plugin has it run them. If one raises, the wait ends and the call fails, before it
 * has donated anything. But no exception can pass through jaxlib, which raises an error of its own for the failed call.
 * So the handler's is kept, and a trace function is set for a moment: Python calls it as jaxlib's error reaches the
 * first frame, and what a trace function raises replaces the exception in flight.
 *
 * The symbols are weak, since the plugin loads into any process. */
#include "client/pjrt/plugin.h"

typedef struct python_object object_t;
typedef int tracer_t(object_t *argument, void *frame, int event, object_t *detail);

enum { TRACE_EXCEPTION = 1 };

#define WEAK __attribute__((weak))
extern int Py_IsInitialized(void) WEAK;
extern void *PyGILState_GetThisThreadState(void) WEAK;
extern int PyGILState_Ensure(void) WEAK;
extern void PyGILState_Release(int state) WEAK;
extern int PyErr_CheckSignals(void) WEAK;
extern void PyErr_Fetch(object_t **type, object_t **value, object_t **traceback) WEAK;
extern void PyErr_Restore(object_t *type, object_t *value, object_t *traceback) WEAK;
extern void PyEval_SetTrace(tracer_t *tracer, object_t *argument) WEAK;
extern object_t *PySys_GetObject(const char *name) WEAK;
extern object_t *PyObject_CallFunctionObjArgs(object_t *function, ...) WEAK;
extern object_t *PyTuple_GetItem(object_t *tuple, ptrdiff_t index) WEAK;
extern void Py_DecRef(object_t *object) WEAK;
extern object_t *PyExc_RuntimeError WEAK;

/* Only the main thread runs handlers, so only it ever has one. */
static _Thread_local struct {
    object_t *type, *value, *traceback;
    object_t *users_tracer; /* a debugger's, or None */
    bool is_opening;
} kept;

static int raise_kept(object_t *argument, void *frame, int event, object_t *detail) {
    (void)argument, (void)frame;
    /* JAX turns any exception at a back end's start into a plain RuntimeError, so that is the one to replace. */
    if (kept.is_opening && (event != TRACE_EXCEPTION || PyTuple_GetItem(detail, 0) != PyExc_RuntimeError))
        return 0;
    PyEval_SetTrace(NULL, NULL);
    Py_DecRef(PyObject_CallFunctionObjArgs(PySys_GetObject("settrace"), kept.users_tracer, NULL));
    Py_DecRef(kept.users_tracer);
    PyErr_Restore(kept.type, kept.value, kept.traceback);
    kept.type = NULL;
    return -1;
}

bool plugin_python_interrupted(bool is_opening) {
    if (!Py_IsInitialized || !Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return false;
    int state = PyGILState_Ensure();
    if (!kept.type && PyErr_CheckSignals() != 0) {
        PyErr_Fetch(&kept.type, &kept.value, &kept.traceback);
        kept.users_tracer = PyObject_CallFunctionObjArgs(PySys_GetObject("gettrace"), NULL);
        kept.is_opening = is_opening;
        PyEval_SetTrace(raise_kept, NULL);
    }
    PyGILState_Release(state);
    return kept.type;
}
