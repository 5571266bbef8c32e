# Runs the batch in tasks.csv over two jobs, and pushes a branch with one commit for each task that succeeded.
# Copy it to .github/workflows/. It needs the secret ANTHROPIC_API_KEY, and the variable BROOD_PACKAGE:
# what `npm install` takes to get Brood, such as the git URL of your copy.
name: Brood

on: workflow_dispatch

permissions:
  contents: read

env:
  BROOD_PACKAGE: ${{ vars.BROOD_PACKAGE }}
  # For both jobs together, in USD.
  BUDGET: "20"
  # For each job. It is below the job's own limit, so that there is time left to export the run.
  TIME_LIMIT: 45m

jobs:
  start:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          # Agents run commands here, and could read a token that stayed in the checkout.
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm install --global "$BROOD_PACKAGE"

      - name: Run the batch
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          # Status 1 says that a task failed, and 3 that the run is suspended. The next job takes both up.
          brood batch tasks.csv --name migration --worktree \
            --max-cost "$BUDGET" --timeout "$TIME_LIMIT" --max-failures 10 ||
            case $? in 1 | 3) ;; *) exit 1 ;; esac
          # It has the key too, so that it can refuse a file that holds it.
          brood export migration -o "$RUNNER_TEMP/run.brood"
      - uses: actions/upload-artifact@v5
        with:
          name: run-after-start
          path: ${{ runner.temp }}/run.brood

  continue:
    needs: start
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm install --global "$BROOD_PACKAGE"
      - uses: actions/download-artifact@v5
        with:
          name: run-after-start
          path: ${{ runner.temp }}

      - name: Go on with it
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          brood import "$RUNNER_TEMP/run.brood"
          # The tasks' checks are commands from a file, which this workflow has made itself.
          brood wait migration >/dev/null || brood resume migration --trust-run ||
            case $? in 1 | 3) ;; *) exit 1 ;; esac
          brood export migration -o "$RUNNER_TEMP/run.brood"
      - uses: actions/upload-artifact@v5
        with:
          name: run-after-continue
          path: ${{ runner.temp }}/run.brood

  # No agent runs here, where there is a token that can write.
  land:
    needs: continue
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm install --global "$BROOD_PACKAGE"
      - uses: actions/download-artifact@v5
        with:
          name: run-after-continue
          path: ${{ runner.temp }}

      - name: Push a branch, and write a summary
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          brood import "$RUNNER_TEMP/run.brood"
          branch=migration-$GITHUB_RUN_ID
          status=0
          brood merge migration --branch "$branch" || status=$?
          brood report migration --format md >>"$GITHUB_STEP_SUMMARY"
          if git show-ref --quiet "refs/heads/$branch"; then git push origin "$branch"; fi
          # The job fails unless every task has succeeded and landed.
          brood wait migration >/dev/null
          exit "$status"
