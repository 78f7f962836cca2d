version: "2"

run:
  timeout: 15m
  build-tags: [slow, long, upgrade, deploy, patroni]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point one way: cmd > app > handler > service > repository, with
      # lock beside them and service/model below all. Tests may reach up, for
      # their PostgreSQL and Redis.
      rules:
        lock:
          files: ["${base-path}/lock/**", "!$test"]
          list-mode: lax
          allow: [github.com/likelock/likelock/lock]
          deny:
            - pkg: github.com/likelock/likelock
              desc: lock must be usable without the rest of likelock
        ginlock:
          files: ["${base-path}/handler/ginlock/**", "!$test"]
          list-mode: lax
          allow: [github.com/likelock/likelock/lock]
          deny:
            - pkg: github.com/likelock/likelock
              desc: ginlock must be usable with lock alone
        below-app:
          files: ["${base-path}/{handler,service,repository,migrations}/**", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock/app
              desc: app wires the layers, and none of them knows it
        below-handler:
          files: ["${base-path}/{service,repository,migrations}/**", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock/handler
              desc: HTTP ends in handler
            - pkg: github.com/gin-gonic/gin
              desc: HTTP ends in handler
        below-service:
          files: ["${base-path}/{repository,migrations}/**", "!$test"]
          list-mode: lax
          allow: [github.com/likelock/likelock/service/model]
          deny:
            - pkg: github.com/likelock/likelock/service
              desc: service uses repository, never the reverse
        model:
          files: ["${base-path}/service/model/**", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock
              desc: every layer uses model, so it uses none
        stores:
          files: ["${base-path}/handler/**", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock/repository
              desc: handler reaches the stores through service
        durable:
          files: ["${base-path}/{handler,service/{write,targets,moderation},repository/postgres}/**", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock/service/buffer
              desc: a durable like is to be read without buffered mode
        production:
          files: ["${base-path}/{cmd/likelock/**,app/*.go,app/metrics/**}", "!$test"]
          deny:
            - pkg: github.com/likelock/likelock/app/test
              desc: the server carries no test code
            - pkg: github.com/likelock/likelock/app/tools/bench
              desc: the benchmark's rivals lose likes by design

  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/likelock/likelock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
