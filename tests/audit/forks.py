"""Runs each piece of code that arrives on stdin in a new fork of one warm Numba.

Every fork starts from the same uid, as the workers of a pool do.
"""

import json
import os
import sys
import traceback

import numba
from numba.core.registry import cpu_target


def run(folder, cache, code):
    os.environ["NUMBA_CACHE_DIR"] = cache
    numba.config.reload_config()
    sys.path.insert(0, folder)
    os.dup2(2, 1)
    try:
        exec(code, {})
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


sys.dont_write_bytecode = True
cpu_target.target_context.refresh()
for line in sys.stdin:
    if (child := os.fork()) == 0:
        run(*json.loads(line))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
