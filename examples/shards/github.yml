# A gate in four shards. Replace PCR_OWNER/pcr with the repository that you got pcr from.
name: pcr

on:
  pull_request:
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read

jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        number: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: PCR_OWNER/pcr@v0.1.0
        with:
          command: install
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/store
          key: pcr-shard-${{ matrix.number }}-${{ github.run_id }}
          restore-keys: pcr-shard-${{ matrix.number }}-
      - run: pcr gate --base "origin/$BASE" --shard "$NUMBER/4" --record "$RUNNER_TEMP/$NUMBER.jsonl"
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
          NUMBER: ${{ matrix.number }}
          PCR_STORE: ${{ runner.temp }}/store
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.number }}
          path: ${{ runner.temp }}/*.jsonl

  # It runs even if a shard failed, as a check that is skipped counts as passed.
  review:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - uses: PCR_OWNER/pcr@v0.1.0
        with:
          arguments: --replay ${{ runner.temp }}/shards
