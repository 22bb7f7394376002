name: Tests

on:
  push:
    branches: [main]
  pull_request:
    paths-ignore: ["submissions/**"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The last is python3 and runs the tests. The first precompiles the browser's runtime.
          python-version: |
            3.14
            3.11
      - run: make test
