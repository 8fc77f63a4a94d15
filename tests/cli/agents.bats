load ../support/common
load ../support/server

@test "the example agents work in a sandbox, led by a scripted model" {
    local packages
    packages=$("$SOURCE_ROOT/scripts/node-packages" "$SOURCE_ROOT/examples/agents")
    cp --no-preserve=mode "$SOURCE_ROOT"/examples/agents/*.{ts,json} .
    ln -s "$packages/node_modules" .
    # scripts/lint checks the types.
    node_modules/.bin/tsc --noCheck --noResolve --lib es5
    use_small_base
    start_server
    AGENTS=$PWD/dist sdk_test agents
    stop_server
}
