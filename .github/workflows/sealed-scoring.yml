name: Sealed scoring

on:
  workflow_dispatch:
    inputs:
      pull_request:
        description: The pull request's number
        type: number
        required: true
      task:
        description: The sealed task, as name@version
        default: paired_scope_sealed@v1
        required: true
      submission:
        description: The name of the submission's folder
        required: true

permissions:
  contents: write

jobs:
  score:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: sealed-scoring
    env:
      TASK: ${{ inputs.task }}
      BUNDLE: submitted/submissions/pending/safety/${{ inputs.task }}/${{ inputs.submission }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install
        run: pip install --editable .
      - uses: actions/checkout@v5
        with:
          ref: refs/pull/${{ inputs.pull_request }}/head
          path: submitted
          sparse-checkout: submissions
          persist-credentials: false
      - name: Check the files
        run: observerbench preflight submitted/submissions
      - name: Score
        env:
          KEY: ${{ secrets.OBSERVERBENCH_SEAL_KEY }}
        # The targets are made again from the key, and checked against the board's commitment.
        run: |
          : "${KEY:?Sealed scoring is off: the secret OBSERVERBENCH_SEAL_KEY is not set.}"
          private="$(mktemp -d "$RUNNER_TEMP/private.XXXXXX")"
          trap 'rm -rf "$private"' EXIT
          printenv KEY > "$private/key"
          observerbench seal --id "$TASK" --key-file "$private/key" \
            --outdir "$private/pack" --targets "$private/targets.json"
          observerbench score "$TASK" "$BUNDLE/predictions.csv" \
            --card "$BUNDLE/observer_card.json" --targets "$private/targets.json" \
            --outdir "$RUNNER_TEMP/scored"
      - name: Add the entry
        # Runs may overlap, since a concurrency group would drop all but one of those that wait.
        # One that loses the race to push adds its entry again, to the branch as it then is.
        run: |
          for _ in $(seq 10); do
            git fetch --quiet origin "$(git branch --show-current)"
            git reset --quiet --hard FETCH_HEAD
            observerbench add-entry "$RUNNER_TEMP/scored"
            git add leaderboards
            git -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit --message "Add an entry to $TASK"
            if git push origin HEAD; then exit 0; fi
            sleep $((RANDOM % 5))
          done
          exit 1
