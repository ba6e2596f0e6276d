description: A judge and embeddings
prompts: ["Say: {{ text }}"]
providers: [openai:model]
defaultTest:
  options:
    provider: { text: openai:judge, embedding: "openai:embedding:letters" }
tests:
  - { vars: { text: Please }, assert: [{ type: llm-rubric, value: Is polite }] }
  - { vars: { text: Go }, assert: [{ type: llm-rubric, value: Is polite }] }
  - { vars: { text: Go }, assert: [{ type: not-llm-rubric, value: Is polite }] }
  - { vars: { text: Please }, assert: [{ type: llm-rubric, value: Is polite, threshold: 0.9 }] }
  - { vars: { text: Go }, assert: [{ type: llm-rubric, value: Is polite, provider: openai:lenient }] }
  - { vars: { text: Go }, threshold: 0.7, assert: [{ type: not-llm-rubric, value: Is polite }] }
  - { vars: { text: aab }, assert: [{ type: similar, value: a }] }
  - { vars: { text: aab }, assert: [{ type: similar, value: a, threshold: 0.95 }] }
  - { vars: { text: abb }, assert: [{ type: similar, value: [a, b] }] }
  - { vars: { text: abb }, assert: [{ type: not-similar, value: [a, b] }] }
  - { vars: { text: aab }, assert: [{ type: "similar:dot", value: aa, threshold: 4 }] }
  - { vars: { text: aab }, assert: [{ type: "similar:euclidean", value: a, threshold: 1 }] }
