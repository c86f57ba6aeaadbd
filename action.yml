name: harness-audit
description: Check an agent harness's hosts, telemetry, permissions, audit trail and secrets.
branding:
  icon: shield
  color: blue

inputs:
  paths:
    description: The directories or files to audit, one per line.
    default: "."
  working-directory:
    description: The directory to run in. The config is read from it, and the other paths are relative to it.
    default: "."
  since:
    description: >-
      Fail only on what is new since the merge base with this ref. `auto` is the target branch of a pull request or
      merge queue, and a full audit on other events. `none` is always a full audit.
    default: auto
  config:
    description: The config file, if it is not harness-audit.toml or pyproject.toml.
    default: ""
  baseline:
    description: A baseline file, if the config specifies none.
    default: ""
  profile:
    description: standard, sovereign or gateway.
    default: ""
  fail-on:
    description: The minimum severity that fails the job (critical, high, medium or low).
    default: ""
  state:
    description: The harness's state directories, one per line.
    default: ""
  upload-sarif:
    description: >-
      `true` uploads the result to code scanning, which needs the `security-events: write` permission. Runs in a merge
      queue never upload.
    default: "false"
  category:
    description: The code scanning category. Each audit of one commit needs its own.
    default: harness-audit

outputs:
  exit-code:
    description: 0 if the audit passed, 1 if it failed, and 2 if it could not run.
    value: ${{ steps.scan.outputs.exit-code }}
  sarif-file:
    description: The SARIF report. Empty if the audit could not run.
    value: ${{ steps.scan.outputs.sarif-file }}
  json-file:
    description: The JSON report. Empty if the audit could not run.
    value: ${{ steps.scan.outputs.json-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
      with:
        python-version: "3.15"
        update-environment: false

    # Python always runs with -I, so that a pip.py or venv.py in the audited tree cannot shadow the real module.
    # setup-python's Linux builds find libpython through an rpath under /opt/hostedtoolcache. Self-hosted runners and
    # containers use another directory, so each step sets the LD_LIBRARY_PATH that `update-environment: false` omits.
    - id: install
      name: Install harness-audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        install_directory=$(mktemp -d "$RUNNER_TEMP/harness-audit.XXXXXX")
        cd "$install_directory"
        "$PYTHON" -I -m venv venv
        venv/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "bin=$install_directory/venv/bin" >> "$GITHUB_OUTPUT"

    - id: scan
      name: Audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BIN: ${{ steps.install.outputs.bin }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        PULL_REQUEST_TARGET: ${{ github.base_ref }}
        # Not base_sha: that is the previous queue entry, whose findings are merged if this entry passes.
        MERGE_QUEUE_TARGET: ${{ github.event.merge_group.base_ref }}
        PATHS: ${{ inputs.paths }}
        SINCE: ${{ inputs.since }}
        CONFIG: ${{ inputs.config }}
        BASELINE: ${{ inputs.baseline }}
        PROFILE: ${{ inputs.profile }}
        FAIL_ON: ${{ inputs.fail-on }}
        STATE: ${{ inputs.state }}
        CATEGORY: ${{ inputs.category }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        target_branch=${PULL_REQUEST_TARGET:-${MERGE_QUEUE_TARGET#refs/heads/}}
        report_directory=$(mktemp -d "$RUNNER_TEMP/harness-audit-reports.XXXXXX")
        arguments=(--format github --report "markdown=$report_directory/summary.md")
        arguments+=(--report "sarif=$report_directory/report.sarif" --report "json=$report_directory/report.json")
        # Append each non-empty line of $2 to `arguments`, with the prefix $1.
        add_arguments() {
          while IFS= read -r value; do
            if [ -n "$value" ]; then arguments+=("$1$value"); fi
          done <<< "$2"
        }
        case "$SINCE" in
          none) ;;
          # Use the full ref: a tag named origin/main would take precedence over the branch.
          auto | "") add_arguments --since= "${target_branch:+refs/remotes/origin/$target_branch}" ;;
          *) add_arguments --since= "$SINCE" ;;
        esac
        add_arguments --config= "$CONFIG"
        add_arguments --baseline= "$BASELINE"
        add_arguments --profile= "$PROFILE"
        add_arguments --fail-on= "$FAIL_ON"
        add_arguments --state= "$STATE"
        add_arguments --sarif-category= "$CATEGORY"
        arguments+=(--)
        add_arguments "" "$PATHS"

        status=0
        "$BIN/python" -I "$BIN/harness-audit" scan "${arguments[@]}" || status=$?
        echo "exit-code=$status" >> "$GITHUB_OUTPUT"
        # Upload nothing after an error: an empty report would close every alert.
        if [ "$status" -le 1 ]; then
          cat "$report_directory/summary.md" >> "$GITHUB_STEP_SUMMARY"
          echo "sarif-file=$report_directory/report.sarif" >> "$GITHUB_OUTPUT"
          echo "json-file=$report_directory/report.json" >> "$GITHUB_OUTPUT"
        fi

    - id: upload
      name: Upload to code scanning
      # GitHub deletes a merge queue ref when its entry resolves, and an upload to it then fails. Test the ref, not the
      # event: the queue's branch also triggers `push`.
      if: >-
        inputs.upload-sarif == 'true' && steps.scan.outputs.sarif-file != ''
        && !startsWith(github.ref, 'refs/heads/gh-readonly-queue/')
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.scan.outputs.sarif-file }}

    - id: verdict
      name: Exit with the audit status
      shell: bash
      env:
        STATUS: ${{ steps.scan.outputs.exit-code }}
      run: exit "$STATUS"
