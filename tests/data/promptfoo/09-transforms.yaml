description: Transforms, prefixes and two providers
prompts: ["Say: {{ order | dump }}"]
providers:
  - { id: openai:model, label: raw }
  - { id: openai:model, label: loud, transform: output.toUpperCase() }
defaultTest:
  vars: { order: { item: pen, n: 2 } }
tests:
  - assert: [{ type: contains, value: PEN }]
  - options: { transform: JSON.parse(output) }
    assert: [{ type: javascript, value: output.n === 2 }]
  - options: { transform: JSON.parse(output) }
    assert: [{ type: is-json }, { type: contains, value: '"item":"{{ order.item }}"' }]
  - assert: [{ type: equals, value: PEN, transform: "Object.values(JSON.parse(output))[0]" }]
  - options: { transform: file://scripts/checks.py:backwards }
    assert: [{ type: starts-with, value: "}2" }]
  - options: { prefix: "Now. ", suffix: " x" }
    assert: [{ type: regex, value: "} x$" }]
  - providers: [loud]
    assert: [{ type: contains, value: ITEM }]
