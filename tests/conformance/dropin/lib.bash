# Common ground of the drop-in scenarios. Each is run by bash in an empty directory, with $MDHCC (an absolute
# path) and $HOST_CC set. Exit 0 passes and 77 skips; the last line printed says why it did not pass.
set -Eeu
exec 9>&1
fail() { trap - ERR; printf '%s\n' "${*//$'\n'/ | }" >&9; exit 1; }
trap '((BASH_SUBSHELL)) || fail "line $LINENO failed: $BASH_COMMAND"' ERR

missing() { echo "missing tool: $1" >&9; exit 77; }
need() { local t; for t; do command -v "$t" >/dev/null || missing "$t"; done; }
use_host() { need "$1"; export HOST_CC=$1 MDHCC_CC=$1; }
use_clang() {
    local c
    for c in clang clang-{30..14}; do
        if command -v "$c" >/dev/null; then use_host "$c"; return; fi
    done
    missing clang
}
# A scenario that says this is not collected on other machines.
x86_64_only() { [ "$(uname -m)" = x86_64 ] || fail "applies to x86-64 hosts only"; }

# Logs and temporary files stay outside the working directory, so that both can be checked for litter.
SCRATCH=$PWD/scratch LOG=$PWD/scratch/log WANT=$PWD/scratch/want
mkdir -p "$SCRATCH/tmp" work
cd work
export TMPDIR=$SCRATCH/tmp XDG_CACHE_HOME=${XDG_CACHE_HOME:-$SCRATCH/cache} CCACHE_DIR=$SCRATCH/ccache LC_ALL=C OMP_NUM_THREADS=2
unset MDHCC_FLAGS MDH_TRACE CC CFLAGS CPPFLAGS LDFLAGS MAKEFLAGS
need "${MDHCC:?}" diff timeout
use_host "${HOST_CC:?}"

gist() { { grep -iE -m1 'error|undefined|cannot' "$1" || tail -n1 "$1"; } | cut -c1-200; }
# ok CMD...: it must succeed. quiet CMD...: and print nothing. refused CMD...: it must fail. Output is in $LOG.
ok() { "$@" >"$LOG" 2>&1 || fail "${1##*/} ${*:2} exits $?: $(gist "$LOG")"; }
quiet() { ok "$@"; [ ! -s "$LOG" ] || fail "${1##*/} ${*:2} is not silent: $(head -n1 "$LOG")"; }
refused() { if "$@" >"$LOG" 2>&1; then fail "${1##*/} ${*:2} should have failed"; fi; }
same() { diff "$1" "$2" >"$SCRATCH/diff" 2>&1 || fail "$3: $(head -n4 "$SCRATCH/diff" | cut -c1-120)"; }
has() { grep -aqE -e "$1" "$2" || fail "$3"; }
lacks() { if grep -aqE -e "$1" "$2"; then fail "$3"; fi; }
listing() { find . -mindepth 1 | sort; }
no_temporaries() { [ -z "$(ls -A "$TMPDIR")" ] || fail "temporary files were left: $(ls -A "$TMPDIR")"; }

# reference ARGS...: build with the host compiler and remember what the program prints.
reference() {
    ok "$HOST_CC" -w "$@" -o "$SCRATCH/reference"
    "$SCRATCH/reference" >"$WANT" || fail "bad case: the reference program fails"
}
# prints_same CMD...: it prints what the reference printed. Its stderr, with the trace, is in $LOG.
prints_same() {
    MDH_TRACE=1 timeout 25 "$@" >"$SCRATCH/got" 2>"$LOG" || fail "$* exits $?: $(gist "$LOG")"
    same "$WANT" "$SCRATCH/got" "$* does not print what the host compiler's build prints"
}
traced() { has "^mdh: .*$1:[0-9]+: openmp" "$LOG" "generated code did not run for $1: $(tail -n1 "$LOG")"; }
# optimised CMD...: it prints the same, and the region in kern.c ran as generated code.
optimised() { prints_same "$@"; traced kern.c; }

