version: "2"

run:
  build-tags: [interop, machine]
  timeout: 10m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - nolintlint
    - unconvert
    - usestdlibvars

  settings:
    funlen:
      lines: 70
      statements: 50
    gocognit:
      min-complexity: 30
    nolintlint:
      require-specific: true
      require-explanation: true
    errcheck:
      exclude-functions:
        - (net/http.ResponseWriter).Write
        - (*text/tabwriter.Writer).Flush
    staticcheck:
      # ST1005 is off because many errors repeat Hadoop's wording, which clients match.
      checks: [all, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: the core reads no clock; take the time as an argument
        - pattern: ^(fmt\.Print.*|print|println)$
          msg: the core does no I/O; return an effect

    # Imports between our own packages are tested in cmd/heddle/imports_test.go.
    depguard:
      rules:
        pure:
          files: ["**/internal/sched/*.go", "**/internal/manager/*.go", "!$test"]
          list-mode: lax
          allow: [net/url, net/netip]
          deny:
            - { pkg: sync, desc: the core is a state machine with one caller }
            - { pkg: context, desc: the core is a state machine with one caller }
            - { pkg: os, desc: the core does no I/O; return an effect }
            - { pkg: net, desc: the core does no I/O; return an effect }
            - { pkg: log, desc: the core does no I/O; return an effect }
            - { pkg: syscall, desc: the core does no I/O; return an effect }
            - { pkg: math/rand, desc: the core is deterministic; take randomness as an argument }
            - { pkg: crypto/rand, desc: the core is deterministic; take randomness as an argument }

  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(sched|manager)/[^/]+\.go$
      - linters: [forbidigo, funlen]
        path: _test\.go$
