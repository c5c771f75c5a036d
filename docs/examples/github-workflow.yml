# A nightly soak of ./exporter. GPUSOAK_REPO is the URL of a clone of gpusoak.
name: soak
on:
  schedule: [{cron: "0 20 * * *"}]
  workflow_dispatch:
jobs:
  soak:
    runs-on: [self-hosted, linux] # one with a GPU
    timeout-minutes: 540
    env:
      GPUSOAK_REPO: ${{ vars.GPUSOAK_REPO }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26"}
      - name: Install gpusoak
        run: |
          git clone --depth 1 "$GPUSOAK_REPO" "$RUNNER_TEMP/gpusoak"
          make -C "$RUNNER_TEMP/gpusoak" build
          echo "$RUNNER_TEMP/gpusoak/bin" >> "$GITHUB_PATH"
      - name: Soak
        run: gpusoak run nightly --out run --inconclusive fail -- ./exporter
      - name: Report
        if: always()
        run: | # report exits with the verdict too; only 2 means that it could not work
          gpusoak report run --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -ne 2 ]
          gpusoak report run --format junit --inconclusive fail > junit.xml || [ $? -ne 2 ]
          gpusoak bundle run --out soak.tar.gz
      - name: Compare with earlier nights
        if: always()
        run: |
          mkdir -p "$HOME/gpusoak-nights"
          cp -r run "$HOME/gpusoak-nights/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          gpusoak history "$HOME"/gpusoak-nights/* --inconclusive pass --format html > history.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: soak
          path: |
            soak.tar.gz
            junit.xml
            history.html
