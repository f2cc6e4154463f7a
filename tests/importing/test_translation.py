"""The importer, against JAX's own lowering and against XLA:CPU."""

import numpy as np
import pytest
from msgspec.structs import replace

from homonym.case.model import Call
from homonym.corpus import folders
from homonym.errors import BadInput
from homonym.importing import reading
from homonym.importing.sources import Piece, sources
from homonym.programs.graph.meaning.reference import leaves
from homonym.programs.graph.validate import validate
from homonym.targets.jax.dialect import JaxDialect
from homonym.targets.jax_cudnn.example import with_helpers
from homonym.targets.registry import TARGETS
from homonym.targets.script.graphs import GraphSource
from homonym.triage.examine import examine
from support import needs

pytestmark = needs("jax")
JAX = TARGETS["jax"]


def hlo(body, *others):
    return "\n".join(["HloModule m", *others, f"ENTRY e {{\n{body}\n}}"])


def read(runner, *texts):
    return reading.read(runner, JAX, [Piece("m", "hlo", text) for text in texts])


def as_a_file(case, folder, number):
    """The last function that a generated case calls, as a user's."""
    meaning = JAX.interpret(case)
    call = next(step for step in reversed(case.steps) if isinstance(step, Call))
    dialect = JaxDialect(case, meaning)
    source = GraphSource(case, meaning, dialect, JAX)
    text = "\n\n".join(source.module(case.program[-1]))
    path = folder / f"m{number}.py"
    path.write_text(f"{with_helpers(text, dialect)}\njax.config.update('jax_enable_x64', True)\n")
    types = [f"{arg.dtype}{list(arg.shape)}" for arg in call.args]
    return sources([f"{path}:{source.handle(call.callee)}"], types)[0]


@pytest.mark.slow
def test_each_op_comes_back_from_hlo_with_the_meaning_that_xla_gives_it(runner, tmp_path):
    files = sorted((folders.SHIPPED / "passing").glob("jax-????????.json"))
    cases = [case for case in map(folders.loaded, files) if len(case.program) == 1]
    cases = [case for case in cases if not case.makes]
    found = reading.read(runner, JAX, [as_a_file(c, tmp_path, n) for n, c in enumerate(cases)])
    originals = [m.cases[0] for m in found if m.cases and m.cases[0].original]
    assert len(originals) > len(cases) * 0.6, [module.obstacle for module in found]
    for case in originals:
        seen = examine(runner, case)
        assert (seen.suspects, seen.refusal) == ([], None), case.original


ADD = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }"
X = "x = f32[4,3] parameter(0)\n"


def test_what_cannot_be_evaluated_is_named_and_spoils_only_its_own_outputs(runner):
    odd = X + "c = f32[4,3] cbrt(x)\nROOT t = (f32[4,3], f32[4,3]) tuple(c, x)"
    start = X + "c = f32[] constant(2)\nROOT r = f32[4] reduce(x, c), dimensions={1}, to_apply=add"
    huge = "ROOT x = f32[9999,9999] parameter(0)"
    partly, undefined, large, invalid = read(runner, hlo(odd), hlo(start, ADD), hlo(huge), hlo("?"))
    assert partly.obstacle == "cannot evaluate cbrt"
    assert partly.outputs == (
        "output 0 is not checked: it needs cbrt",
        "output 1, float32[4, 3], is checked exactly",
    )
    assert ("undefined" in undefined.obstacle, undefined.cases) == (True, ())
    assert ("smaller shapes" in large.obstacle, large.cases) == (True, ())
    assert isinstance(invalid, BadInput)


def test_each_module_of_a_file_is_read_and_only_tensors_are_passed(runner):
    function = "module {{ func.func @f(%x: {0}) -> {0} {{ return %x : {0} }} }}"
    text = "\n".join(map(function.format, ["i32", "tensor<i32>", "tuple<tensor<i32>>"]))
    found = reading.read(runner, JAX, [Piece("m", "mlir", text)])
    assert [(bool(m.cases), "the type" in m.obstacle) for m in found] == [
        (False, True),
        (True, False),
        (False, True),
    ]


def test_a_module_that_xla_reads_otherwise_is_not_judged(runner):
    types = "(tensor<3x2xf32>, tensor<5x4x3xf32>) -> tensor<4x2x5xf32>"
    text = f"""func.func @f(%x: tensor<3x2xf32>, %y: tensor<5x4x3xf32>) -> tensor<4x2x5xf32> {{
      %0 = stablehlo.einsum %x, %y, config = "ba,dcb->acd" : {types}
      return %0 : tensor<4x2x5xf32>
    }}"""
    (module,) = reading.read(runner, JAX, [Piece("m", "mlir", text)])
    assert (module.cases, "other shapes" in module.obstacle) == ((), True)


