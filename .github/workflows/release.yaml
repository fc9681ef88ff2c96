name: release

on:
  push:
    tags: ['v*']

permissions:
  contents: write
  packages: write
  id-token: write # to sign the attestations
  attestations: write

jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
      # A variable of the repository: Microsoft's windows-host-process-containers-base-image, or a mirror of it.
      BASE: ${{ vars.HOST_PROCESS_BASE_IMAGE }}
      REGISTRY: ghcr.io
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Known vulnerabilities in the Windows binaries
        run: |
          go install golang.org/x/vuln/cmd/govulncheck@v1.11.0
          GOOS=windows govulncheck ./...
      - name: Build
        run: |
          test -n "$BASE" || { echo 'Set the variable HOST_PROCESS_BASE_IMAGE.'; exit 1; }
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          echo "IMAGE=$image" >>"$GITHUB_ENV"
          make unit dist VERSION="$GITHUB_REF_NAME" IMAGE="$image"
      - name: Push the image
        id: push
        run: |
          # skopeo and the attestation both find the login where Docker keeps it.
          docker login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          skopeo copy --all --digestfile digest "oci-archive:dist/hnsgate-$GITHUB_REF_NAME-image.tar" "docker://$IMAGE"
          printf 'name=%s\ndigest=%s\n' "${IMAGE%:*}" "$(cat digest)" >>"$GITHUB_OUTPUT"
      - name: Attest the archives and the SBOMs
        uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Attest the image
        uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.push.outputs.name }}
          subject-digest: ${{ steps.push.outputs.digest }}
          push-to-registry: true
      - name: Publish
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
