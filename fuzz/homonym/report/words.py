"""What the page calls things, for a reader who knows compilers and has never seen Homonym."""

from homonym.text import counted as counted
from homonym.triage.words import DEPTHS as DEPTHS
from homonym.triage.words import KINDS as KINDS
from homonym.triage.words import STATUSES as STATUSES

# By the terminal's label. One that is not here is only capitalized.
FACTS = {
    "symbol": "Shared name",
    "at fault": "Guilty pass",
    "to avoid": "Workaround",
    "also": "Other targets",
}
# The facts whose label links to a term.
TERM_OF_FACT = {"Guilty pass": "guilty pass", "Patched": "patch"}

# By the key in JSON. One that is not here goes by its key, with spaces.
COUNTS = {
    "calls": "calls whose outcome was checked",
    "calls_bit_exact": "calls with only one legal result",
    "calls_unbounded": "calls of which only dtype and shape could be checked",
    "calls_undefined": "calls with undefined behaviour, not checked",
    "calls_that_raise": "calls that had to raise an exception",
    "calls_beyond_the_evaluator": "calls that the interpreter could not evaluate",
    "repeats_of_calls": "repeats of calls, to see whether a result varies",
    "symbols": "symbols checked",
    "imports": "repeated imports",
    "launches": "kernel launches",
    "fusions_requested": "cuDNN fusions requested",
    "fusions_kept": "cuDNN fusions that XLA kept",
    "fusions_run_by_cudnn": "fusions run by cuDNN",
    "cudnn_graphs_evaluated": "cuDNN graphs evaluated",
    "cudnn_graphs_declined": "graphs that cuDNN declined",
    "modules_passed_to_xla_gpu": "modules passed to XLA:GPU",
    "cases_that_break_a_rule": "cases that may be refused, where only a crash or a hang counts",
}

COVERED = {
    "lines": "source lines that ran",
    "passes": "passes that changed a module",
    "patterns": "patterns that changed a module",
}

TERMS = {
    "campaign": "One run of the fuzzer, with all its resumes. It has one folder.",
    "case": "One test: a program, and a history in which it is called.",
    "history": "Which processes start or fork, and what each compiles and calls, in order. They "
    "share one disk cache.",
    "target": "A compiler, or one route through a compiler, that Homonym tests.",
    "toolchain": "A Python interpreter with the compilers that are installed in it. Counts from "
    "different toolchains are not added up.",
    "cause": "One bug, as far as Homonym can tell. Failures are sorted into causes by experiment: "
    "by the patch that cures them, their guilty pass, and what is left once minimized.",
    "finding": "A cause, with a script that has shown it in a new Python interpreter.",
    "catalogue": "The list of known causes that comes with Homonym.",
    "minimized": "Cut down for as long as it still failed.",
    "guilty pass": "The pass at which the failure arises, or the pass or setting whose change "
    "makes it go away.",
    "patch": "A change that Homonym makes to the compiler or to the program, to keep one known "
    "bug from showing.",
    "preload": "Python code of the user's that runs before each case, as a rule to alter the "
    "compiler.",
    "depth": "How far down the compiler a check went.",
    "interval": "The range of values that some legal order of rounding could give. A float is "
    "wrong only outside it; there is no tolerance.",
    "lookalikes": "Parts of your own code that give different bodies one symbol or one cache key.",
    "unconfirmed failure": "A failure in a worker process that has not shown in a new Python "
    "interpreter. It is no finding.",
}


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    if seconds < 3600:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:,.1f} h"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
