version: "2"

run:
  allow-serial-runners: true

linters:
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - dupword
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - lll
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocyclo:
      min-complexity: 30
    lll:
      line-length: 140
      tab-width: 4
    misspell:
      # Cassandra's own spellings, in names and messages that clients match on.
      ignore-rules: [explictly, permissons, specifed, substract, substraction, unkown]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # The shell and nodetool print their errors whole, in the stock tools' form, and scripts match on them.
      - path: ^compat/(cqlsh|nodetool)/
        text: error strings should not

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/cassd/cassd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
