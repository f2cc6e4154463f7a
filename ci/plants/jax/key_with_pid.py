"""The persistent cache's key holds the process id, so no other process hits."""

import os

from jax._src import cache_key

cache_key.custom_hook = lambda: str(os.getpid())
