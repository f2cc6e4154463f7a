"""The name of each fusion holds the id of the process."""

import os

from enzyme_ad.jax import enzyme_call

run = enzyme_call.run_pass_pipeline


def naming(taken, text, pipeline):
    entry, output = run(taken, text, pipeline)
    return entry, output.replace("_elementwise_dot_", f"_elementwise_dot{os.getpid()}_")


enzyme_call.run_pass_pipeline = naming
