- id: pcr
  name: pcr (no unverified prompt edit on the base branch)
  entry: pcr hook run pre-commit
  language: rust
  stages: [pre-commit, pre-merge-commit]
  always_run: true
  pass_filenames: false
- id: pcr-push
  name: pcr (no unverified prompt edit pushed to the base branch)
  entry: pcr hook run pre-push
  language: rust
  stages: [pre-push]
  always_run: true
  pass_filenames: false
