#!/bin/sh
# SPDX-License-Identifier: MIT
# Everything that tests/e2e/record/test_function_tracers.py checks, in one boot.

tracefs=/sys/kernel/tracing

# Leaves NAME.log, NAME.status and NAME.tmk.
record() {
	name=$1
	shift
	tracemark record -b 2048 --no-sample -o "$name.tmk" "$@" >"$name.log" 2>&1
	echo $? >"$name.status"
}

save_state() {
	(
		cd $tracefs || exit
		grep '' tracing_on trace_clock current_tracer set_event set_event_pid trace_options \
			tracing_cpumask tracing_thresh max_graph_depth set_ftrace_* set_graph_* \
			events/sched/sched_process_exec/trigger
		ls instances
	) >"$1.state"
}

# Listing the kernel's symbols takes the emulator seconds, so it does that once.
grep ' [tT] ' /proc/kallsyms >/tmp/kallsyms
mount --bind /tmp/kallsyms /proc/kallsyms

save_state fresh
record graph -p function_graph -F -g ksys_read -g hrtimer_nanosleep -g '*_sys_write*' \
	-n rw_verify_area -- kernel_calls
record function -p function -l 'read_zer?' -l '^do_nano.*p$' -F -c -- sh -c 'kernel_calls; true'
record flight -p function_graph -F -g ksys_read -g hrtimer_nanosleep --flight 60s \
	--trigger 'nap>1ms' -- kernel_calls
record no-function -p function_graph -l vfs_read -l no_such_function -- true
save_state after

# The top level, as somebody has set it up for a job of their own.
echo vfs_read read_zero do_nanosleep softgpu_write >$tracefs/set_ftrace_filter
echo vfs_write >$tracefs/set_ftrace_notrace
echo 9 >$tracefs/max_graph_depth
echo 1 >$tracefs/events/sched/sched_switch/enable
echo function_graph >$tracefs/current_tracer
kernel_calls
echo 0 >$tracefs/tracing_on
cp $tracefs/trace plain.txt
echo 1 >$tracefs/options/funcgraph-abstime
cp $tracefs/trace abstime.txt
for option in funcgraph-proc funcgraph-tail latency-format; do
	echo 1 >$tracefs/options/$option
done
cp $tracefs/trace all-columns.txt
echo 1 $$ >$tracefs/set_ftrace_pid
echo 'traceon if pid == 1' >$tracefs/events/sched/sched_process_exec/trigger
save_state theirs
record busy -p function_graph -- true
record top-level --top-level -p function_graph -l read_zero -M 1 -C boot -T -F -c \
	-e sched_process_exec -R 'enable_event:signal:signal_generate if pid > 1' -- \
	taskset 1 sh -c 'kernel_calls; kill -CONT $$'
save_state top-level
record traceon --top-level -v -e raw_syscalls:sys_enter -R traceon -- true
save_state traceon
