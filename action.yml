name: acp-conform
description: Test an Agent Client Protocol agent or client, and catch every change in its behaviour
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: The subject's command. Quotes group words; no shell reads it, so nothing is expanded.
  profile:
    description: A built-in profile's name, or a profile file.
  baseline:
    description: A baseline file, whose findings do not fail the step.
  snapshots:
    description: A folder of behaviour snapshots. Any difference from them fails the step.
  scenario:
    description: Scenario patterns or files, one a line. The default is the whole catalogue.
  shard:
    description: I/N, to run one of N shards.
  env:
    description: KEY=VALUE or KEY, one a line, for the subject's environment.
  options:
    description: More options of `acp-conform run`, split like `command`.
  working-directory:
    description: Where to run, and where acp-conform.toml is looked for.
    default: .
  output-directory:
    description: Where to write the reports and traces, relative to the working directory.
    default: acp-conform-report
  fail:
    description: With `false`, findings do not fail the step. A run that could not finish always does.
    default: "true"

outputs:
  exit-code:
    description: The exit code of `acp-conform run`.
    value: ${{ steps.run.outputs.exit-code }}
  passed:
    description: How many checks passed.
    value: ${{ steps.run.outputs.passed }}
  failed:
    description: How many checks failed, less those that the baseline excuses.
    value: ${{ steps.run.outputs.failed }}
  warned:
    description: How many checks warned, less those that the baseline excuses.
    value: ${{ steps.run.outputs.warned }}
  inconclusive:
    description: How many checks were inconclusive, less those that the baseline excuses.
    value: ${{ steps.run.outputs.inconclusive }}
  json:
    description: The path of the results file.
    value: ${{ steps.run.outputs.json }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.run.outputs.junit }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.run.outputs.html }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false  # the subject keeps the job's own Python
    - name: Install acp-conform
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # In a container job the tool cache is mounted elsewhere, and this Python finds libpython only if told where.
        if ! "$PYTHON" -I -c '' 2>/dev/null; then
          export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib"
        fi
        "$PYTHON" -I -m venv "$RUNNER_TEMP/acp-conform"
        "$RUNNER_TEMP/acp-conform/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - id: run
      name: Run acp-conform
      shell: bash
      env:
        ACP_CONFORM_INPUTS: ${{ toJSON(inputs) }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if ! "$PYTHON" -I -c '' 2>/dev/null; then
          export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib"
        fi
        "$RUNNER_TEMP/acp-conform/bin/python" -I "$GITHUB_ACTION_PATH/tools/action.py"
