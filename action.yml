name: gatepost check
description: Run gatepost's content gates on what a pull request or a push adds
inputs:
  range:
    description: The commits to scan, as A..B, or "all" for every tracked file. By default, those that the event adds
    default: ""
runs:
  using: composite
  steps:
    - name: Name the build
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources="$(find . -name target -prune -o \( -name '*.rs' -o -name 'Cargo.*' \) -exec cksum {} + | sort | cksum | tr ' ' -)"
        echo "sources=$sources" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/gatepost
        key: gatepost-${{ runner.os }}-${{ runner.arch }}-${{ steps.build.outputs.sources }}
    - name: Build gatepost, unless it is cached
      shell: bash
      run: |
        [ ! -d "$RUNNER_TEMP/gatepost/bin" ] || exit 0
        cd "$GITHUB_ACTION_PATH"
        # The checked repository's toolchain file and the workflow's build variables do not apply to gatepost.
        unset RUSTC RUSTFLAGS CARGO_BUILD_RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET CARGO_TARGET_DIR
        RUSTUP_TOOLCHAIN="$(sed -n 's/^rust-version = "\([0-9.]*\)".*/\1/p' Cargo.toml)"
        export RUSTUP_TOOLCHAIN
        if command -v rustup >/dev/null; then
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
        fi
        cargo install --locked --path . --root "$RUNNER_TEMP/gatepost" --bin gatepost
    - name: Check
      shell: bash
      env:
        RANGE: ${{ inputs.range }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        TRUNK: ${{ github.event.repository.default_branch }}
      run: |
        if [ "$RANGE" != all ] && [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "$(git rev-parse HEAD)"
        fi
        # A new branch has no earlier tip, and a force push's is gone: trunk stands in, or on trunk itself every file.
        if [ -z "$RANGE" ] && ! git cat-file -e "$BASE^{commit}" 2>/dev/null; then
          BASE="$(git rev-parse --quiet --verify "refs/remotes/origin/$TRUNK")" || RANGE=all
          [ "$BASE" != "$(git rev-parse HEAD)" ] || RANGE=all
        fi
        if [ "$RANGE" = all ]; then set -- --all; else set -- --range "${RANGE:-$BASE..HEAD}"; fi
        "$RUNNER_TEMP/gatepost/bin/gatepost" check --format github "$@"
