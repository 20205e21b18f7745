name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  standalone:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run

  ros:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: ros:${{ matrix.distro }}
      options: --shm-size=2g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install dependencies
        # make setup installs the skipped ones from PyPI, in versions that keep cv_bridge working.
        run: |
          apt-get update
          apt-get install -y python3-venv
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install -y --from-paths . --ignore-src --rosdistro ${{ matrix.distro }} \
            --skip-keys "python3-numba python3-onnxruntime-pip python3-rosbags-pip"
      - name: Build and test
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          make test
