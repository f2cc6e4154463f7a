"""The outliner forgets on which side of a subtraction the dot stood."""

import re

from enzyme_ad.jax import enzyme_call

run = enzyme_call.run_pass_pipeline
IN_A_FUSION = re.compile(r"(@__cudnn_fused[^\n]*\{\n[^\n]*\n[^\n]*subtract )%arg2, %0")


def swapping(taken, text, pipeline):
    entry, output = run(taken, text, pipeline)
    return entry, IN_A_FUSION.sub(r"\1%0, %arg2", output)


enzyme_call.run_pass_pipeline = swapping
