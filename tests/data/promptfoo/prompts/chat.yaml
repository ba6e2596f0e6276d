- role: system
  content: chatty
- role: user
  content: "Say: {{text}}"
