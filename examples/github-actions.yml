# Save as .github/workflows/proofcheck.yml, and set the repository variable PROOFCHECK_URL to proofcheck's git URL.
name: proofcheck
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: pip install "git+$PROOFCHECK_URL"
        env:
          PROOFCHECK_URL: ${{ vars.PROOFCHECK_URL }}
      # Add --python to run the lemma modules in the repository too.
      - run: proofcheck check . --format github --out "$RUNNER_TEMP/proofcheck"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: proofcheck-report
          path: ${{ runner.temp }}/proofcheck
