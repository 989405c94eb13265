# shellcheck shell=bash
# Completes the word $2 as a value of the kind $1: a list of words, or a name that starts with "@".
_bulkhead_offer() {
    local kind=$1 typed=$2 before='' name names=()
    case $kind in
    @files) compopt -o default; return ;;
    @directories) compopt -o dirnames; return ;;
    esac
    if [[ $typed == *,* ]]; then before=${typed%,*}, typed=${typed##*,}; fi
    case $kind in
    @commands) compopt -o default; mapfile -t names < <(compgen -c -- "$typed") ;;
    @users) mapfile -t names < <(compgen -u -- "$typed") ;;
    @*) mapfile -t names < <(_bulkhead_names "${COMP_WORDS[0]}" "$kind") ;;
    *) read -ra names <<<"$kind" ;;
    esac
    # Not through compgen -W, which would run what a name holds.
    for name in "${names[@]}"; do
        [[ $name == "$typed"* ]] || continue
        printf -v name %q "$name"
        COMPREPLY+=("$before$name")
    done
}

_bulkhead() {
    local command=${COMP_WORDS[0]##*/} options operands words word i option='' count=0
    local -A values
    COMPREPLY=()
    _bulkhead_describe "$command" || return
    # bash's own words end at "=" and ":" too.
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} != " " ]] || words+=("")
    for ((i = 1; i < ${#words[@]} - 1; i++)); do
        word=${words[i]}
        if [[ $option ]]; then
            option=''
        elif [[ $word == -* ]]; then
            [[ ! ${values[$word]+set} ]] || option=$word
        elif _bulkhead_describe "$command $word"; then
            command+=" $word"
        else
            count=$((count + 1))
        fi
    done
    word=${words[-1]}
    if ((count > 0)) && [[ $operands == @commands || $command == sbatch ]]; then
        _bulkhead_offer @files "$word"
    elif [[ $option ]]; then
        _bulkhead_offer "${values[$option]}" "$word"
    elif [[ $word == --*=* ]]; then
        _bulkhead_offer "${values[${word%%=*}]-}" "${word#*=}"
    elif [[ $word == -* ]]; then
        _bulkhead_offer "$options" "$word"
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
    elif ((count == 0)) || [[ $operands == @* ]]; then
        _bulkhead_offer "$operands" "$word"
    fi
}
