# Publishes the version in pyproject.toml, whose `address` must be filled in. Run it by hand on the
# default branch, with the repository's variable REGISTRY set to the host of its container registry.
name: Release
on: workflow_dispatch
concurrency: release
permissions:
  contents: write
  packages: write

jobs:
  release:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4

      - name: Fill in the address, the version and the images' name
        run: |
          image=$(python3 deploy/addon/address.py --registry "$REGISTRY")
          version=$(jq -r .version custom_components/radiofix/manifest.json)
          if git ls-remote --exit-code --tags origin "v$version"; then
            echo "$version is released already: raise the version in pyproject.toml" >&2
            exit 1
          fi
          printf 'IMAGE=%s\nVERSION=%s\n' "$image" "$version" >>"$GITHUB_ENV"

      - uses: home-assistant/actions/hassfest@master
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Publish the images
        run: |
          for pair in amd64:amd64 aarch64:arm64; do
            arch=${pair%:*}
            docker buildx build . --push --platform "linux/${pair#*:}" \
              --tag "${IMAGE/'{arch}'/$arch}:$VERSION" \
              --label io.hass.type=app --label "io.hass.arch=$arch" --label "io.hass.version=$VERSION" \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          done

      # A new package is private, and no Supervisor could fetch it. Make it public, and run this again.
      - name: Check that anyone can fetch them
        run: |
          docker logout "$REGISTRY"
          for arch in amd64 aarch64; do
            docker manifest inspect "${IMAGE/'{arch}'/$arch}:$VERSION" >/dev/null
          done

      - name: Offer them
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.${GITHUB_SERVER_URL#*//}"
          git commit --all --allow-empty --message "Release $VERSION"
          git push

      - uses: hacs/action@main
        with:
          category: integration

      - name: Make the release, which HACS downloads
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "v$VERSION" --target "$(git rev-parse HEAD)" --generate-notes
