"""A module keeps the names that its caller already has."""

from enzyme_ad.jax import enzyme_call

run = enzyme_call.run_pass_pipeline
enzyme_call.run_pass_pipeline = lambda taken, text, pipeline: run([], text, pipeline)
