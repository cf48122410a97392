name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly  # each night builds on the history of the one before

jobs:
  nightly:
    strategy:
      fail-fast: false
      matrix:
        releases: [pinned, latest]
    runs-on: ubuntu-latest
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: |  # Hermes, code-puppy and OpenHands need the first two; the last is the default
            3.11
            3.12
            3.14
      - uses: mamba-org/setup-micromamba@v2  # for Zed
      - name: Install what the editors draw and are read with
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends \
            fonts-dejavu-core mesa-vulkan-drivers tesseract-ocr x11-xserver-utils xdotool xvfb
      - name: Allow the namespace that --no-network needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Restore the earlier nights
        uses: actions/cache/restore@v4
        with:
          path: reports/out/${{ matrix.releases }}/nights
          key: nights-${{ matrix.releases }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-${{ matrix.releases }}-
      - run: python -m pip install nox
      - name: Run the targets
        env:
          LATEST: ${{ matrix.releases == 'latest' && '--latest' || '' }}
        run: nox -s nightly -- ${LATEST:+"$LATEST"}
      - name: Keep tonight for the next one
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: reports/out/${{ matrix.releases }}/nights
          key: nights-${{ matrix.releases }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Publish the matrix, the results and the traces
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: matrix-${{ matrix.releases }}
          path: reports/out/${{ matrix.releases }}
          retention-days: 30

  regressions:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Allow the namespace that --no-network needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install nox
      - run: nox -s regressions
      - name: Show the table
        if: ${{ !cancelled() }}
        run: cat reports/out/regressions/table.md >> "$GITHUB_STEP_SUMMARY"
      - name: Publish the results and the traces
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: regressions
          path: reports/out/regressions
          retention-days: 30

  sdks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install nox
      - run: nox -s sdks
