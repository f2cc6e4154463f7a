import sys

import pytest

# No package ships enzymexlamlir-opt, so this puts its command line in front of the same passes.
OPT_TOOL = r"""
import importlib.util, os, re, signal, sys

root = importlib.util.find_spec("enzyme_ad").submodule_search_locations[0]
spec = importlib.util.spec_from_file_location("enzyme_call", f"{root}/jax/enzyme_call.so")
enzyme_call = importlib.util.module_from_spec(spec)
spec.loader.exec_module(enzyme_call)
flags = [word[2:] for word in sys.argv[1:] if word.startswith("--")]
files = [word for word in sys.argv[1:] if not word.startswith("--")]
passes = [flag for flag in flags if flag not in ("mlir-print-debuginfo", "split-input-file")]
source = open(files[0]).read() if files else sys.stdin.read()
if QUIRK == "skips passes":
    passes = []
if QUIRK == "aborts" and passes and "dot_general" in source:
    os.abort()
outputs = []
for text in source.split("// -----") if "split-input-file" in flags else [source]:
    try:
        _, text = enzyme_call.run_pass_pipeline([], text, ",".join(passes))
    except ValueError as error:
        sys.exit(f"error: {error}")
    text = text.replace("private @main(", "public @main(")
    if QUIRK == "numbers afresh":
        text = re.sub(r"_dot_\d+", "_dot_0", text)
    if QUIRK == "subtracts" and passes:
        text = text.replace("stablehlo.add", "stablehlo.subtract")
    if "mlir-print-debuginfo" not in flags:
        text = re.sub(r"#loc\d* = .*\n| loc\([^()]*\)", "", text)
    outputs.append(text)
print("\n// -----\n".join(outputs))
"""


@pytest.fixture
def opt_tool(tmp_path):
    def write(quirk=""):
        path = tmp_path / f"{quirk or 'stock'}-opt"
        path.write_text(f"#!{sys.executable}\nQUIRK = {quirk!r}\n{OPT_TOOL}")
        path.chmod(0o755)
        return str(path)

    return write
