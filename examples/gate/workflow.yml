# A GitHub Actions workflow: copy it to .github/workflows/fairness.yml, beside your own score.py and fairwatch.yaml.
name: fairness
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # requirements.txt pins fairwatch with the model's own dependencies.
      - run: pip install -r requirements.txt
      - name: Score the validation rows
        run: python score.py > candidate.csv
      # Red (exit 1) and inconclusive (exit 3) both stop the merge. Add `--against live.csv` to compare with production.
      - name: Check the gaps
        run: fairwatch check -c fairwatch.yaml candidate.csv --junit fairness.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: fairness
          path: fairness.xml
