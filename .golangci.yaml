version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, lll, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: '^internal/ops/doctor/[^/]+$'}
      - {linters: [forbidigo], path: '_test\.go$'}
      # A test's table has one case on each line.
      - {linters: [lll], path: '_test\.go$|^test/|/hosttest/'}
  settings:
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Local)$', msg: doctor has no clock and no time zone but the node's}
    # Imports point down. CONTRIBUTING.md has the picture.
    depguard:
      rules:
        public:
          files: ["**/pkg/*/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x
            - github.com/Microsoft
            - github.com/hnsgate/hnsgate/internal/answer
            - github.com/hnsgate/hnsgate/internal/hns
            - github.com/hnsgate/hnsgate/internal/sys/text
        gate:
          files: ["**/internal/gate/**/*.go", "**/internal/gate/*.go", "!$test"]
          deny:
            - {pkg: github.com/hnsgate/hnsgate/internal/netconf, desc: the gate knows nothing of configs}
            - {pkg: github.com/hnsgate/hnsgate/internal/profile, desc: the gate knows nothing of configs}
        machine:
          files: ["**/internal/{answer,hns,sys/*,netconf/jsonobj}/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x
            - github.com/Microsoft
            - github.com/gofrs/flock
            - github.com/hnsgate/hnsgate/internal/sys
            - github.com/hnsgate/hnsgate/internal/answer
        a-pods-path:
          files: ["**/{internal,pkg}/**/*.go", "!**/internal/ops/**", "!**/hosttest/*", "!$test"]
          deny:
            - {pkg: github.com/hnsgate/hnsgate/internal/ops, desc: it is for operators}
        an-operators-path:
          files: ["**/internal/ops/**/*.go", "!$test"]
          deny:
            - {pkg: github.com/hnsgate/hnsgate/internal/cniplugin, desc: only main joins the two paths}
        judging:
          files: ["**/internal/ops/doctor/*.go", "!$test"]
          deny:
            - {pkg: os, desc: a saved node is judged alike on every system}
            - {pkg: path/filepath, desc: a saved node is judged alike on every system}
            - {pkg: runtime, desc: a saved node is judged alike on every system}
            - {pkg: github.com/hnsgate/hnsgate/internal/sys/files, desc: a saved node is judged alike on every system}
    errcheck:
      exclude-functions:
        # Deferred on things that were only read, or whose writes have been checked.
        - (*os.File).Close
        - (*archive/zip.ReadCloser).Close
        - (net.Conn).Close
        - (golang.org/x/sys/windows/registry.Key).Close
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
