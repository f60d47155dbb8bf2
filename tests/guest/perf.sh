#!/bin/sh
# SPDX-License-Identifier: MIT
# The recordings of the whole system that tests/e2e/read/test_perf_system.py checks.
set -e

# perf's copies of the kernel's symbols and of the programs go back with the recordings.
export HOME=/out

# This user has no ftrace, so the scheduler's events are perf's alone.
echo 'player:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
perf sched record -q --no-bpf-event -k mono -o sched.data -- \
	su player -c 'tracemark record --fast --no-sample -o markers.tmk -- sampled frames'
perf record -q --no-bpf-event -a -g -e cpu-clock -F 97 --switch-events -o all.data -- sampled family
