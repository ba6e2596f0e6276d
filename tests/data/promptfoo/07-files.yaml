description: Links, globs, lists of variables and scenarios
prompts:
  - file://prompts/two.txt
  - id: file://prompts/plain.md
    label: plain
providers: [openai:model]
defaultTest: file://cases/default.yaml
tests:
  - file://cases/*.tests.yaml
  - file://cases/lines.jsonl
  - { vars: { text: [a, b], more: [c, d] }, assert: [{ type: regex, value: "a.*d|b.*c" }] }
  - { vars: { text: "file://notes/*.txt" }, assert: [{ type: regex, value: "p(ear|lum) -" }] }
  - { vars: { text: pear }, assert: [{ type: contains, value: file://notes/first.txt }] }
  - { vars: { text: [a, b] }, options: { disableVarExpansion: true }, assert: [{ type: contains, value: "a,b" }] }
  - { vars: { text: [1, true] }, assert: [{ type: contains, value: "1,true" }] }
  - { vars: { text: "{% raw %}{{x}}{% endraw %}" }, assert: [{ type: regex, value: '\{\{x' }] }
  - { vars: { text: only }, prompts: [plain], assert: [{ type: contains, value: "#" }] }
  - description: "differs: values are not rendered"
    vars: { text: "a{{7}}" }
    assert: [{ type: contains, value: a7 }]
scenarios:
  - config: [{ vars: { more: x } }, { vars: { more: y } }]
    tests: [{ vars: { text: scene }, assert: [{ type: contains, value: scene x }] }]
