"""The text cases through inspect-ai."""

import json

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message

with open("cases.json", encoding="utf-8") as file:
    samples = [Sample(input=case["input"], target="good") for case in json.load(file)]
task = Task(samples, solver=[system_message("Answer."), generate()], scorer=includes())
options = {"responses_api": False}
[log] = eval(task, model="openai/m", model_args=options, max_connections=8, display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
