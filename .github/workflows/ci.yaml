name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  windows:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Unit tests
        run: go test ./...
      - name: Build
        run: go build -o bin/ ./plugins/...
      # The runner has a real HNS but no pod network, and doctor must say just that.
      - name: Doctor
        shell: pwsh
        run: |
          foreach ($program in 'flannel-win', 'calico-win') {
            & "bin/$program.exe" doctor
            $report = & "bin/$program.exe" doctor --json | ConvertFrom-Json
            if ($LASTEXITCODE -ne 1) { throw "$program doctor exited with $LASTEXITCODE" }
            $status = @{}
            $report.findings | ForEach-Object { $status[$_.check] = $_.status }
            if ($status['hns'] -ne 'ok') { throw "$program got no answer from HNS" }
            if ($status['network'] -ne 'fail') { throw "$program found a network that does not exist" }
          }
          exit 0
