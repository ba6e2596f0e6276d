description: JavaScript and Python assertions
prompts: ["Say: {{ text }}"]
providers: [openai:model]
defaultTest:
  vars: { text: abc, maxLength: 3 }
tests:
  - assert: [{ type: javascript, value: "output.length <= context.vars.maxLength" }]
  - assert: [{ type: javascript, value: "const n = output.length; n > 3" }]
  - assert: [{ type: javascript, value: "const n = output.length;\nreturn { pass: n === 3, score: 1, reason: 'r' };" }]
  - assert: [{ type: javascript, value: "output.length / 10", threshold: 0.5 }]
  - assert: [{ type: javascript, value: "output.length / 10" }]
  - assert: [{ type: javascript, value: "context.prompt === 'Say: abc'" }]
  - assert: [{ type: javascript, value: "output" }]
  - assert: [{ type: not-javascript, value: "JSON.parse(output)" }]
  - assert: [{ type: javascript, value: file://scripts/checks.cjs:isShort, config: { most: 5 } }]
  - assert: [{ type: javascript, value: file://scripts/checks.cjs:isShort, config: { most: 2 } }]
  - assert: [{ type: python, value: "len(output) == context['vars']['maxLength']" }]
  - assert: [{ type: python, value: "if 'z' in output:\n    return True\nreturn 0" }]
  - assert: [{ type: python, value: "'True'" }]
  - assert: [{ type: not-python, value: "json.loads(output)" }]
  - assert: [{ type: python, value: file://scripts/checks.py }]
  - assert: [{ type: python, value: file://scripts/checks.py, threshold: 0.9 }]
