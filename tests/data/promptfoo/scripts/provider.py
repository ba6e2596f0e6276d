def call_api(prompt, options, context):
    return {"output": context["vars"]["text"] + options["config"]["mark"]}
