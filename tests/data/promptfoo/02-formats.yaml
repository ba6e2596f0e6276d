description: JSON, XML and a reply's metadata
prompts: ["Say: {{ text }}"]
providers:
  - id: openai:model
    config: { inputCost: 0.001, outputCost: 0.002 }
tests:
  - { vars: { text: '{"n": 1}' }, assert: [{ type: is-json, value: file://notes/order.json }] }
  - { vars: { text: '{"n": "1"}' }, assert: [{ type: is-json, value: file://notes/order.json }] }
  - { vars: { text: '{"n": 1}' }, assert: [{ type: is-json, value: "required: [m]\ntype: object" }] }
  - { vars: { text: "```json\n{}\n```" }, assert: [{ type: is-json }] }
  - { vars: { text: "```json\n{\"a\": 1}\n```" }, assert: [{ type: contains-json }] }
  - { vars: { text: "[1, 2]" }, assert: [{ type: contains-json }] }
  - { vars: { text: '{"m": 1} {"n": 2}' }, assert: [{ type: contains-json, value: { type: object, required: [n] } }] }
  - { description: "differs: JSON must parse", vars: { text: '{"a": 1' }, assert: [{ type: contains-json }] }
  - { vars: { text: "<a><b>1</b></a>" }, assert: [{ type: is-xml, value: { requiredElements: [a.b] } }] }
  - { vars: { text: "<a><c/></a>" }, assert: [{ type: is-xml, value: a.b }] }
  - { vars: { text: "<a></b>" }, assert: [{ type: not-is-xml }] }
  - { vars: { text: quick }, assert: [{ type: latency, threshold: 60000 }] }
  - { vars: { text: slow }, assert: [{ type: latency, threshold: 20 }] }
  - { vars: { text: cheap }, assert: [{ type: cost, threshold: 0.05 }] }
  - { vars: { text: dear }, assert: [{ type: cost, threshold: 0.01 }] }
  - { vars: { text: whole }, assert: [{ type: finish-reason, value: STOP }] }
  - { vars: { text: cut }, assert: [{ type: finish-reason, value: length }] }
  - { vars: { text: cut }, assert: [{ type: not-finish-reason, value: length }] }
  - { description: "differs: a reply that is cut off fails", vars: { text: cut }, assert: [{ type: contains, value: cut }] }
