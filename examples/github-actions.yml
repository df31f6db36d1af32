# Copy this to .github/workflows/pgo.yml, and set the variable TOPPROF_REPOSITORY to the OWNER/NAME of topprof's source.
# It runs the two example programs. For your own, check it out as well and call your copies of the scripts.
name: PGO

"on":
  workflow_dispatch:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read
  pull-requests: write

jobs:
  pgo:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      matrix:
        compiler: [go, clang]
    env:
      COMPILER: ${{ matrix.compiler }}
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TOPPROF_REPOSITORY }}
          path: topprof

      - uses: actions/setup-go@v5
        if: matrix.compiler == 'go'
        with:
          go-version: stable
          cache: false

      - name: Install perf and Clang, and allow recording
        run: |
          sudo apt-get update
          sudo apt-get install -y clang linux-tools-common "linux-tools-$(uname -r)"
          sudo sysctl kernel.perf_event_paranoid=2

      - name: Install topprof
        working-directory: topprof
        run: |
          scripts/run
          meson setup build --buildtype=release --prefix "$HOME/.local"
          meson install -C build
          echo "$HOME/.local/bin" >> "$GITHUB_PATH"

      - name: Restore the kept profile, and the last run of main
        uses: actions/cache/restore@v4
        with:
          path: profiles
          key: pgo-${{ matrix.compiler }}-${{ github.run_id }}
          restore-keys: pgo-${{ matrix.compiler }}-

      - name: Build, record, convert, gate and merge
        run: |
          "topprof/examples/$COMPILER/pgo.sh" out

      - name: Comment on a regression
        if: github.event_name == 'pull_request' && hashFiles('profiles/main/*') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          topprof/examples/regression.sh profiles/main out out/comment.md
          if [[ -e out/comment.md ]]; then
            cat out/comment.md >> "$GITHUB_STEP_SUMMARY"
            gh pr comment "$PULL_REQUEST" --body-file out/comment.md || echo "A fork's run may not comment"
          fi

      - name: Refresh the kept profile if the overlap has fallen
        if: github.event_name != 'pull_request'
        run: |
          topprof/examples/refresh.sh profiles/kept out
          rm -rf profiles/main out/*.data
          cp -r out profiles/main

      - name: Save the profiles
        if: github.event_name != 'pull_request'
        uses: actions/cache/save@v4
        with:
          path: profiles
          key: pgo-${{ matrix.compiler }}-${{ github.run_id }}

      - name: Refit the kept profile, and build with it
        if: hashFiles('profiles/kept/*') != ''
        run: |
          "topprof/examples/$COMPILER/build.sh" profiles/kept out/release

      - name: Keep the results, and the reports of a failed gate
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: pgo-${{ matrix.compiler }}
          path: |
            out
            !out/*.data
