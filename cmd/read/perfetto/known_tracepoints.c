// SPDX-License-Identifier: MIT
/* Of the events that Perfetto has numbered: those that decode/ understands, and the usual others. */
#include "read/perfetto/tracepoints.h"

/* clang-format off */
#define INT(name)	{ #name, VALUE_INT }
#define U32(name)	{ #name, VALUE_U32 }
#define S64(name)	{ #name, VALUE_S64 }
#define U64(name)	{ #name, VALUE_U64 }
#define HEX(name)	{ #name, VALUE_HEX }
#define TEXT(name)	{ #name, VALUE_STRING }
#define SYMBOL(name)	TEXT(name) /* a number in the file, which may be the iid of a name */
#define UNUSED		{ 0 }

#define WAKE		{ TEXT(comm), INT(pid), INT(prio), UNUSED, INT(target_cpu) }
#define TASK		{ TEXT(comm), INT(pid), INT(prio) }
#define CLOCK		{ TEXT(name), U64(state), U64(cpu_id) }
#define PAGE_CACHE	{ U64(pfn), U64(i_ino), U64(index), U64(s_dev) }
#define FENCE		{ U32(context), TEXT(driver), U32(seqno), TEXT(timeline) }
#define OLD_JOB		{ HEX(entity), HEX(fence), INT(hw_job_count), U64(id), U32(job_count), TEXT(name) }
#define JOB		{ TEXT(name), U32(job_count), INT(hw_job_count), TEXT(dev), U64(fence_context), \
			  U64(fence_seqno), U64(client_id) }
#define VIRTIO		{ U32(ctx_id), INT(dev), U64(fence_id), U32(flags), TEXT(name), U32(num_free), \
			  U32(seqno), U32(type), U32(vq) }

/* Vendors' drivers write markers through events of their own, which all become this one. */
#define MARK		"ftrace", "tracing_mark_write"