def test_what_xla_may_do_otherwise_than_a_graph_is_left_unjudged(runner):
    total = "c { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = pred[] compare(a, b), "
    bodies = [
        "ROOT s = f32[4,3] sort(x), dimensions={0}, to_apply=c",
        "ROOT r = pred[4,3] compare(x, x), direction=LT, type=TOTALORDER",
        "b = bf16[4,3] convert(x)\n"
        "ROOT r = f16[4,4] dot(b, b), lhs_contracting_dims={1}, rhs_contracting_dims={1}",
    ]
    found = read(runner, *(hlo(X + b, total + "direction=LT, type=TOTALORDER }") for b in bodies))
    assert [(m.cases, m.obstacle.split()[3]) for m in found] == [
        ((), what) for what in ("sort", "comparison", "product")
    ]
    misfits = ["ROOT r = f32[4] negate(x)", "y = f32[2] parameter(1)\nROOT r = f32[4,3] add(x, y)"]
    assert [type(m) for m in read(runner, *(hlo(X + body) for body in misfits))] == [BadInput] * 2


def test_every_function_is_accounted_for(runner):
    def calling(name, callee):
        body = f"%y = call @{callee}(%x) : (tensor<f32>) -> tensor<f32>\nreturn %y : tensor<f32>"
        body = body if callee else "return %x : tensor<f32>"
        return f"func.func @{name}(%x: tensor<f32>) -> tensor<f32> {{ {body} }}"

    text = "\n".join([calling("main", ""), calling("a", "main"), calling("b", "b")])
    found = reading.read(runner, JAX, [Piece("m", "mlir", text)])
    assert [(m.label, bool(m.cases)) for m in found] == [("m @a", True), ("m @b", False)]


def test_the_gradient_of_a_padded_pool_under_a_sharding(runner):
    import jax

    mesh = jax.sharding.Mesh(jax.devices("cpu")[:1], ("x",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("x"))

    def pooled(x):
        x = jax.lax.with_sharding_constraint(x, sharding)
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (3,), (2,), "SAME").sum()

    module = reading.traced(JAX, jax.grad(pooled), [jax.ShapeDtypeStruct((6,), "float32")])
    assert (module.obstacle, module.changes) == ("", ())
    assert [examine(runner, case).suspects for case in module.cases] == [[], []]


def test_a_custom_call_is_never_run(runner):
    call = 'p = f32[] custom-call(x), custom_call_target="abort", custom_call_has_side_effect=true'
    plain = X + "ROOT r = f32[4,3] abs(x)"
    calling, harmless = read(runner, hlo(plain.replace("ROOT", f"{call}\nROOT")), hlo(plain))
    assert [case.original for case in calling.cases] == [""]
    for name in ("stablehlo.custom_call @abort", '"stablehlo.custom\\5fcall"'):
        text = harmless.cases[0].original.replace("stablehlo.abs %arg0", f"{name}(%arg0)")
        with pytest.raises(BadInput, match="no custom call"):
            validate(replace(harmless.cases[0], original=text))


def test_a_dump_after_optimization_and_one_that_lacks_its_constants(runner):
    fused = "f { p = f32[4,3]{1,0} parameter(0)  ROOT b = f32[3,4]{0,1} bitcast(p) }"
    optimized = hlo(X + "ROOT r = f32[3,4]{0,1} fusion(x), kind=kLoop, calls=f", fused)
    elided = hlo(X + "c = f32[4,3] constant({...})\nROOT r = f32[4,3] add(x, c)")
    transposing, adding = read(runner, optimized, elided)
    (case,) = transposing.cases
    argument = case.steps[1].args[0]
    result = JAX.interpret(case).results[1]
    assert (result.lo[0] == np.resize(argument.data, (4, 3)).T).all()
    assert "large constants are arguments, with other values" in adding.changes
    assert len(adding.cases[0].steps[1].args) == 2


@pytest.mark.parametrize("far", ["-inf", "-3.4028235e38"])
def test_a_mask_gives_zeros_under_exp_and_admits_anything_elsewhere(runner, far):
    body = X + (
        f"c = f32[3] constant({{0, {far}, 0}})\nm = f32[4,3] broadcast(c), dimensions={{1}}\n"
        "s = f32[4,3] add(x, m)\ne = f32[4,3] exponential(s)\nd = f32[4,3] subtract(s, s)\n"
        "ROOT t = (f32[4,3], f32[4,3], f32[4,3]) tuple(e, s, d)"
    )
    ((case, _),) = (module.cases for module in read(runner, hlo(body)))
    powers, sums, differences = leaves(JAX.interpret(case).results[1])
    assert powers.known.all()
    assert powers.magnitude[..., 1].max() < 1e-30
    for value in (sums, differences):
        assert (
            value.known[0].all(0).tolist() == value.known[0].any(0).tolist() == [True, False, True]
        )
    assert examine(runner, case).suspects == []
