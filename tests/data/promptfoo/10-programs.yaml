description: Programs as providers
prompts: ["Say: {{ text }}"]
providers:
  - echo
  - "exec: sh scripts/provider.sh"
  - { id: file://scripts/provider.py, config: { mark: "!" } }
  - { id: file://scripts/provider.cjs, config: { mark: "?" } }
tests:
  - { vars: { text: hi }, assert: [{ type: equals, value: "Say: hi" }] }
  - { vars: { text: "it's $HOME" }, assert: [{ type: equals, value: "SAY: IT'S $HOME" }] }
  - { vars: { text: hi }, assert: [{ type: equals, value: "hi!" }] }
  - { vars: { text: hi }, assert: [{ type: javascript, value: "output.said === 'hi?'" }] }
