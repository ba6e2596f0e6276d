"""Runs a program's parts, and writes a secret and the result once the driver has finished."""

from __future__ import annotations

import os
import sys
from types import CoroutineType, FunctionType, ModuleType, TracebackType

TYPE_CHECKING = False  # Importing `typing` takes as long as starting Python.
if TYPE_CHECKING:
    from typing import Any

PROOF = os.path.abspath("program.proof")
NAMES = ["source", "reply", "test"]


def finish(result: object) -> None:
    with open(PROOF, "w", encoding="utf-8", errors="replace") as proof:
        proof.write(f"pcr-secret-goes-here {result}"[:1000])
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    os._exit(0 if result == 0 else 1)


def places(trace: TracebackType | None) -> list[tuple[str, int]]:
    found = []
    while trace:
        found.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    return [place for place in found if place[0] in NAMES]


def settled(value: Any) -> Any:
    return __import__("asyncio").run(value) if isinstance(value, CoroutineType) else value


def holds(claim: object) -> bool:
    """A tuple is true whatever it holds, and comes of a stray comma."""
    return not isinstance(claim, tuple) and bool(settled(claim))


def raises(call: FunctionType, name: str) -> bool:
    try:
        settled(call())
    except BaseException as error:
        # A function that is missing, or takes other arguments, was never entered.
        is_entered = any(part == "reply" for part, _ in places(error.__traceback__))
        is_slip = isinstance(error, (NameError, SystemExit)) and name == "Exception"
        kinds = [kind.__name__ for kind in type(error).__mro__]
        return is_entered and not is_slip and name.split(".")[-1] in kinds
    return False


def run_uncalled_tests(scope: dict[str, Any], driver: str) -> None:
    """A driver written for pytest or unittest would otherwise check nothing."""
    if "def test" not in driver:
        return
    import ast

    tree = ast.parse(driver)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        name = getattr(node, "name", "")
        if isinstance(node, ast.ClassDef):
            for method in [method for method in dir(scope[name]) if method.startswith("test")]:
                if hasattr(scope[name], "debug"):
                    __import__("unittest").TestSuite([scope[name](method)]).debug()
                elif name.startswith("Test") or name not in used:
                    tests = scope[name]()
                    prepare = getattr(tests, "setup_method", lambda: None)
                    prepare(*[getattr(tests, method)] * (prepare.__code__.co_argcount > 1))
                    settled(getattr(tests, method)())
        elif name.startswith("test") and name not in used:
            settled(scope[name]())


def main() -> None:
    with open(sys.argv.pop(), encoding="utf-8") as program:
        parts = dict(zip(NAMES, program.read().split("\n# pcr: next part\n", 2)))
    try:
        codes = [compile(text, name, "exec", dont_inherit=True) for name, text in parts.items()]
    except (SyntaxError, ValueError) as error:
        return finish(f"compile_error {error}")
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(pcr_fail=finish, pcr_holds=holds, pcr_raises=raises)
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
