name: Fixsmith verify
description: Judges a pull request by the project's own tests, and writes the proof to the job summary.

inputs:
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  test:
    description: The command that runs the tests. Found without it in most projects.
    default: ""
  path:
    description: The project's folder.
    default: .
  require-proof:
    description: Also fail when nothing broke but no test shows a fix.
    default: "false"

outputs:
  verdict:
    description: proven, unproven, inconclusive or rejected.
    value: ${{ steps.verify.outputs.verdict }}

runs:
  using: composite
  steps:
    - name: Refuse events that hand secrets to a stranger's code
      if: github.event_name == 'pull_request_target' || github.event_name == 'workflow_run'
      shell: bash
      run: |
        echo "::error::Fixsmith runs the pull request's code. Use the pull_request event."
        exit 2
    - name: Allow the namespaces that the sandbox needs
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: sudo sysctl --quiet --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install Fixsmith
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        # The Python that the job has set up for the project may be too old for Fixsmith.
        python=python3
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=/usr/bin/python3
        "$python" -m venv fixsmith
        fixsmith/bin/pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Verify
      id: verify
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        TEST: ${{ inputs.test }}
        PROJECT: ${{ inputs.path }}
        REQUIRE_PROOF: ${{ inputs.require-proof }}
      run: |
        options=(--repo "$PROJECT" --base "${BASE:-HEAD~1}" --strength 60 --max-seconds 21600 --markdown)
        if [ -n "$TEST" ]; then options+=(--test "$TEST"); fi
        # What the pull request's tests print must not be read as a command to the runner.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$token"
        status=0
        "$RUNNER_TEMP/fixsmith/bin/fixsmith" verify "${options[@]}" | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
        echo "::$token::"
        case $status in
          0) verdict=proven ;;
          1) verdict=rejected ;;
          3) verdict=unproven ;;
          *) verdict=inconclusive ;;
        esac
        echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
        if [ "$verdict" = unproven ] && [ "$REQUIRE_PROOF" != true ]; then status=0; fi
        exit "$status"
