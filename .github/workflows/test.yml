name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      LOCALAGENT_CACHE: ${{ github.workspace }}/../cache
      OMP_WAIT_POLICY: passive
      BIN: ${{ matrix.os == 'windows-latest' && '.venv/Scripts' || '.venv/bin' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python scripts/install.py --group dev
      - name: A newcomer's first commands
        run: |
          "$BIN/localagent" doctor
          "$BIN/localagent" mine "10日收益率的标准差" --data data/data.csv
      - if: runner.os == 'Windows'
        shell: cmd
        run: scripts\localagent.cmd eval "-delta(close, 5)" --data data\data.csv
      - if: runner.os != 'Linux'
        run: '"$BIN/python" -m pytest -q --numprocesses 2 --dist loadfile'
      - if: runner.os == 'Linux'
        run: .ci/run
