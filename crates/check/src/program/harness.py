"""Runs a program's parts, and writes a secret and the result once the driver has finished."""

from __future__ import annotations

import os
import sys
from types import CoroutineType, FunctionType, GeneratorType, ModuleType, TracebackType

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
    if isinstance(claim, GeneratorType):
        return all(claim)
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
                    import contextlib
                    import unittest

                    with contextlib.suppress(unittest.SkipTest):
                        unittest.TestSuite([scope[name](method)]).debug()
                elif name.startswith("Test") or name not in used:
                    tests = scope[name]()
                    prepare = getattr(tests, "setup_method", lambda: None)
                    prepare(*[getattr(tests, method)] * (prepare.__code__.co_argcount > 1))
                    settled(getattr(tests, method)())
        elif name.startswith("test") and name not in used:
            settled(scope[name]())


def fail(error: BaseException, parts: dict[str, str]) -> None:
    name, line = (places(error.__traceback__) or [("", 0)])[-1]
    if isinstance(error, ModuleNotFoundError) and name != "reply":
        finish(f"missing {error.name}")
    if isinstance(error, AssertionError) and name:
        claim = parts[name].splitlines()[line - 1].strip().removeprefix("assert ")
        finish(f"assertion {claim} is false {error}")
    finish(f"crash uncaught {type(error).__name__}: {error}")


def fail_in_threads(parts: dict[str, str]) -> None:
    """A thread's failed assertion is otherwise only printed."""
    import threading

    def hook(ending: threading.ExceptHookArgs) -> None:
        if isinstance(ending.exc_value, AssertionError):
            fail(ending.exc_value, parts)

    threading.excepthook = hook


def import_for_the_fix(source: str, scope: dict[str, Any]) -> list[ImportError]:
    """Runs each import of the source. One that fails may be the very bug that the fix mends."""
    import _ast

    tree: Any = compile(source, "source", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    errors = []
    for statement in list(tree.body):
        tree.body = [statement]
        try:
            exec(compile(tree, "source", "exec", dont_inherit=True), scope)
        except ImportError as error:
            errors.append(error)
    return errors


def main() -> None:
    path = os.path.abspath(sys.argv.pop())
    with open(path, encoding="utf-8") as program:
        parts = dict(zip(NAMES, program.read().split("\n# pcr: next part\n", 2)))
    try:
        codes = [compile(text, name, "exec", dont_inherit=True) for name, text in parts.items()]
    except (SyntaxError, ValueError) as error:
        return finish(f"compile_error {error}")
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(pcr_fail=finish, pcr_holds=holds, pcr_raises=raises, __file__=path)
    if "threading" in parts["test"]:
        fail_in_threads(parts)
    broken, imported = [], parts["source"].translate(dict.fromkeys(b",.()", " ")).split()
    try:
        broken = import_for_the_fix(parts["source"], vars(module))
        for code in codes[1:]:
            exec(code, vars(module))
        run_uncalled_tests(vars(module), parts["test"])
        finish(0)
    except SystemExit as ending:
        # The driver may end itself. The fix may not end it.
        if {name for name, _ in places(ending.__traceback__)} == {"test"}:
            finish(1 if ending.code else 0)
        raise
    except Exception as error:
        # A name that the fix lacks may be one that a broken import would have given it.
        name = str(error).partition("'")[2].partition("'")[0]
        is_echo = broken and isinstance(error, (ImportError, NameError)) and name in imported
        fail(broken[0] if is_echo else error, parts)


main()
