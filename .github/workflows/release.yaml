name: release

on:
  push:
    tags: ['v*']

permissions:
  contents: write
  packages: write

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
      - name: Build
        run: |
          test -n "$BASE" || { echo 'Set the variable HOST_PROCESS_BASE_IMAGE.'; exit 1; }
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          echo "IMAGE=$image" >>"$GITHUB_ENV"
          make unit dist VERSION="$GITHUB_REF_NAME" IMAGE="$image"
      - name: Push the image
        run: |
          skopeo login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          skopeo copy --all "oci-archive:dist/hnsgate-$GITHUB_REF_NAME-image.tar" "docker://$IMAGE"
      - name: Publish
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
