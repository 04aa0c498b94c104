"""The small sh programs that stand between the engine and a node's command."""

import shlex

from batchdeck.model.shells import Shell

RESCUE_PREFIX = "/tmp/batchdeck-"  # the try's key follows
PROGRESS = "/proc/self/fd/7"  # how one of Batchdeck's own programs reaches its .progress file

# Its stdin is the locked marker. Its stderr is a pipe that only tells the engine when it has gone. The
# trap keeps it alive through a stop; an empty one would be inherited. Its own variables are not exported.
#
# The home may be moved at any time, so it opens the try's files at once, and all reach them through /proc:
# 4 is their folder, 5 the outputs, 6 the answer of a `when` and 7 the progress. A move to another file
# system deletes them. It then rescues their contents, for the engine of the moved home to take back.
# The command inherits those four, as dash would close its own for as long as they are closed for a command.
WRAPPER = f"""\
trap 'BATCHDECK_STOPPING=1' TERM
exec 3>&2 2>&1
echo $$ >&0 || exit
BATCHDECK_PYTHON=$1 BATCHDECK_MASKER=$2 BATCHDECK_WHEN=$3
shift 3
exec 4<"${{BATCHDECK_TRY_MARK%/*}}"
BATCHDECK_FILES=/proc/$$/fd/4/${{BATCHDECK_TRY_MARK##*/}}
if [ -e "$BATCHDECK_OUTPUT" ]; then
    exec 5>>"$BATCHDECK_OUTPUT"
    BATCHDECK_OUTPUT=/proc/$$/fd/5
fi
[ ! -e "$BATCHDECK_FILES.progress" ] || exec 7>>"$BATCHDECK_FILES.progress"
run() {{
    [ -z "$BATCHDECK_STOPPING" ] || return 143
    [ -z "$BATCHDECK_MASKER" ] || set -- "$BATCHDECK_PYTHON" -I -S "$BATCHDECK_MASKER" "$@"
    "$@" </dev/null 3>&-
}}
rescue() {{
    trap '' TERM
    command -p mkdir -m 700 "{RESCUE_PREFIX}$BATCHDECK_TRY_KEY" || return
    cd "{RESCUE_PREFIX}$BATCHDECK_TRY_KEY" || return
    command -p cp /proc/$$/fd/1 try.log
    [ ! -e /proc/$$/fd/5 ] || command -p cp /proc/$$/fd/5 try.out || return
    [ ! -e /proc/$$/fd/7 ] || command -p cp /proc/$$/fd/7 try.progress || return
    echo $$ "$1" >try.marker
}}
finish() {{
    echo "$1" >&0
    [ -e "$BATCHDECK_FILES.marker" ] || rescue "$1"
    exit "$2"
}}
if [ -n "$BATCHDECK_WHEN" ]; then
    exec 6>"$BATCHDECK_FILES.declined"
    eval "run $BATCHDECK_WHEN"
    set -- $? "$@"
    [ ! -s /proc/$$/fd/6 ] || finish when 1
    [ "$1" = 0 ] || finish "$1" "$1"
    shift
fi
run "$@"
finish $? $?
"""

_STARTED = "batchdeck: the shell has started"

# Runs a `when`, and writes to the file .declined if it exits 1 without a complaint on stderr. That stream is
# parked in a nameless file, as it may hold a secret, and then joins the log. What a shell says while it
# starts is no complaint: the outer one's ends at a mark, and a nested one's can only be recognised.
_ASK = f"""\
trap : TERM
BATCHDECK_WRAPPER=$1 BATCHDECK_PARKED=$2.stderr
shift 2
exec 5>>"$BATCHDECK_PARKED" 6<"$BATCHDECK_PARKED"
command -p rm "$BATCHDECK_PARKED"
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
    1) echo >"/proc/$BATCHDECK_WRAPPER/fd/6" ;;
    1yes) echo 'Its `when` exited 1 and wrote to stderr, as a crash does. To skip, exit 1 quietly.' ;;
    *) echo "Its \\`when\\` exited $code. Only 0 runs the node, and only 1 skips it." ;;
esac
exit $code
"""


def asking(shell: Shell, condition: str) -> str:
    """Return the command line with which the wrapper asks a `when`."""
    if shell.posix_program:
        condition = f"echo '{_STARTED}' >&2; {condition}"
    asker = shlex.join(["/bin/sh", "-c", _ASK, "when"])
    question = shlex.join([*shell.for_conditions().words, "-c", condition])
    return f'{asker} $$ "$BATCHDECK_FILES" {question}'
