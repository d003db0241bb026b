- id: gatepost-ascii
  name: gatepost-ascii
  description: Find characters that hide, mislead or break a tool
  entry: gatepost-ascii
  language: rust
  types: [text]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
- id: gatepost-placeholders
  name: gatepost-placeholders
  description: Find temporary markers, notes of omission, untracked markers and unfilled fields
  entry: gatepost-placeholders
  language: rust
  types: [text]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
- id: gatepost-leaks
  name: gatepost-leaks
  description: Find credentials, private keys, your home path and your private words
  entry: gatepost-leaks
  language: rust
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
