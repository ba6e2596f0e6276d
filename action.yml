name: pcr
description: Gate a pull request's prompt edits, count its reviews, and keep one comment up to date

inputs:
  command:
    description: "`ci` for a pull request, `monitor` for a nightly job, or `install` for nothing more"
    default: ci
  arguments:
    description: Further flags, such as `--max-cost 5`, split at spaces
    default: ""
  folder:
    description: Where pcr.toml is
    default: .
  token:
    description: Reads the reviews and writes the comment
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "hash=$(find Cargo.* src crates -type f | sort | xargs cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"

    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pcr
        key: pcr-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path . --root "$RUNNER_TEMP/pcr"

    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/pcr
        key: ${{ steps.binary.outputs.cache-primary-key }}

    # The name keeps apart the stores and pages of a matrix, or of two folders.
    - id: job
      shell: bash
      env:
        PCR_USE: ${{ inputs.folder }} ${{ inputs.arguments }} ${{ toJSON(matrix) }}
      run: |
        echo "$RUNNER_TEMP/pcr/bin" >> "$GITHUB_PATH"
        echo "name=$GITHUB_JOB-$(git hash-object --stdin <<< "$PCR_USE" | cut -c-8)" >> "$GITHUB_OUTPUT"

    # Outside the checkout, so that a branch cannot bring replies of its own.
    - id: store
      if: inputs.command != 'install'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pcr-store
        key: pcr-store-${{ steps.job.outputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: pcr-store-${{ steps.job.outputs.name }}-

    - if: inputs.command != 'install'
      shell: bash
      working-directory: ${{ inputs.folder }}
      env:
        PCR_COMMAND: ${{ inputs.command }}
        PCR_ARGUMENTS: ${{ inputs.arguments }}
        PCR_STORE: ${{ runner.temp }}/pcr-store
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -rd '' -a arguments <<< "$PCR_ARGUMENTS" || true
        pcr "$PCR_COMMAND" --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/pcr.html" "${arguments[@]}"

    - if: always() && inputs.command != 'install'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/pcr-store
        key: ${{ steps.store.outputs.cache-primary-key }}

    - if: always() && inputs.command != 'install'
      uses: actions/upload-artifact@v4
      with:
        name: pcr-${{ steps.job.outputs.name }}-${{ github.run_attempt }}
        path: ${{ runner.temp }}/pcr.html
        if-no-files-found: ignore
