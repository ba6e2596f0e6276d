description: defaultTest, weights, thresholds and sets
prompts: ["Say: {{ greeting }} {{ text }}"]
providers: [openai:model]
defaultTest:
  vars: { greeting: Hi }
  assert: [{ type: starts-with, value: Hi }]
tests:
  - vars: { text: a }
  - vars: { text: a, greeting: Yo }
  - vars: { text: a, greeting: Yo }
    options: { disableDefaultAsserts: true }
    assert: [{ type: contains, value: a }]
  - { vars: { text: a }, threshold: 0.6, assert: [{ type: contains, value: a }, { type: contains, value: b }] }
  - { vars: { text: a }, threshold: 0.6, assert: [{ type: contains, value: a }, { type: contains, value: b, weight: 3 }] }
  - { vars: { text: a }, assert: [{ type: contains, value: b, weight: 0, metric: b }] }
  - { vars: { text: a }, threshold: 0, assert: [{ type: contains, value: b }] }
  - vars: { text: a }
    assert: [{ type: assert-set, threshold: 0.5, assert: &both [{ type: contains, value: a }, { type: contains, value: b }] }]
  - { vars: { text: a }, assert: [{ type: assert-set, assert: *both }] }
  - { vars: { text: a }, threshold: 0.75, assert: [{ type: assert-set, assert: *both }] }
  - { vars: { text: a }, threshold: 0.7, assert: [{ type: assert-set, weight: 2, assert: *both }] }
  - { vars: { text: a }, threshold: 0.6, assert: [{ type: not-javascript, value: "0.3" }] }
