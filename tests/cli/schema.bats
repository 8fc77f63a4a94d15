#!/usr/bin/env bats
# The reader and the JSON Schema, on the same templates.

load ../support/common

DATA=$SOURCE_ROOT/tests/data/templates
SCHEMA=$SOURCE_ROOT/spec/hardtack.schema.json

# Debian's own Python, since the validator is a Debian package.
validate() {
    /usr/bin/python3 "$SOURCE_ROOT/tests/support/validate_templates.py" "$SCHEMA" "$@"
}

# schema_says VERDICT FILE...
schema_says() {
    local expected=$1 verdicts verdict
    shift
    verdicts=$(validate "$@")
    for verdict in $verdicts; do
        [[ $verdict == "$expected" ]] || fail "the schema finds this $verdict: $(<"$1")" || return
        shift
    done
    assert_equal $# 0
}

@test "both accept every valid template" {
    local line number=0
    echo 'FROM scratch AS last' >Dockerfile
    while IFS= read -r line; do
        number=$((number + 1))
        echo "$line" >"$number.yaml"
        hardtack check "$number.yaml"
    done <"$DATA/valid.txt"
    schema_says valid ./*.yaml "$SOURCE_ROOT"/examples/*/hardtack.yaml
}

@test "both refuse every invalid template, and the reader says why" {
    local line number=0
    while IFS= read -r line; do
        number=$((number + 1))
        echo "${line#* | }" >"$number.yaml"
        assert_fails 2 "${line%% | *}" hardtack check "$number.yaml"
        assert_matches "$output" "^$number.yaml:1:[0-9]+: "
        assert_equal "$(grep -c "^$number.yaml:" <<<"$output")" 1
    done <"$DATA/invalid.txt"
    schema_says invalid ./*.yaml
}

# same_keys TEMPLATE QUERY: the keys that the reader offers in place of `qqqqqq` are the schema's.
same_keys() {
    echo "$1" >hardtack.yaml
    run hardtack check
    assert_equal "$(sed -n 's/.*qqqqqq.*; expected //p' <<<"$output" | sed 's/, \| or /\n/g' | sort)" \
        "$(jq -r "[$2 | .properties // {} | keys[]] | unique[]" "$SCHEMA" | sort)"
}

# shellcheck disable=SC2016 # $defs is the schema's
@test "the schema, the reader and the manual know the same keys" {
    local kind key
    same_keys '{from: a, qqqqqq: 1}' .
    same_keys 'from: {tar: a, qqqqqq: 1}' '.properties.from.anyOf[], .["$defs"].base.anyOf[]'
    for key in packages machine ready; do
        same_keys "{from: a, $key: {qqqqqq: 1}}" ".properties.$key"
    done
    same_keys '{from: a, tests: [{qqqqqq: 1}]}' '.properties.tests.anyOf[0].anyOf[]'
    for kind in run copy write mkdir add_user apt apk pip npm; do
        same_keys "{from: a, steps: [{$kind: a, qqqqqq: 1}]}" \
            '.["$defs"].step.anyOf[] | select(.required[0] == "'$kind'")'
    done
    for key in $(jq -r '[.. | objects | .properties // {} | keys[]] | unique[]' "$SCHEMA"); do
        grep -qE "[\`{ ]${key}[\`:]" "$SOURCE_ROOT/docs/reference/templates.md" || fail "the manual lacks $key"
    done
}

@test "the schema is installed" {
    cmp "$(installed_prefix)/share/hardtack/hardtack.schema.json" "$SCHEMA"
}
