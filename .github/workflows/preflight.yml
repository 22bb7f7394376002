name: Preflight

# The base branch's code reads the submitted files as data. No secret is in reach.
on:
  pull_request:
    paths: ["submissions/**"]

permissions:
  contents: read

jobs:
  preflight:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install
        run: pip install --editable .
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: submitted
          sparse-checkout: submissions
          persist-credentials: false
      - name: Check the files
        run: observerbench preflight submitted/submissions
