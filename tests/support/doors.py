"""Opens a job once for each set of variables, through JAX or through libshoal, and prints what each attempt said.

python doors.py jax|LIBRARY CASES_AS_JSON
"""

import ctypes
import json
import os
import sys


def open_in_jax():
    import jax

    try:
        jax.devices()
    except RuntimeError as error:
        return str(error)
    return ""


def open_in_library():
    """As a program that leaves every option at zero."""
    library = ctypes.CDLL(sys.argv[1])
    library.shoal_job_open.restype = library.shoal_local_start.restype = ctypes.c_void_p
    library.shoal_status_message.restype = ctypes.c_char_p
    handle, options = ctypes.c_void_p(), (ctypes.c_size_t * 32)(256)
    call = library.shoal_job_open if "SHOAL_COORDINATOR" in os.environ else library.shoal_local_start
    status = call(options, ctypes.byref(handle))
    return library.shoal_status_message(ctypes.c_void_p(status)).decode() if status else ""


def main():
    said = []
    for variables in json.loads(sys.argv[2]):
        os.environ.update(variables)
        said.append(open_in_jax() if sys.argv[1] == "jax" else open_in_library())
        for name in variables:
            del os.environ[name]
    print(json.dumps(said), flush=True)
    sys.stdin.read()  # a local cluster lasts until the test has looked at it


if __name__ == "__main__":
    main()
