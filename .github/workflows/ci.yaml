name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Known vulnerabilities in the Windows binaries
        run: |
          go install golang.org/x/vuln/cmd/govulncheck@v1.11.0
          GOOS=windows govulncheck ./...

  windows:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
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

      - name: Contract, reading only
        if: always()
        shell: bash
        run: |
          go -C test test -c -o "$PWD/bin/hnsgate-contract.exe" ./contract
          mkdir -p results
          bin/flannel-win.exe doctor --save results/node.zip || test -s results/node.zip
          bin/hnsgate-contract.exe | tee results/contract.md
      # What follows can cut the runner off, so the results so far go first.
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.os }}
          path: results
      - name: Contract, with a network of its own
        if: always()
        shell: bash
        timeout-minutes: 30
        run: bin/hnsgate-contract.exe -destructive | tee contract-destructive.md
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.os }}-destructive
          path: contract-destructive.md
