#!/usr/bin/env bats
# The shape of the source tree.

load ../support/common

# includes_only FOLDER [OTHER...]: the folder's C files include from no folder but these.
includes_only() {
    local folder=$1 allowed
    allowed=$(IFS='|' && echo "$*")
    cd "$SOURCE_ROOT" || return
    run grep -rnP --include='*.[ch]' "^#\s*include \"(?!($allowed)/|config\.h)" "$folder"
    assert_output ""
}

@test "folders include each other in one direction only" {
    includes_only common
    includes_only spec common
    includes_only bundle common
    includes_only network common
    includes_only runtime-min common bundle network
    includes_only builder common spec bundle network
    includes_only snapshotter common bundle network runtime-min
    includes_only server common spec bundle network runtime-min builder snapshotter
}

@test "the runtime and the store know nothing of registries" {
    cd "$SOURCE_ROOT"
    run grep -rn --include='*.[ch]' --exclude-dir=registry '"bundle/registry/' runtime-min bundle
    assert_output ""
}

@test "the product includes nothing of the tests" {
    cd "$SOURCE_ROOT"
    run grep -rn --include='*.[ch]' '#include "tests/' builder bundle cli common network \
        runtime-min server snapshotter spec
    assert_output ""
}
