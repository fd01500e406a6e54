- id: proofcheck
  name: proofcheck
  description: Check the displayed relations in notes that have a proofcheck setting, and lemma modules.
  entry: proofcheck check --only-marked
  language: python
  language_version: python3.14
  files: (?i)\.(md|markdown|qmd|rmd|txt|tex|ipynb|py)$
  require_serial: true
