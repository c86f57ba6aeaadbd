# Both hooks audit everything on every run: a finding can span files, and deleted files are never passed to a hook.
- id: harness-audit
  name: harness-audit
  description: Audit the harness as it would be committed.
  entry: harness-audit scan --staged
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: harness-audit-tree
  name: harness-audit (working tree)
  description: Audit the harness in the working tree, including the state that Git ignores.
  entry: harness-audit scan
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
