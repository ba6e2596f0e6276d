description: Chat prompts and tool calls
prompts: [file://prompts/chat.json, file://prompts/chat.yaml]
providers:
  - id: openai:chat:model
    config:
      temperature: 0.5
      tool_choice: auto
      tools: file://notes/tools.yaml
tests:
  - { vars: { text: "a \"quote\"\nand a line" }, assert: [{ type: equals, value: "[terse] a \"quote\"\nand a line" }] }
  - { vars: { text: 'call find {"id": 7}' }, assert: [{ type: is-valid-openai-tools-call }] }
  - { vars: { text: 'call find {"id": "x"}' }, assert: [{ type: is-valid-openai-tools-call }] }
  - { vars: { text: "call other {}" }, assert: [{ type: is-valid-openai-tools-call }] }
  - { vars: { text: no call }, assert: [{ type: not-is-valid-openai-tools-call }] }
  - { vars: { text: 'call find {"id": 7}' }, assert: [{ type: tool-call-f1, value: [find] }] }
  - { vars: { text: 'call find {"id": 7}' }, assert: [{ type: tool-call-f1, value: [find, other] }] }
  - { vars: { text: 'call find {"id": 7}' }, assert: [{ type: javascript, value: "output[0].function.name === 'find'" }] }
  - { vars: { text: 'call find {"id": 7}' }, assert: [{ type: is-json }, { type: finish-reason, value: tool_calls }] }
