name: pcr

on:
  pull_request:
  pull_request_review:
    types: [submitted, dismissed]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

# A run that is under way keeps the replies that it has paid for.
concurrency: pcr-${{ github.event.pull_request.number || 'nightly' }}

# Name your model's key here. A fork's pull request is given none.
env:
  OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
  ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
  GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
  OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
  AZURE_OPENAI_API_KEY: ${{ secrets.AZURE_OPENAI_API_KEY }}

jobs:
  review:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: PCR_OWNER/pcr@v0.0.0
        with:
          folder: "./"

  monitor:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: PCR_OWNER/pcr@v0.0.0
        with:
          command: monitor
          folder: "./"
