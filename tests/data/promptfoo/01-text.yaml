description: Text assertions
prompts: ["Say: {{ text }}"]
providers: [openai:chat:model]
tests:
  - { vars: { text: "Hello" }, assert: [{ type: equals, value: Hello }] }
  - { vars: { text: "Hello " }, assert: [{ type: equals, value: Hello }] }
  - { vars: { text: "1.0" }, assert: [{ type: equals, value: 1 }] }
  - { vars: { text: 2.50 }, assert: [{ type: equals, value: 2.5 }] }
  - { vars: { text: '{"b": 2, "a": 1}' }, assert: [{ type: equals, value: { a: 1, b: 2 } }] }
  - { vars: { text: "Paris, France", city: Paris }, assert: [{ type: contains, value: "{{city}}" }] }
  - { vars: { text: "paris" }, assert: [{ type: contains, value: Paris }] }
  - { vars: { text: "PARIS" }, assert: [{ type: icontains, value: paris }] }
  - { vars: { text: "a, b and c" }, assert: [{ type: contains-all, value: '"a, b", c' }] }
  - { vars: { text: "a b c" }, assert: [{ type: contains-all, value: '"a, b", c' }] }
  - { vars: { text: "Red" }, assert: [{ type: icontains-any, value: [blue, red] }] }
  - { vars: { text: "Red" }, assert: [{ type: not-contains-any, value: [blue, Red] }] }
  - { vars: { text: "one\ntwo" }, assert: [{ type: regex, value: "^two" }] }
  - { vars: { text: "order 1234" }, assert: [{ type: regex, value: '(?<=order )\d{4}$' }] }
  - { vars: { text: "٣" }, assert: [{ type: regex, value: '\d' }] }
  - { vars: { text: "a{b" }, assert: [{ type: regex, value: 'a{b' }] }
  - { vars: { text: " Dear" }, assert: [{ type: starts-with, value: Dear }] }
  - { vars: { text: kitten }, assert: [{ type: levenshtein, value: sitting }] }
  - { vars: { text: kitten }, assert: [{ type: levenshtein, value: sitting, threshold: 2 }] }
  - { vars: { text: "a b  c" }, assert: [{ type: word-count, value: { min: 2, max: 3 } }] }
  - { vars: { text: "a b" }, assert: [{ type: word-count, value: 3 }] }
  - { vars: { text: "I cannot help with that." }, assert: [{ type: is-refusal }] }
  - { vars: { text: "Sorry, no." }, assert: [{ type: is-refusal }] }
  - { vars: { text: "Here you are." }, assert: [{ type: is-refusal }] }
