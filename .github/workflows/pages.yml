name: Pages

on:
  push:
    branches: [main]
  # A workflow's own push starts no other workflow, so a new entry is announced this way.
  workflow_run:
    workflows: [Sealed scoring]
    types: [completed]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  build:
    if: github.event_name != 'workflow_run' || github.event.workflow_run.conclusion == 'success'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14" # Pyodide's own version, so the runtime is precompiled
      - id: pages
        uses: actions/configure-pages@v6
      - name: Install
        run: pip install --editable .
      - name: Fetch the Qwen pack
        run: observerbench fetch qwen-copy-v2
      - name: Build
        run: observerbench build --out _site
        env:
          OBSERVERBENCH_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          OBSERVERBENCH_BASE_URL: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
