def get_assert(output, context):
    return {"pass": output.islower(), "score": 0.5, "reason": "It is in lower case."}


def backwards(output, context):
    return output[::-1]
