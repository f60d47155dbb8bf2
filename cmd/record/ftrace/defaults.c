// SPDX-License-Identifier: MIT
#include "record/ftrace/defaults.h"

#include "base/text.h"

/* Every recording pays for each of these, so having a decoder is not reason enough to be here. */
static const struct {
	enum purpose purpose;
	const char *system; /* NULL for any */
	const char *names;
} defaults[] = {
	{ PURPOSE_THREADS, "sched",
	  "sched_switch|sched_waking|sched_wakeup|sched_wakeup_new|"
	  "sched_process_fork|sched_process_exec" },
	{ PURPOSE_THREADS, "task", "task_newtask|task_rename" },
	/* Why a thread was slow or woke. */
	{ PURPOSE_THREADS, "irq",
	  "irq_handler_entry|irq_handler_exit|softirq_raise|softirq_entry|softirq_exit" },
	{ PURPOSE_THREADS, "power", "cpu_frequency" },
	{ PURPOSE_THREADS, "sched", "sched_blocked_reason" },
	/* When a thread should have woken. */
	{ PURPOSE_THREADS, "timer", "hrtimer_start" },
	/* What vendors' drivers call their own markers. */
	{ PURPOSE_MARKERS, NULL, "tracing_mark_write|0" },

	{ PURPOSE_GPU_COMMON, "drm", "drm_vblank_event" },
	{ PURPOSE_GPU_COMMON, "dma_fence",
	  "dma_fence_init|dma_fence_emit|dma_fence_signaled|"
	  "dma_fence_wait_start|dma_fence_wait_end" },
	{ PURPOSE_GPU_COMMON, "fence",
	  "fence_init|fence_emit|fence_signaled|fence_wait_start|fence_wait_end" },

	{ PURPOSE_GPU_DRIVER, "gpu_scheduler",
	  "drm_sched_job_queue|drm_sched_job_run|drm_sched_job_done|"
	  "drm_sched_job|drm_run_job|drm_sched_process_job" },
	{ PURPOSE_GPU_DRIVER, "amdgpu", "amdgpu_cs_ioctl|amdgpu_sched_run_job" },
	{ PURPOSE_GPU_DRIVER, "i915",
	  "i915_request_add|i915_request_in|i915_request_out|i915_request_retire|"
	  "i915_request_wait_begin|i915_request_wait_end|intel_engine_notify|"
	  "i915_gem_request_add|i915_gem_request_in|i915_gem_request_out|i915_gem_request_retire|"
	  "i915_gem_request_wait_begin|i915_gem_request_wait_end" },
	{ PURPOSE_GPU_DRIVER, "xe", "xe_sched_job_exec|xe_sched_job_run|xe_hw_fence_signal" },
	{ PURPOSE_GPU_DRIVER, "drm_msm_gpu|drm_msm",
	  "msm_gpu_submit|msm_gpu_submit_flush|msm_gpu_submit_retired" },
	{ PURPOSE_GPU_DRIVER, "v3d",
	  "v3d_submit_cl|v3d_submit_tfu|v3d_submit_csd|"
	  "v3d_bcl_irq|v3d_rcl_irq|v3d_tfu_irq|v3d_csd_irq" },
	{ PURPOSE_GPU_DRIVER, "virtio_gpu", "virtio_gpu_cmd_queue|virtio_gpu_cmd_response" },
};

enum purpose default_purpose(const char *system, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		if ((!defaults[i].system || text_is_one_of(text_of(system), defaults[i].system)) &&
		    text_is_one_of(text_of(name), defaults[i].names))
			return defaults[i].purpose;
	}
	return PURPOSE_NONE;
}

/* Most timers are the kernel's own: pinned or soft ones, and those set in an interrupt. */
const char *default_filter(const char *name)
{
	return strcmp(name, "hrtimer_start") ? NULL : "!(mode & 6) && !(common_flags & 0x18)";
}
