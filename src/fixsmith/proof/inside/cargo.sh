# Stands in for `cargo`, and makes `cargo test` write its results where the host reads them.
real=$1
shift
case $1 in +*) export RUSTUP_TOOLCHAIN="${1#+}"; shift ;; esac
case $1:$FIXSMITH_REQUEST in test:?* | t:?*) shift ;; *) exec "$real" "$@" ;; esac
scratch=${FIXSMITH_REQUEST%/*}
unset FIXSMITH_REQUEST

separator=-- skip=''
for word; do
    shift
    [ -z "$skip" ] || { skip=''; continue; }
    case $word in
        -q | --quiet | -v | -vv | --verbose | --no-fail-fast | --message-format=*) ;;
        --nocapture | --no-capture | --show-output | --test-threads=* | --format=* | --color=*) ;;
        --test-threads | --format | --message-format | --color) skip=1 ;;
        --) separator=''; set -- "$@" -- ;;
        *) set -- "$@" "$word" ;;
    esac
done

echo '{"event": "begin", "runner": "cargo test"}' >>"$scratch/report.jsonl"
# One test at a time: only then is a test named before it hangs or crashes.
RUST_TEST_NOCAPTURE=0 RUST_TEST_THREADS=1 "$real" test --no-fail-fast --message-format=json "$@" $separator $FIXSMITH_CARGO_FILTERS \
    >>"$scratch/cargo.log" 2>&1
status=$?
grep -v '^{' "$scratch/cargo.log" | tail -n 60
echo '{"event": "end"}' >>"$scratch/report.jsonl"
exit $status
