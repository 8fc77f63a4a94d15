#!/usr/bin/env bats
# The shape of the source tree.

load ../support/common

FOLDERS=(builder bundle cli common network runtime-min server snapshotter spec)

# strays FOLDER [OTHER...]: prints the folder's includes from any folder but these. The top of the
# tree is on the include path, so <> reaches the other folders too.
strays() {
    local IFS='|'
    grep -rnP --include='*.[chS]' \
        "^\s*#\s*include\s*(\"|<(?=(${FOLDERS[*]}|tests|\.\.)/))(?!($*)/(?!.*\.\./)|config\.h)" "$1" 2>&1
}

includes_only() {
    assert_equal "$(strays "$@")" ""
}

@test "folders include each other in one direction only" {
    cd "$SOURCE_ROOT"
    assert_equal "$(dirname -- */local.mk | grep -vxE 'completions|man|tests' | xargs)" "${FOLDERS[*]}"
    includes_only common
    includes_only spec common
    includes_only bundle common
    includes_only network common
    includes_only runtime-min common bundle network
    includes_only builder common spec bundle network
    includes_only snapshotter common bundle network runtime-min
    includes_only server common spec bundle network runtime-min builder snapshotter
    includes_only cli "${FOLDERS[@]}"
}

@test "an include against that direction is found, however it is spelt" {
    mkdir network
    printf '#include %s\n' '"common/io.h"' '"network/dns.h"' '<sys/stat.h>' '"config.h"' >network/good.c
    includes_only network common
    for header in '"server/gate.h"' '<server/gate.h>' '"../server/gate.h"' '"common/../server/gate.h"' \
        '"tests/support/unit.h"'; do
        echo "#include $header" >network/bad.h
        assert_equal "$(strays network common)" "network/bad.h:1:#include $header"
    done
}

@test "the runtime and the store know nothing of registries" {
    cd "$SOURCE_ROOT"
    run grep -rn --include='*.[ch]' --exclude-dir=registry '"bundle/registry/' runtime-min bundle
    assert_output ""
}
