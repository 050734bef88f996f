name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
      - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --wait
      - run: docker compose exec -T cassandra cqlsh -e 'SELECT * FROM shop.orders'

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [checks, image]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - name: Attach the Python, Java and Node.js packages, with the same binaries inside
        run: |
          jq -r '.[] | select(.type == "Binary") | "\(.path) \(.goos)_\(.goarch)"' dist/artifacts.json |
            while read -r binary platform; do install -D -t "$RUNNER_TEMP/binaries/$platform" "$binary"; done
          sdk/build --version "$GITHUB_REF_NAME" --binaries "$RUNNER_TEMP/binaries"
          (cd dist/sdk && sha256sum -- *) > dist/sdk-checksums.txt
          gh release upload --clobber "$GITHUB_REF_NAME" dist/sdk/* dist/sdk-checksums.txt
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
