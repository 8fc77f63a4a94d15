# The bash kernel. Cells are sourced, so they share its variables, functions and folder; its own
# names begin with two underscores. An order is a script that ends in a NUL.
__orders=$1 __replies=$2 __code='' __running='' __machine=''
set --
shopt -s expand_aliases
declare -A __lent=()

__keep() {
    local __pair
    for __pair; do
        export "${__pair?}"
    done
}

# Sets variables for one cell. What they were is kept with a leading "=", or empty if unset.
__lend() {
    local __pair __name
    for __pair; do
        __name=${__pair%%=*}
        [[ $__name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] && __lent[$__name]=${!__name+=${!__name}}
        export "${__pair?}"
    done
}

__take_back() {
    local __name
    for __name in "${!__lent[@]}"; do
        if [[ ${__lent[$__name]} ]]; then
            export "$__name${__lent[$__name]}"
        else
            unset "$__name"
        fi
    done
    __lent=()
}

# A fork of the sandbox has a new machine-id.
__renew_randomness() {
    local __now=''
    read -r __now 2>/dev/null </etc/machine-id || :
    [[ $__now == "$__machine" ]] || RANDOM=$SRANDOM __machine=$__now
}

__report() {
    local text="the cell ended with status $1"
    (($1 == 0)) || printf '{"type": "error", "name": "ExitStatus", "value": "%s", "traceback": "%s"}\n' "$1" "$text"
    echo '{"type": "end_of_execution"}'
}

trap '[[ -z $__running ]] || return 130 2>/dev/null' INT
# Under `set -e`, a failure ends the cell and not the shell.
set -o errtrace
trap '__status=$?; [[ $- != *e* ]] || { return "$__status" 2>/dev/null || set +e; }' ERR
while IFS= read -r -d '' -u "$__orders" __order; do
    eval "$__order"
    __renew_randomness
    __running=1
    # shellcheck source=/dev/null
    source /dev/fd/899 899<<<"$__code"
    __status=$? __running=''
    set +e
    __take_back
    __report "$__status" >&"$__replies"
done
