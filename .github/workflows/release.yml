# A tag such as v0.1.0 drafts a release. Started by hand, it only builds and tries the installers.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  VOICEDESK_HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(python -c 'import voicedesk; print(voicedesk.__version__)')"
      - name: Lint
        if: runner.os == 'Linux'
        run: ./run check
      - name: Test
        run: python -I scripts test

  linux:
    runs-on: ubuntu-24.04
    container: debian:12 # what is built here needs this system's glibc, or a later one
    timeout-minutes: 60
    steps:
      - name: Install the build's tools
        run: |
          apt-get update
          apt-get install -y --no-install-recommends \
            ca-certificates curl dpkg-dev git libpython3.11 python3-venv squashfs-tools
      - uses: actions/checkout@v5
      - run: ./run package
      - name: Make the AppImage
        env:
          RUNTIME: https://github.com/AppImage/type2-runtime/releases/download/20251108/runtime-x86_64
          RUNTIME_SHA256: 2fca8b443c92510f1483a883f60061ad09b46b978b2631c807cd873a47ec260d
        run: |
          curl --fail --location --retry 3 --output build/runtime "$RUNTIME"
          echo "$RUNTIME_SHA256  build/runtime" | sha256sum --check
          portable=$(echo dist/*.tar.gz)
          mkdir build/AppDir
          tar xf "$portable" --strip-components=1 -C build/AppDir
          mksquashfs build/AppDir build/squashfs -all-root -noappend -comp zstd -b 1M
          cat build/runtime build/squashfs >"${portable%.tar.gz}.AppImage"
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/

  linux-demo:
    needs: linux
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: linux
      - name: Run the demo from the .deb
        run: |
          sudo apt-get update
          sudo apt-get install -y ./*.deb
          voicedesk demo --profile tiny --yes --out deb.wav
      - name: Run the demo from the portable build
        run: |
          tar xf ./*.tar.gz --strip-components=1
          ./AppRun demo --profile tiny --out portable.wav
      - name: Run the demo from the AppImage
        run: |
          install ./*.AppImage image
          ./image demo --profile tiny --out appimage.wav

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install NSIS
        run: |
          choco install nsis --yes --no-progress
          Add-Content $env:GITHUB_PATH "${env:ProgramFiles(x86)}\NSIS"
      - run: python -I scripts package
      - name: Install it and run the demo
        run: |
          Start-Process (Get-Item dist\*-setup.exe) -ArgumentList /S -Wait
          & "$env:LOCALAPPDATA\Programs\voicedesk\voicedesk.exe" demo --profile tiny --yes --out demo.wav
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    env:
      SIGNS: ${{ secrets.MACOS_CERTIFICATE != '' }}
      NOTARISES: ${{ secrets.APPLE_APP_PASSWORD != '' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Import the signing certificate
        if: env.SIGNS == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db"
          key=$(uuidgen)
          security create-keychain -p "$key" "$keychain"
          security set-keychain-settings -t 7200 "$keychain"
          security unlock-keychain -p "$key" "$keychain"
          security list-keychains -d user -s "$keychain" login.keychain
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/certificate.p12"
          security import "$RUNNER_TEMP/certificate.p12" -k "$keychain" -P "$PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$key" "$keychain" >/dev/null
          echo "MACOS_SIGNING_IDENTITY=Developer ID Application" >>"$GITHUB_ENV"
      - name: Store the notary's credentials
        if: env.NOTARISES == 'true'
        env:
          APPLE_ID: ${{ secrets.APPLE_ID }}
          TEAM: ${{ secrets.APPLE_TEAM_ID }}
          PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
        run: |
          xcrun notarytool store-credentials release --apple-id "$APPLE_ID" --team-id "$TEAM" --password "$PASSWORD"
          echo "MACOS_NOTARY_PROFILE=release" >>"$GITHUB_ENV"
      - run: python -I scripts package
      - name: Install it and run the demo
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/volume" -nobrowse
          ditto "$RUNNER_TEMP/volume/voicedesk.app" /Applications/voicedesk.app
          /Applications/voicedesk.app/Contents/MacOS/voicedesk demo --profile tiny --yes --out demo.wav
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist/

  release:
    if: github.ref_type == 'tag'
    needs: [test, linux-demo, windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum voicedesk* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes --verify-tag voicedesk* SHA256SUMS
