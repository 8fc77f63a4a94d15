#!/usr/bin/env bats
# Package steps against the real Debian and npm registries.

load ../support/common
load ../support/packages

setup_file() {
    need mmdebstrap npm
    use_debian_store
}

@test "npm is brought, installs globally from its pins, and gives a valid bill of materials" {
    mkdir -p app local/package
    echo '{"name": "@own/tool", "version": "1.0.0", "bin": {"tool": "tool.js"},
        "dependencies": {"is-number": "6.0.0"}, "scripts": {"postinstall": "pwd >installed-in"}}' \
        >local/package/package.json
    printf '%s\n' '#!/usr/bin/env node' 'console.log(require("is-number")(5))' >local/package/tool.js
    tar -czf app/tool.tgz -C local package
    debian_template app <<'END'
packages:
  npm: [semver@7.3.8, is-number@7.0.0, esbuild@0.21.5, ./tool.tgz]
steps:
  - user: nobody
    network: none
    run: |
      set -ex
      test "$(semver -i 1.2.3)" = 1.2.4
      test "$(tool)" = true
      test "$(esbuild --version)" = 0.21.5
      cd /usr/local/lib/node_modules/@own/tool && test "$(cat installed-in)" = "$PWD"
      test ! -e /run/hardtack-npm
END
    first=$(hardtack build --no-snapshot app)
    assert_equal "$(pins app npm)" "@esbuild/linux-x64=0.21.5 esbuild=0.21.5 is-number=6.0.0 \
is-number=7.0.0 lru-cache=6.0.0 semver=7.3.8 yallist=4.0.0"
    assert_lacks "$(<app/hardtack.lock)" "$(npm config get registry)"

    # With the step's layer and one file gone, the file is fetched again, to the same disk.
    digest=$(jq -r '.entries[].packages[] | select(.name == "yallist") | .sha256' app/hardtack.lock)
    find "$HARDTACK_HOME/cache/downloads" -name "$digest*" -delete -print | grep -q .
    miss_step app npm
    run --separate-stderr env -u HARDTACK_DOWNLOADS hardtack build --no-snapshot --locked app
    assert_contains "${stderr-}" "its pins changed"
    assert_output "$first"

    hardtack export app --sbom sbom.json
    assert_contains "$(<sbom.json)" '"pkg:npm/%40own/tool@1.0.0"'
    npm install --silent --no-save --ignore-scripts --omit=optional --prefix . \
        @cyclonedx/cyclonedx-library@6 ajv ajv-formats@2 ajv-formats-draft2019
    validate='const {Validation} = require("@cyclonedx/cyclonedx-library");
        new Validation.JsonStrictValidator("1.5").validate(fs.readFileSync(0, "utf8"))
            .then(faults => console.log(JSON.stringify(faults)))'
    assert_equal "$(node -e "$validate" <sbom.json)" null
    assert_contains "$(sed s/SHA-256/SHA-0/ sbom.json | node -e "$validate")" allowedValues
}

@test "pip builds a source archive, and takes wheels from a folder of the host" {
    make_wheel built demo 1
    mkdir -p app source/demo-1
    cp built/*.whl source/demo-1
    printf '%s\n' '[build-system]' 'requires = []' 'build-backend = "backend"' \
        'backend-path = ["."]' >source/demo-1/pyproject.toml
    printf '%s\n' 'import shutil' 'def build_wheel(folder, *rest, **options):' \
        '    shutil.copy("demo-1-py3-none-any.whl", folder)' \
        '    return "demo-1-py3-none-any.whl"' >source/demo-1/backend.py
    tar -czf app/demo-1.tar.gz -C source demo-1
    make_wheel 'host wheels' near 2
    debian_template app <<'END'
packages: {pip: [./demo-1.tar.gz, near]}
steps:
  - run: python3 -c 'import demo, near'
END
    PIP_NO_INDEX=1 PIP_FIND_LINKS="file://$PWD/host%20wheels" hardtack build --no-snapshot app
    assert_equal "$(pins app pip)" "demo=1 near=2"
}

@test "curl and node in a run step use the host's proxy and authority" {
    make_certificate
    serve site --certificate server.pem
    echo served >site/page
    port=${SERVED##*:}
    serve proxy --proxy user:CANARY
    debian_template app <<END
packages: {apt: [curl, nodejs]}
steps:
  - run: curl -fsS https://index.test:$port/page
  - run: node -e 'https.get("https://127.0.0.1:$port/page", answer => answer.pipe(process.stdout))'
END
    hardtack lock app
    export https_proxy=${SERVED/\/\////user:CANARY@} npm_config_registry=https://127.0.0.1:$port
    no_proxy=127.0.0.1 assert_fails 1 HARDTACK_CA_FILE hardtack build --no-snapshot app
    assert_output_contains "Test authority"
    HARDTACK_CA_FILE=$PWD/ca.pem run hardtack build --no-snapshot app
    assert_success
    assert_equal "$(grep -c '| served' <<<"$output")" 2
    assert_contains "$(<proxy.log)" "relay index.test:$port"
    refute grep -rqF user:CANARY "$HARDTACK_HOME"
}

@test "npm asks a scope's own registry, and a token stays out of the lock" {
    serve registry --token CANARY
    mkdir -p registry/files package
    for name in @hardtack_test/scoped direct; do
        jq -n --arg name "$name" '{$name, version: "1.0.0"}' >package/package.json
        tar -czf "registry/files/${name#*/}.tgz" package
    done
    mkdir -p registry/@hardtack_test/scoped-/- && mv registry/files/scoped.tgz registry/@hardtack_test/scoped-/-
    jq -n --arg tarball "$SERVED/@hardtack_test/scoped-/-/scoped.tgz" '{"dist-tags": {latest: "1.0.0"},
        versions: {"1.0.0": {name: "@hardtack_test/scoped", version: "1.0.0", dist: {$tarball}}}}' |
        tee unchecked.json >registry/@hardtack_test/scoped
    # The default registry is one that has nothing.
    printf '%s\n' "@hardtack_test:registry=$SERVED/" "registry=$SERVED/public/" >npmrc
    debian_template app <<END
packages: {npm: ["@hardtack_test/scoped", "${SERVED/\/\////CANARY@}/files/direct.tgz"]}
steps:
  - run: cd /usr/local/lib/node_modules && test -d @hardtack_test/scoped && test -d direct
END
    export NPM_CONFIG_USERCONFIG=$PWD/npmrc
    assert_fails 1 'scoped has no checksum' hardtack lock app
    jq --arg sum "$(sha1sum registry/@*/*/-/scoped.tgz | cut -d ' ' -f 1)" \
        '.versions[].dist.shasum = $sum' unchecked.json >registry/@hardtack_test/scoped
    run hardtack build --no-snapshot app
    assert_success
    assert_lacks "$output$(<app/hardtack.lock)" CANARY
    assert_lacks "$(<registry.log)" /public/
    assert_equal "$(pins app npm)" "@hardtack_test/scoped=1.0.0 direct=1.0.0"
}

@test "npm installs a package that is named as the shell is" {
    mkdir -p app package
    echo '{"name": "sh", "version": "1.0.0"}' >package/package.json
    tar -czf app/sh.tgz package
    debian_template app <<'END'
packages: {npm: [./sh.tgz]}
steps:
  - run: test -f /usr/local/lib/node_modules/sh/package.json
END
    hardtack build --no-snapshot app
}
