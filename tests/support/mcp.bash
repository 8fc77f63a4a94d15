# `hardtack mcp` under the official SDK's client. Load it after common.

# mcp_test NAME: runs tests/mcp/NAME.test.mjs on the current store.
mcp_test() {
    local packages
    packages=$("$SOURCE_ROOT/scripts/node-packages" "$SOURCE_ROOT/tests/mcp") &&
        cp --no-preserve=mode "$SOURCE_ROOT"/tests/mcp/*.mjs . &&
        ln -s "$packages/node_modules" . || return
    timeout "$((5 * HANG_SECONDS))" node --test-reporter=spec "$1.test.mjs" 3>&-
}
