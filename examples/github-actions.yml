# Copy this to .github/workflows/pgo.yml, and set the variable TOPPROF_REPOSITORY to the OWNER/NAME of topprof's source.
# It runs the two example loops. For your own program, check it out as well and call your copy of pgo.sh.
name: PGO

"on":
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  pgo:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      matrix:
        compiler: [go, clang]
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

      - name: Build, record, convert, gate, merge and rebuild
        env:
          COMPILER: ${{ matrix.compiler }}
        run: |
          "topprof/examples/$COMPILER/pgo.sh" out

      - name: Keep the results, and the reports of a failed gate
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: pgo-${{ matrix.compiler }}
          path: |
            out
            !out/*.data
