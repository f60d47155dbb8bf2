#!/bin/sh
# SPDX-License-Identifier: MIT
# Everything that tests/e2e/record/test_guest.py checks, in one boot. Later scenes spoil the kernel's state.

tracefs=/sys/kernel/tracing

# Leaves NAME.log and NAME.status.
scene() {
	name=$1
	shift
	"$@" >"$name.log" 2>&1
	echo $? >"$name.status"
}

# Reading the kernel's symbols takes the emulator seconds, so most scenes do without stacks.
record() {
	name=$1
	shift
	scene "$name" tracemark record -b 512 --no-sample -o "$name.tmk" "$@"
}

as_player() {
	name=$1
	scene "$name" su player -c "$2"
}

save_state() {
	(
		cd $tracefs || exit
		grep '' tracing_on trace_clock current_tracer set_event set_event_pid trace_options \
			tracing_cpumask kprobe_events per_cpu/*/buffer_size_kb events/sched/sched_switch/filter
		ls instances
	) >"$1.state"
}

await_file() {
	until [ -e "$1" ]; do usleep 50000; done
}

echo 'player:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
printf 'player:x:1000:\ntracing:x:500:player\n' >/etc/group
save_state fresh

scene doctor tracemark doctor
record planted -- gpu_jobs planted
record planted-fast --fast -- gpu_jobs planted
record rival -- gpu_jobs rival

# Stacks, under sudo, at Debian's perf_event_paranoid of 3.
paranoid=/proc/sys/kernel/perf_event_paranoid
echo 3 >$paranoid
SUDO_UID=1000 SUDO_GID=1000 scene stacks tracemark record -b 2048 --sample 250 -o stacks.tmk -- \
	sh -c '/bin/sampled family; taskset 1 sampled storm 1500 1000'

# A quota on the parent of the program's cgroup, which the program enters by itself.
cgroups=/sys/fs/cgroup
mount -t cgroup2 none $cgroups
echo +cpu >$cgroups/cgroup.subtree_control
mkdir -p $cgroups/limited/game
echo '50000 500000' >$cgroups/limited/cpu.max
record quota -- sh -c "echo 0 >$cgroups/limited/game/cgroup.procs; exec sampled frames"
rmdir $cgroups/limited/game $cgroups/limited
echo -cpu >$cgroups/cgroup.subtree_control
umount $cgroups

mount -t tmpfs none $cgroups
mkdir $cgroups/cpu
# Version 2 takes a moment to let go of the controller.
until mount -t cgroup -o cpu none $cgroups/cpu; do usleep 100000; done
mkdir $cgroups/cpu/game
echo 500000 >$cgroups/cpu/game/cpu.cfs_period_us
echo 50000 >$cgroups/cpu/game/cpu.cfs_quota_us
record quota-v1 -- sh -c "echo 0 >$cgroups/cpu/game/tasks; exec sampled frames"

# Markers that a program writes to the top-level file.
record foreign -- recorded foreign $tracefs/trace_marker
SUDO_UID=1000 SUDO_GID=1000 record foreign-user -- sh -c \
	"recorded foreign $tracefs/trace_marker && ! cat $tracefs/trace"
scene foreign-unmounted unshare -m sh -c "umount $tracefs &&
	tracemark record -b 512 --no-sample -o foreign-unmounted.tmk -- \
		recorded foreign $tracefs/trace_marker"
scene foreign-debugfs unshare -m sh -c "umount $tracefs && mount -t tmpfs none $tracefs &&
	mount -t debugfs none /sys/kernel/debug &&
	tracemark record -b 512 --no-sample -o foreign-debugfs.tmk -- \
		recorded foreign /sys/kernel/debug/tracing/trace_marker"

tracemark record -b 512 -o killed.tmk 2>/dev/null &
await_file killed.tmk
kill -KILL $!
wait
save_state killed
record after-kill -- true
save_state private
cp $tracefs/trace private.buffer

# The top level, as somebody has set it up for a job of their own.
echo 'p:theirs do_exit' >$tracefs/kprobe_events
echo 1 >$tracefs/events/kprobes/theirs/enable
echo 'prev_pid == 12345' >$tracefs/events/sched/sched_switch/filter
echo 1 >$tracefs/events/sched/sched_switch/enable
echo 1 >$tracefs/set_event_pid
echo global >$tracefs/trace_clock
echo 100 >$tracefs/per_cpu/cpu0/buffer_size_kb
echo 200 >$tracefs/per_cpu/cpu1/buffer_size_kb
echo 0 >$tracefs/options/overwrite
echo 0 >$tracefs/tracing_on
save_state theirs
record beside-theirs -- recorded foreign $tracefs/trace_marker
record top-level --top-level -e task -f 'clone_flags != 0' -e sched_switch -f 'prev_pid >= 0' -- \
	recorded family
record top-level-refused --top-level -e sched_switch -f 'nope > 1' -- true
save_state top-level
tracemark record --top-level -b 512 -o top-level-signal.tmk 2>/dev/null &
await_file top-level-signal.tmk
record top-level-twice --top-level -- true
kill -TERM $!
wait
save_state top-level-signal

# A group that owns tracefs: first while the top level is in use, then while it is free.
# Regrouping the events that nobody will use would take the emulator half a minute.
(
	cd $tracefs || exit
	set -- . ./* options/* per_cpu/* per_cpu/*/* events/header_*
	for system in dma_fence drm ftrace gpu_scheduler irq power sched task; do
		set -- "$@" events/$system events/$system/* events/$system/*/*
	done
	chgrp tracing "$@"
	chmod g+rwX "$@"
)
as_player group-busy 'tracemark record -o group-busy.tmk -- recorded work 5'
echo >$tracefs/set_event
save_state before-group
as_player group-doctor 'tracemark doctor'
as_player group 'tracemark record -o group.tmk -- recorded work 5'
save_state group
for level in 3 2 1; do
	echo $level >$paranoid
	as_player paranoid-$level-doctor 'tracemark doctor'
	as_player paranoid-$level "tracemark record --sample 250 -o paranoid-$level.tmk -- sampled frames"
done

# With no symbols to copy, trace-cmd is much quicker.
touch /tmp/empty
mount --bind /tmp/empty /proc/kallsyms
scene trace-cmd trace-cmd record -b 512 -o trace-cmd.dat -e sched_switch recorded work 5

mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
scene lockdown-doctor tracemark doctor
scene lockdown tracemark record -o lockdown.tmk -- recorded work 5
