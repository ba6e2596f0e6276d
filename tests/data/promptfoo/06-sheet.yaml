description: Tests in a CSV file
prompts: ["Say: {{ Text }}"]
providers: [openai:model]
defaultTest:
  options: { provider: openai:judge }
tests: [file://cases/sheet.csv, file://cases/limits.csv]
