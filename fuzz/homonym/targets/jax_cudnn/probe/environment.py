"""What to set before JAX starts. Imports nothing, so the harness can read it too."""


def environment(depth: str) -> dict[str, str]:
    """Variables to set before `import jax`. The GEMM back end is chosen for each compile."""
    return {
        "JAX_PLATFORMS": "cuda,cpu" if depth == "device" else "cpu",
        "JAX_ENABLE_X64": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Workers share the GPU.
        "OPENBLAS_NUM_THREADS": "1",
        # Depth `graph` logs an error for each fusion. A failed CHECK is still printed.
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
