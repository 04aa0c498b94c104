"""The small sh programs that stand between the engine and a node's command."""

import shlex

from batchdeck.model.shells import Shell

# Its stdin is the locked marker. Its stderr is a pipe that only tells the engine when it has gone. The
# trap keeps it alive through a stop; an empty one would be inherited. Its variables are not exported.
WRAPPER = """\
trap 'BATCHDECK_STOPPING=1' TERM
exec 3>&2 2>&1
echo $$ >&0 || exit
BATCHDECK_PYTHON=$1 BATCHDECK_MASKER=$2 BATCHDECK_WHEN=$3
shift 3
run() {
    [ -z "$BATCHDECK_STOPPING" ] || return 143
    [ -z "$BATCHDECK_MASKER" ] || set -- "$BATCHDECK_PYTHON" -I -S "$BATCHDECK_MASKER" "$@"
    "$@" </dev/null 3>&-
}
finish() { echo "$1" >&0; exit "$2"; }
if [ -n "$BATCHDECK_WHEN" ]; then
    eval "run $BATCHDECK_WHEN"
    set -- $? "$@"
    [ ! -e "$BATCHDECK_TRY_MARK.declined" ] || finish when 1
    [ "$1" = 0 ] || finish "$1" "$1"
    shift
fi
run "$@"
finish $? $?
"""

_STARTED = "batchdeck: the shell has started"

# Runs a `when`, and leaves the file .declined if it exits 1 without a complaint on stderr. That stream is
# parked in a nameless file, as it may hold a secret, and then joins the log. What a shell says while it
# starts is no complaint: the outer one's ends at a mark, and a nested one's can only be recognised.
_ASK = f"""\
trap : TERM
exec 5>>"$BATCHDECK_TRY_MARK.stderr" 6<"$BATCHDECK_TRY_MARK.stderr"
command -p rm "$BATCHDECK_TRY_MARK.stderr"
"$@" 2>&5 5>&- 6<&-
code=$? complained=
while IFS= read -r line || [ -n "$line" ]; do
    case $line in
        *"{_STARTED}") complained=; continue ;;
        "" | *": warning: setlocale: "*) ;;
        *) complained=yes ;;
    esac
    printf '%s\\n' "$line"
done <&6
case $code$complained in
    0*) ;;
    1) : >"$BATCHDECK_TRY_MARK.declined" ;;
    1yes) echo 'Its `when` exited 1 and wrote to stderr, as a crash does. To skip, exit 1 quietly.' ;;
    *) echo "Its \\`when\\` exited $code. Only 0 runs the node, and only 1 skips it." ;;
esac
exit $code
"""


def asking(shell: Shell, condition: str) -> str:
    """Return the command line with which the wrapper asks a `when`."""
    if shell.posix_program:
        condition = f"echo '{_STARTED}' >&2; {condition}"
    return shlex.join(["/bin/sh", "-c", _ASK, "when", *shell.for_conditions().words, "-c", condition])
