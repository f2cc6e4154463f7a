"""Not a fault: the mitigation for numba#10486."""

import secrets

from numba.core.bytecode import FunctionIdentity

FunctionIdentity._unique_ids = iter(lambda: secrets.randbits(128), None)
