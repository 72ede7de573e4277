# Stands in for `go`, and makes `go test` write its events where the host reads them.
real=$1
shift
# Go takes -C only as the first option, before or after the command.
case $1:$2 in
    -C:*) cd "$2" && shift 2 || exit ;;
    test:-C) cd "$3" && shift 3 && set -- test "$@" || exit ;;
esac
[ "$1" = test ] && [ -n "$FIXSMITH_REQUEST" ] || exec "$real" "$@"
shift
scratch=${FIXSMITH_REQUEST%/*}
unset FIXSMITH_REQUEST

present='' missing='' before=''
for word; do
    shift
    case $before:$word in
        -o:* | -*profile:* | -coverpkg:* | -outputdir:*) set -- "$@" "$word" ;;
        *:-failfast | *:--failfast | *:-failfast=*) ;;
        *:./...)
            present=1
            if [ -n "$FIXSMITH_GO_PACKAGES" ] && [ "$PWD" = "$FIXSMITH_GO_MODULE" ]; then
                set -- "$@" $FIXSMITH_GO_PACKAGES
            else
                set -- "$@" "$word"
            fi ;;
        *:. | *:./*) if [ -e "${word%...}" ]; then present=1; set -- "$@" "$word"; else missing=1; fi ;;
        *) set -- "$@" "$word" ;;
    esac
    before=$word
done

echo '{"event": "begin", "runner": "go test"}' >>"$scratch/report.jsonl"
status=0
if [ -n "$present" ] || [ -z "$missing" ]; then
    "$real" test -json -count=1 ${FIXSMITH_GO_RUN:+"-run=$FIXSMITH_GO_RUN"} \
        ${FIXSMITH_GO_SKIP:+"-skip=$FIXSMITH_GO_SKIP"} "$@" >>"$scratch/go.log"
    status=$?
fi
echo '{"event": "end"}' >>"$scratch/report.jsonl"
exit $status
