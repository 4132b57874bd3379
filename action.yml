name: Proofscan CI Gate
description: Scan a staging or preview deployment, and fail the job on a proved flaw.

inputs:
  target:
    description: The URL to scan.
    required: true
  url:
    description: The address of your Proofscan service.
    required: true
  api-key:
    description: An organization API key with the scope scans:run.
    required: true
  project:
    description: Groups one application's findings across its hosts.
    default: ${{ github.repository }}
  new-only:
    description: Fail only on flaws that the baseline lacks. By default true for pull requests.
    default: ${{ startsWith(github.event_name, 'pull_request') }}
  fail-on:
    description: critical, high, medium or never. By default the organization's setting.
  depth:
    description: quick, standard or deep. By default the organization's setting.
  playbook:
    description: The id of a playbook whose settings and stored credentials to use.
  openapi:
    description: An OpenAPI document, as a file or a URL.
  wait-for-target:
    description: Seconds to wait for the target to answer before scanning.
  format:
    description: The format of the report file.
    default: sarif
  output:
    description: Where to write the report.
    default: proofscan.sarif

outputs:
  exit-code:
    description: 0 pass, 1 findings, 2 bad input or credentials, 3 incomplete scan or outage.
    value: ${{ steps.gate.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Install Proofscan
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/proofscan"
        "$RUNNER_TEMP/proofscan/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements/layer.txt" "$GITHUB_ACTION_PATH"
    - name: Scan
      id: gate
      shell: bash
      # Inputs reach the script as variables, so that a branch name cannot become a command.
      env:
        PROOFSCAN_URL: ${{ inputs.url }}
        PROOFSCAN_API_KEY: ${{ inputs.api-key }}
        TARGET: ${{ inputs.target }}
        PROJECT: ${{ inputs.project }}
        NEW_ONLY: ${{ inputs.new-only }}
        FAIL_ON: ${{ inputs.fail-on }}
        DEPTH: ${{ inputs.depth }}
        PLAYBOOK: ${{ inputs.playbook }}
        OPENAPI: ${{ inputs.openapi }}
        WAIT: ${{ inputs.wait-for-target }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
      run: |
        scope=--no-new-only
        if [ "$NEW_ONLY" = true ]; then scope=--new-only; fi
        "$RUNNER_TEMP/proofscan/bin/proofscan" ci "$scope" --project "$PROJECT" \
          --label "commit=$GITHUB_SHA" --label "branch=${GITHUB_HEAD_REF:-$GITHUB_REF_NAME}" \
          ${FAIL_ON:+--fail-on "$FAIL_ON"} ${DEPTH:+--depth "$DEPTH"} \
          ${PLAYBOOK:+--playbook "$PLAYBOOK"} ${OPENAPI:+--openapi "$OPENAPI"} \
          ${WAIT:+--wait-for-target "$WAIT"} --format "$FORMAT" --output "$OUTPUT" -- "$TARGET" &
        gate=$!
        # A cancelled job signals this shell only; passed on, it cancels the scan.
        trap 'kill "$gate"; wait "$gate"' INT TERM
        code=0
        wait "$gate" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"
