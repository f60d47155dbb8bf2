// SPDX-License-Identifier: MIT
#include "write/dat/systems.h"

#include <fnmatch.h>

/* Most events start with their system's name. These are the common ones that do not. */
static const struct {
	const char *events; /* a shell pattern, with ksh's @(a|b) */
	const char *system;
} exceptions[] = {
	/* In their true systems, trace-cmd's plugins would look for fields that text has lost. */
	{ "@(function|funcgraph_*|kernel_stack|user_stack|raw_data|bprint|bputs|context_switch)",
	  SYSTEM_UNKNOWN },
	{ "@(hrtimer_start|hrtimer_expire_entry|tlb_flush|sys_enter_futex)", SYSTEM_UNKNOWN },
	{ "kvm_@(exit|emulate_insn|nested_vmexit*)", SYSTEM_UNKNOWN },

	{ "sys_@(enter|exit)", "raw_syscalls" },
	{ "sys_@(enter|exit)_*", "syscalls" },
	{ "@(softirq|tasklet)_*", "irq" },
	{ "@(irq|preempt)_@(disable|enable)", "preemptirq" },
	{ "@(local_timer|reschedule|call_function?(_single)|irq_work)_@(entry|exit)",
	  "irq_vectors" },
	{ "@(hrtimer|itimer|tick)_*", "timer" },
	{ "@(cpu_idle*|cpu_frequency*|clock_*|pstate_sample|suspend_resume|wakeup_source_*)",
	  "power" },
	{ "@(device_pm_callback|?(dev_)pm_qos)_*", "power" },
	{ "mm_@(vmscan|shrink_slab)_*", "vmscan" },
	{ "mm_filemap_*", "filemap" },
	{ "mm_compaction_*", "compaction" },
	{ "mm_lru_*", "pagemap" },
	{ "@(mm_page_*|kmalloc*|kfree|rss_stat)", "kmem" },
	{ "page_fault_@(user|kernel)", "exceptions" },
	{ "contention_@(begin|end)", "lock" },
	{ "netif_*", "net" },
	{ "@(kfree|consume)_skb", "skb" },
	{ "console", "printk" },
	{ "dma_fence_*", "dma_fence" },
	{ "drm_sched_*", "gpu_scheduler" },
	{ "virtio_gpu_*", "virtio_gpu" },
};

const char *dat_system_of(struct trace *trace, const struct record_type *type)
{
	const char *system = trace_string(trace, type->system);
	struct text name = trace_text(trace, type->name), first_word;

	if (strcmp(system, SYSTEM_UNKNOWN) != 0)
		return system;
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++) {
		if (!fnmatch(exceptions[i].events, name.ptr, FNM_EXTMATCH))
			return exceptions[i].system;
	}
	first_word = text_take_until(&name, '_');
	if (!first_word.len || text_is(first_word, "ftrace"))
		return system;
	return trace_string(trace, trace_intern(trace, first_word));
}
