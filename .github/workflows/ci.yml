name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: python:3.11-bookworm
      # --no-network makes a network namespace, and something must reap the processes that the tests orphan.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: bash .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: conform
        uses: ./
        with:
          profile: reference
          scenario: agent/cancel/*
      - name: Check that something was judged
        env:
          PASSED: ${{ steps.conform.outputs.passed }}
        run: test "$PASSED" -gt 0
