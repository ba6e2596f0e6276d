"""Runs a program's parts, and writes a secret and the result once the driver has finished."""

from __future__ import annotations

import os
import sys
from types import FunctionType, ModuleType, TracebackType

PROOF = os.path.abspath("program.proof")
NAMES = ["source", "reply", "test"]


def finish(result: object) -> None:
    with open(PROOF, "w", encoding="utf-8", errors="replace") as proof:
        proof.write(f"pcr-secret-goes-here {result}"[:1000])
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    os._exit(0 if result == 0 else 1)


def raises(call: FunctionType, name: str) -> bool:
    try:
        call()
    except Exception as error:
        return name.split(".")[-1] in [kind.__name__ for kind in type(error).__mro__]
    return False


def places(trace: TracebackType | None) -> list[tuple[str, int]]:
    found = []
    while trace:
        found.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    return [place for place in found if place[0] in NAMES]


def run_uncalled_tests(scope: dict[str, object], driver: str) -> None:
    """A driver written for pytest or unittest would otherwise check nothing."""
    words = "".join(c if c.isalnum() or c == "_" else " " for c in driver).split()
    for name, value in list(scope.items()):
        is_own = isinstance(value, FunctionType) and value.__code__.co_filename == "test"
        if is_own and name.startswith("test") and words.count(name) == 1 and callable(value):
            pending = value()
            if pending is not None:
                __import__("asyncio").run(pending)
        elif isinstance(value, type) and f"class {name}" in driver:
            for method in [method for method in dir(value) if method.startswith("test")]:
                if hasattr(value, "debug"):
                    __import__("unittest").TestSuite([value(method)]).debug()
                elif name.startswith("Test"):
                    getattr(value(), method)()


def main() -> None:
    with open(sys.argv.pop(), encoding="utf-8") as program:
        parts = dict(zip(NAMES, program.read().split("\n# pcr: next part\n", 2)))
    try:
        codes = [compile(text, name, "exec", dont_inherit=True) for name, text in parts.items()]
    except (SyntaxError, ValueError) as error:
        return finish(f"compile_error {error}")
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(pcr_fail=finish, pcr_raises=raises)
    try:
        for code in codes:
            exec(code, vars(module))
        run_uncalled_tests(vars(module), parts["test"])
        finish(0)
    except SystemExit as ending:
        # The driver may end itself. The fix may not end it.
        if {name for name, _ in places(ending.__traceback__)} == {"test"}:
            finish(1 if ending.code else 0)
        raise
    except AssertionError as error:
        name, line = places(error.__traceback__)[-1]
        claim = parts[name].splitlines()[line - 1].strip().removeprefix("assert ")
        finish(f"assertion {claim} is false {error}")
    except Exception as error:
        finish(f"crash uncaught {type(error).__name__}: {error}")


main()
