"""Calls the user's functions: a line of JSON in, a marked line of JSON out."""

from __future__ import annotations

import json
import os
import sys
import textwrap
from functools import cache
from types import CoroutineType, ModuleType
from typing import Any

DEFAULTS = {"Assertion": "get_assert", "Transform": "get_transform", "Provider": "call_api"}


@cache
def load(code: str, file: str | None, function: str) -> Any:
    module = sys.modules["script"] = ModuleType("script")
    if file:
        module.__file__ = file
        sys.path.insert(0, os.path.dirname(file))
    else:
        body = textwrap.dedent(code).strip()
        body = body if "\n" in body or body.startswith("return ") else f"return {body}"
        code = f"import json, math, re\ndef {function}(output, context):\n"
        code += textwrap.indent(body, "    ")
    exec(compile(code, file or "the script", "exec"), vars(module))
    found = module
    for name in function.split("."):
        found = getattr(found, name)
    return found


def answer(request: dict[str, Any]) -> dict[str, Any]:
    name = request["function"] or DEFAULTS[request["purpose"]]
    try:
        function = load(request["code"], request["file"], name)
    except Exception as error:
        return {"broken": f"{type(error).__name__}: {error}"}
    if request["arguments"] is None:
        return {}
    try:
        value = function(*request["arguments"])
        if isinstance(value, CoroutineType):
            value = __import__("asyncio").run(value)
        return {"value": json.loads(json.dumps(value, allow_nan=False, default=plain))}
    except Exception as error:
        return {"threw": f"{type(error).__name__}: {error}"}


def plain(value: Any) -> Any:
    """A NumPy value, a dataclass or a regex match, as JSON."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__dict__", str(value))


for line in sys.stdin.buffer:
    result = json.dumps(answer(json.loads(line)))
    print(f"\n\x01pcr {result}", file=sys.__stdout__, flush=True)
