version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions:
        # Deferred on things that were only read, or whose writes have been checked.
        - (*os.File).Close
        - (*archive/zip.ReadCloser).Close
        - (net.Conn).Close
        - (*github.com/fsnotify/fsnotify.Watcher).Close
        - (golang.org/x/sys/windows/registry.Key).Close
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
