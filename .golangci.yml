version: "2"

run:
  build-tags: [interop]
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

    # Imports point one way: cli -> daemon -> api -> manager -> sched -> policy -> resource.
    depguard:
      rules:
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - { pkg: heddle/internal/cli$, desc: only cmd/heddle imports cli }
            - { pkg: heddle/e2e, desc: the product does not import its tests }
            - { pkg: heddle/bench, desc: the product does not import its benchmarks }
        below-daemon:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/daemon/**", "!$test"]
          deny:
            - { pkg: heddle/internal/daemon, desc: only cli imports daemon }
        below-api:
          files: ["**/internal/manager/**", "**/internal/sim/**", "**/internal/auth/**", "**/internal/site/**", "!$test"]
          deny:
            - { pkg: heddle/internal/api, desc: the APIs import the manager and not the reverse }
            - { pkg: heddle/internal/agent, desc: the manager reaches agents only over RPC }
        agent:
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - { pkg: heddle/internal/manager, desc: an agent reaches the manager only over RPC }
            - { pkg: heddle/internal/sched, desc: an agent reaches the manager only over RPC }
        below-manager:
          files: ["**/internal/sched/**", "**/internal/policy/**", "!$test"]
          deny:
            - { pkg: heddle/internal/manager, desc: manager imports sched and policy and not the reverse }
            - { pkg: heddle/internal/api, desc: the APIs import the core and not the reverse }
            - { pkg: heddle/internal/agent, desc: the core knows no agent }
        below-sched:
          files: ["**/internal/policy/**", "!$test"]
          deny:
            - { pkg: heddle/internal/sched, desc: sched imports policy and not the reverse }
        resource:
          files: ["**/internal/resource/**", "!$test"]
          deny:
            - { pkg: heddle/, desc: resource is the bottom layer }
        hadoop:
          files: ["**/internal/hadoop/**", "!$test"]
          list-mode: lax
          allow: [heddle/internal/hadoop/, heddle/internal/resource]
          deny:
            - { pkg: heddle/, desc: "hadoop/ holds Hadoop's formats and nothing of ours" }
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
            - { pkg: google.golang.org/protobuf, desc: the core sees no wire type }
            - { pkg: heddle/internal/hadoop/yarnpb, desc: the core sees no wire type }
            - { pkg: heddle/internal/hadoop/ipc, desc: the core sees no wire type }
            - { pkg: heddle/internal/manager/loop, desc: the loop runs the core and not the reverse }
            - { pkg: heddle/internal/manager/store, desc: the core does no I/O; return an effect }
            - { pkg: heddle/internal/manager/masters, desc: the core does no I/O; return an effect }

  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(sched|manager)/[^/]+\.go$
      - linters: [forbidigo, funlen]
        path: _test\.go$
