name: launchcheck
description: Check that CUDA kernels launch on the GPUs that you name. Needs no GPU.
branding:
  icon: check-circle
  color: green

inputs:
  gpus:
    description: The GPUs, such as T4, RTX 4090, sm_89 or all; one a line, or with commas.
  files:
    description: Source files, binaries, wheels, folders or build logs to check; one path or glob a line.
  compile-commands:
    description: A build folder or its compile_commands.json. With no files, the launches in all its CUDA files are checked.
  launches:
    description: Launch tables; one path or glob a line.
  dry-run:
    description: Instead of files, a program and its arguments to run against a stand-in for CUDA. Quotes group words.
  min-coverage:
    description: With dry-run, the percentage of the program's kernels that must be launched.
  options:
    description: More options for launchcheck, such as --strict. Quotes group words.
  wheel:
    description: The path of a launchcheck wheel for this runner, which saves building it. A glob may match one.
  sarif-file:
    description: Also write the findings to this SARIF file.
  upload-sarif:
    description: If true, send the findings to code scanning, which needs the permission `security-events` to write.
    default: "false"
  category:
    description: Tells this step's upload from others of the same commit.
    default: launchcheck

outputs:
  sarif-file:
    description: The SARIF file's full path, if one was written.
    value: ${{ steps.check.outputs.sarif-file }}

runs:
  using: composite
  steps:
    - id: locate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" locate'
      env:
        INPUT_WHEEL: ${{ inputs.wheel }}

    - if: steps.locate.outputs.key != ''
      id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.locate.outputs.prefix }}
        key: ${{ steps.locate.outputs.key }}

    - if: steps.locate.outputs.key != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" install'

    # Saved now, because a job whose launches fail would save nothing at its end.
    - if: steps.locate.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.locate.outputs.prefix }}
        key: ${{ steps.locate.outputs.key }}

    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" check'
      env:
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_COMPILE_COMMANDS: ${{ inputs.compile-commands }}
        INPUT_LAUNCHES: ${{ inputs.launches }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_MIN_COVERAGE: ${{ inputs.min-coverage }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.check.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        category: ${{ inputs.category }}
