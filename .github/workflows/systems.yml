name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  source:
    name: Test on ${{ matrix.os }}, Node ${{ matrix.node }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
        node: [20, 26]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - run: npm test
      - run: npm run test:native

  freebsd:
    name: Test on FreeBSD
    runs-on: ubuntu-24.04
    needs: prebuilds
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: prebuilds
          path: prebuilds
      - uses: vmactions/freebsd-vm@v1
        with:
          usesh: true
          copyback: false
          prepare: pkg install -y npm gmake python3
          run: touch prebuilds/*/* && npm test && npm run test:package

  prebuilds:
    name: Cross-compile
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mlugg/setup-zig@v2
        with:
          version: 0.15.2
      - run: npm ci --ignore-scripts
      - run: npm run prebuilds
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilds
          path: prebuilds

  installed:
    name: Serve from the prebuild on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    needs: prebuilds
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: prebuilds
          path: prebuilds
      - run: npm ci --ignore-scripts
      - run: npm run test:package

  musl:
    name: Serve from the musl prebuild on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    needs: prebuilds
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: prebuilds
          path: prebuilds
      - run: >
          docker run --rm -v "$PWD:/src" -w /src node:24-alpine
          sh -c 'apk add g++ make python3 linux-headers && npm ci --ignore-scripts && npm run test:package'
