name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      # `pcr init --ci` names it as the source of pcr.
      PCR_REPOSITORY: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95
      - run: pipx run maturin build --release --locked --out dist
      - name: Try the wheel on the example, outside the checkout
        run: |
          python3 -m venv "$RUNNER_TEMP/try" && "$RUNNER_TEMP/try/bin/pip" install dist/*.whl
          cp -r examples/cpp-fixer "$RUNNER_TEMP" && cd "$RUNNER_TEMP/cpp-fixer"
          ../try/bin/pcr gate prompt.txt harmless.txt cases.json --replay replies.jsonl
      - run: tar -czf "dist/pcr-$(rustc --print host-tuple).tar.gz" LICENSE -C "$RUNNER_TEMP/try/bin" pcr
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.whl *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
