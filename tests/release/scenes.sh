#!/bin/sh
# SPDX-License-Identifier: MIT
# The recordings that tests/release/pin makes in the guest.
set -e

record() {
	name=$1
	shift
	tracemark record -o "$name.tmk" "$@"
}

record marker -b 512 -e irq:softirq_entry -f 'vec == 1' -- workload
record fast -b 512 --fast -- workload
record hooks -b 512 --functions --allocs --stacks --locks -- workload
record hooks-fast -b 512 --fast --functions --allocs --locks -- workload
record counted -b 512 --fast --perf-events page-faults,task-clock -- workload
record faults -b 512 --perf-events page-faults -- workload faults
VALGRIND_LIB=/bin record simulated -b 512 --fast --cache=sim -- workload
record flight -b 512 --trigger 'stall>100ms' -- workload
record gpu -b 512 -- gpu_jobs rival
record lost -b 8 -- workload flood