# like_host ARGS...: run both compilers, each in its own copy of the working directory. Status, stdout, stderr
# and every file must come out the same.
like_host() {
    local who cc
    for who in host mdhcc; do
        if [ $who = host ]; then cc=$HOST_CC; else cc=$MDHCC; fi
        rm -rf "$SCRATCH/at" "${SCRATCH:?}/$who"
        cp -a . "$SCRATCH/at"
        (cd "$SCRATCH/at"; s=0; "$cc" "$@" >stdout 2>stderr </dev/null || s=$?; echo $s >status)
        mv "$SCRATCH/at" "$SCRATCH/$who"
    done
    (cd "$SCRATCH"; diff -r host mdhcc >"$LOG") || fail "$* differs from the host compiler: $(head -n4 "$LOG" | cut -c1-120)"
}
# The rules of a depfile, one word to a line, whatever the line wrapping.
rules() { sed 's/\\$//' "$1" | tr -s ' \n' '\n'; }
line_of() { grep -n -m1 -F -e "$1" "$2" | cut -d: -f1; }
# The usual project: kern.h, kern.c (one region) and main.c. Whole numbers keep any regrouping exact.
project() {
    cat >kern.h <<'C'
#ifndef KERN_H
#define KERN_H
#ifndef SIZE
#define SIZE 131
#endif
extern int calls;
void product(int n, double A[n][n], double B[n][n], double C[n][n]);
long checksum(void);
#endif
C
    cat >kern.c <<'C'
#include <stdlib.h>
#include "kern.h"
int calls;
/* Adds the product of A and B to C. */
void product(int n, double A[n][n], double B[n][n], double C[n][n])
{
#pragma mdh ( , , +:C[i][j] )
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                C[i][j] += A[i][k] * B[k][j];
    calls += 1; /* after the region */
}
long checksum(void)
{
    double (*m)[SIZE][SIZE] = calloc(3, sizeof *m);
    long sum = 0;
    if (!m)
        abort();
    for (int i = 0; i < SIZE * SIZE; ++i) {
        m[0][i / SIZE][i % SIZE] = i % 7;
        m[1][i / SIZE][i % SIZE] = i % 11 - 4;
    }
    product(SIZE, m[0], m[1], m[2]);
    for (int i = 0; i < SIZE * SIZE; ++i)
        sum += (long)m[2][i / SIZE][i % SIZE] * (i % 13 + 1);
    free(m);
    return sum;
}
C
    cat >main.c <<'C'
#include <stdio.h>
#include "kern.h"
int main(void)
{
    printf("%d %ld\n", SIZE, checksum());
    return 0;
}
C
    reference kern.c main.c
}
# The same project with plain loops on threads, which build in a third of the time. For scenarios about files and
# flags, to which the generated code makes no difference.
quick_project() {
    project
    sed -i 's/^#pragma mdh.*/& schedule(parallel(i))/' kern.c
}

# stalling_host PATTERN: from now on the host compiler hangs in any call whose arguments match the glob PATTERN,
# after writing its process id to $SCRATCH/stalled.
stalling_host() {
    mkdir "$SCRATCH/slow"
    export MDHCC_CC=$SCRATCH/slow/${HOST_CC##*/}
    printf '#!/usr/bin/env bash\ncase " $* " in %s) echo $$ >%q; exec sleep 40;; esac\nexec %q "$@"\n' \
        "$1" "$SCRATCH/stalled" "$(command -v "$HOST_CC")" >"$MDHCC_CC"
    chmod +x "$MDHCC_CC"
}
# within SECONDS CMD...: wait until CMD succeeds.
within() { local i; for ((i = 0; i < $1 * 10; ++i)); do if "${@:2}"; then return; fi; sleep 0.1; done; return 1; }
ended() { ! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$1/status"; }