static const struct known_tracepoint known[] = {
	{ TP_PRINT, "ftrace", "print", { UNUSED, TEXT(buf) } },
	{ 80, MARK, { INT(pid), TEXT(name), U32(begins) } },
	{ 333, MARK, { INT(pid), TEXT(name), U32(letter), INT(value), U32(begins) } },
	{ 348, MARK, { INT(pid), TEXT(name), U32(begins), TEXT(name), U32(letter), INT(value) } },
	{ 349, MARK, { INT(pid), UNUSED, UNUSED, TEXT(name), U32(letter), INT(value) } },
	{ 350, MARK, { TEXT(name), INT(pid), U32(letter), INT(value) } },
	{ 467, MARK, { UNUSED, U32(letter), INT(pid), TEXT(name), S64(value) } },
	{ 484, MARK, { INT(pid), TEXT(name), U32(begins), U32(letter), INT(value) } },

	{ TP_SCHED_SWITCH, "sched", "sched_switch",
	  { TEXT(prev_comm), INT(prev_pid), INT(prev_prio), S64(prev_state),
	    TEXT(next_comm), INT(next_pid), INT(next_prio) } },
	{ 17, "sched", "sched_wakeup", WAKE },
	{ 18, "sched", "sched_blocked_reason", { INT(pid), SYMBOL(caller), U32(io_wait) } },
	{ TP_SCHED_WAKING, "sched", "sched_waking", WAKE },
	{ 114, "sched", "sched_wakeup_new", WAKE },
	{ 237, "sched", "sched_process_exec", { TEXT(filename), INT(pid), INT(old_pid) } },
	{ 238, "sched", "sched_process_exit", { TEXT(comm), INT(pid), UNUSED, INT(prio) } },
	{ 239, "sched", "sched_process_fork",
	  { TEXT(parent_comm), INT(parent_pid), TEXT(child_comm), INT(child_pid) } },
	{ 240, "sched", "sched_process_free", TASK },
	{ 242, "sched", "sched_process_wait", TASK },
	{ 353, "sched", "sched_pi_setprio", { TEXT(comm), INT(newprio), INT(oldprio), INT(pid) } },
	{ 491, "sched", "sched_migrate_task",
	  { TEXT(comm), INT(pid), INT(prio), INT(orig_cpu), INT(dest_cpu) } },
	{ 235, "task", "task_newtask", { INT(pid), TEXT(comm), HEX(clone_flags), INT(oom_score_adj) } },
	{ TP_TASK_RENAME, "task", "task_rename", { INT(pid), TEXT(oldcomm), TEXT(newcomm), INT(oom_score_adj) } },
	{ 324, "signal", "signal_deliver", { INT(code), HEX(sa_flags), INT(sig) } },
	{ 325, "signal", "signal_generate",
	  { INT(code), TEXT(comm), INT(group), INT(pid), INT(result), INT(sig) } },
	{ 329, "raw_syscalls", "sys_enter", { S64(id) } },
	{ 330, "raw_syscalls", "sys_exit", { S64(id), S64(ret) } },

	{ 21, "ipi", "ipi_entry", { TEXT(reason) } },
	{ 22, "ipi", "ipi_exit", { TEXT(reason) } },
	{ 23, "ipi", "ipi_raise", { U32(target_cpus), TEXT(reason) } },
	{ 24, "irq", "softirq_entry", { U32(vec) } },
	{ 25, "irq", "softirq_exit", { U32(vec) } },
	{ 26, "irq", "softirq_raise", { U32(vec) } },
	{ 36, "irq", "irq_handler_entry", { INT(irq), TEXT(name) } },
	{ 37, "irq", "irq_handler_exit", { INT(irq), INT(ret) } },
	{ 551, "timer", "hrtimer_start",
	  { HEX(hrtimer), UNUSED, S64(expires), S64(softexpires), U32(mode) } },
	{ 57, "workqueue", "workqueue_execute_end", { HEX(work), SYMBOL(function) } },
	{ 58, "workqueue", "workqueue_execute_start", { HEX(work), SYMBOL(function) } },

	{ 11, "power", "cpu_frequency", { U32(state), U32(cpu_id) } },
	{ 12, "power", "cpu_frequency_limits", { U32(min_freq), U32(max_freq), U32(cpu_id) } },
	{ 13, "power", "cpu_idle", { U32(state), U32(cpu_id) } },
	{ 14, "power", "clock_enable", CLOCK },
	{ 15, "power", "clock_disable", CLOCK },
	{ 16, "power", "clock_set_rate", CLOCK },
	{ 113, "power", "suspend_resume", { TEXT(action), INT(val), U32(start) } },
	{ TP_GPU_FREQUENCY, "power", "gpu_frequency", { U32(gpu_id), U32(state) } },
	{ 509, "kgsl", "kgsl_gpu_frequency", { U32(gpu_freq), U32(gpu_id) } },
	{ 322, "clk", "clk_set_rate", { TEXT(name), U64(rate) } },
	{ 341, "thermal", "thermal_temperature",
	  { INT(id), INT(temp), INT(temp_prev), TEXT(thermal_zone) } },

	{ 45, "block", "block_rq_issue",
	  { U64(dev), U64(sector), U32(nr_sector), U32(bytes), TEXT(rwbs), TEXT(comm) } },
	{ 125, "block", "block_rq_complete",
	  { U64(dev), U64(sector), U32(nr_sector), INT(errors), TEXT(rwbs), UNUSED, INT(error) } },
	{ 46, "vmscan", "mm_vmscan_direct_reclaim_begin", { INT(order) } },
	{ 47, "vmscan", "mm_vmscan_direct_reclaim_end", { U64(nr_reclaimed) } },
	{ 97, "filemap", "mm_filemap_add_to_page_cache", PAGE_CACHE },
	{ 98, "filemap", "mm_filemap_delete_from_page_cache", PAGE_CACHE },
	{ 313, "kmem", "rss_stat", { INT(member), S64(size), U32(curr), U32(mm_id) } },
	{ 359, "synthetic", "rss_stat_throttled", { U32(curr), INT(member), U32(mm_id), S64(size) } },
	{ 326, "oom", "oom_score_adj_update", { TEXT(comm), INT(oom_score_adj), INT(pid) } },
	{ 334, "oom", "mark_victim", { INT(pid) } },
	{ 50, "binder", "binder_transaction",
	  { INT(debug_id), INT(target_node), INT(to_proc), INT(to_thread), INT(reply), U32(code),
	    U32(flags) } },
	{ 51, "binder", "binder_transaction_received", { INT(debug_id) } },

	{ 316, "fence", "fence_init", FENCE },
	{ 317, "fence", "fence_destroy", FENCE },
	{ 318, "fence", "fence_enable_signal", FENCE },
	{ 319, "fence", "fence_signaled", FENCE },
	{ 414, "dma_fence", "dma_fence_init", FENCE },
	{ 415, "dma_fence", "dma_fence_emit", FENCE },
	{ 416, "dma_fence", "dma_fence_signaled", FENCE },
	{ 417, "dma_fence", "dma_fence_wait_start", FENCE },
	{ 418, "dma_fence", "dma_fence_wait_end", FENCE },
	{ TP_DRM_SCHED_JOB, "gpu_scheduler", "drm_sched_job", OLD_JOB },
	{ TP_DRM_RUN_JOB, "gpu_scheduler", "drm_run_job", OLD_JOB },
	{ TP_DRM_SCHED_PROCESS_JOB, "gpu_scheduler", "drm_sched_process_job", { HEX(fence) } },
	{ TP_DRM_SCHED_JOB_QUEUE, "gpu_scheduler", "drm_sched_job_queue", JOB },
	{ TP_DRM_SCHED_JOB_RUN, "gpu_scheduler", "drm_sched_job_run", JOB },
	{ TP_DRM_SCHED_JOB_DONE, "gpu_scheduler", "drm_sched_job_done",
	  { U64(fence_context), U64(fence_seqno) } },
	{ TP_DRM_VBLANK_EVENT, "drm", "drm_vblank_event",
	  { INT(crtc), U32(high_prec), U32(seq), S64(time) } },
	{ 410, "drm", "drm_vblank_event_delivered", { INT(crtc), HEX(file), U32(seq) } },
	{ 468, "virtio_gpu", "virtio_gpu_cmd_queue", VIRTIO },
	{ 469, "virtio_gpu", "virtio_gpu_cmd_response", VIRTIO },
	{ 340, "gpu_mem", "gpu_mem_total", { U32(gpu_id), U32(pid), U64(size) } },
	{ 488, "power", "gpu_work_period",
	  { U32(gpu_id), U32(uid), U64(start_time_ns), U64(end_time_ns),
	    U64(total_active_duration_ns) } },
};
/* clang-format on */

const struct known_tracepoint *known_tracepoint(u32 number)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].number == number)
			return &known[i];
	}
	return NULL;
}
