name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@latest && echo "$HOME/go/bin" >> "$GITHUB_PATH"
      - run: .ci/run
