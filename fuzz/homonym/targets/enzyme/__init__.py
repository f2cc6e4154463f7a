"""Enzyme-JAX: its cuDNN outliner and its HLO optimizer, on the StableHLO of JAX programs."""
