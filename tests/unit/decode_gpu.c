// SPDX-License-Identifier: MIT
/* Each GPU family's tracepoints. */
#include "decode_fixture.h"
#include "record/ftrace/defaults.h"

#define STRING "__data_loc char[] "

struct gpu_expectation {
	enum gpu_family family;
	enum gpu_stage stage;
	u64 context, seqno;
	const char *device, *ring; /* NULL for none */
	u32 measured_ns;
};

static const struct event *expect_gpu_event(struct gpu_expectation wanted)
{
	const struct event *event = expect(EVENT_GPU);

	assert_int_equal(event->gpu.family, wanted.family);
	assert_int_equal(event->gpu.stage, wanted.stage);
	assert_int_equal(event->gpu.context, wanted.context);
	assert_int_equal(event->gpu.seqno, wanted.seqno);
	assert_name(event->gpu.device, wanted.device ?: "");
	assert_name(event->gpu.ring, wanted.ring ?: "");
	assert_int_equal(event->gpu.measured_ns, wanted.measured_ns);
	return event;
}

#define expect_gpu(...) expect_gpu_event((struct gpu_expectation){ __VA_ARGS__ })

/* Every recording has the event, and a kprobe of the same name is neither recorded nor decoded. */
static void send_gpu(const char *event, const char *declarations, const char *values)
{
	const char *name = strchr(event, ':') + 1;
	char *system = xmemdup(event, strcspn(event, ":")), *kprobe = xasprintf("kprobes:%s", name);
	enum purpose purpose = default_purpose(system, name);

	assert_true(purpose == PURPOSE_GPU_DRIVER || purpose == PURPOSE_GPU_COMMON);
	assert_int_equal(default_purpose("kprobes", name), PURPOSE_NONE);
	send_tracepoint(kprobe, declarations, values);
	expect_nothing();
	send_tracepoint(event, declarations, values);
	free(kprobe);
	free(system);
}

/* An event, and the stage that it stands for. */
struct gpu_step {
	const char *event;
	enum gpu_stage stage;
};

#define FENCE STRING "driver; " STRING "timeline; unsigned int context; unsigned int seqno"

static void fences_under_both_their_names(void **state)
{
	static const struct gpu_step steps[] = {
		{ "dma_fence:dma_fence_init", GPU_SUBMIT },
		{ "dma_fence:dma_fence_emit", GPU_RUN },
		{ "dma_fence:dma_fence_signaled", GPU_FENCE_SIGNALED },
		{ "dma_fence:dma_fence_wait_start", GPU_WAIT_BEGIN },
		{ "dma_fence:dma_fence_wait_end", GPU_WAIT_END },
		{ "fence:fence_init", GPU_SUBMIT },
		{ "fence:fence_emit", GPU_RUN },
		{ "fence:fence_signaled", GPU_FENCE_SIGNALED },
		{ "fence:fence_wait_start", GPU_WAIT_BEGIN },
		{ "fence:fence_wait_end", GPU_WAIT_END },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event, FENCE, "driver=vgem timeline=unbound context=4 seqno=9");
		expect_gpu(GPU_DMA_FENCE, steps[i].stage, 4, 9, "vgem", "unbound");
	}
}

static void old_fence_names_converted_from_text_are_in_the_new_system(void **state)
{
	send_tracepoint("dma_fence:fence_signaled", FENCE, "context=4 seqno=9");
	expect_gpu(GPU_DMA_FENCE, GPU_FENCE_SIGNALED, 4, 9);
}

static void a_fence_with_no_number_yet_is_no_job(void **state)
{
	send_gpu("dma_fence:dma_fence_init", FENCE, "context=4 seqno=0");
	expect_nothing();
}

static void a_signal_under_idle_is_an_interrupts(void **state)
{
	fixture.raw.tid = 0;
	send_gpu("dma_fence:dma_fence_signaled", FENCE, "seqno=9");
	assert_true(expect(EVENT_GPU)->flags & EVENT_IN_INTERRUPT);
}

static void scheduler_jobs_are_known_by_their_fence(void **state)
{
	static const struct gpu_step steps[] = {
		{ "gpu_scheduler:drm_sched_job_queue", GPU_SUBMIT },
		{ "gpu_scheduler:drm_sched_job_run", GPU_RUN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event,
			 STRING "name; " STRING "dev; u64 fence_context; u64 fence_seqno",
			 "name=gfx dev=0000:03:00.0 fence_context=0x100000001 fence_seqno=9");
		expect_gpu(GPU_SCHEDULER, steps[i].stage, 0x100000001, 9, "0000:03:00.0", "gfx");
	}
	send_gpu("gpu_scheduler:drm_sched_job_done", "u64 fence_context; u64 fence_seqno",
		 "fence_context=5 fence_seqno=9");
	expect_gpu(GPU_SCHEDULER, GPU_DONE, 5, 9);
}

#define OLD_JOB "struct drm_sched_entity * entity; struct dma_fence * fence; u64 id; "

static void older_scheduler_jobs_are_known_by_address(void **state)
{
	static const struct gpu_step steps[] = {
		{ "gpu_scheduler:drm_sched_job", GPU_SUBMIT },
		{ "gpu_scheduler:drm_run_job", GPU_RUN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event, OLD_JOB STRING "name",
			 "entity=0xe0 fence=0xffff8880000000f0 id=3 name=gfx");
		expect_gpu(GPU_SCHEDULER_BY_ADDRESS, steps[i].stage, 0xe0, 0xffff8880000000f0, NULL,
			   "gfx");
	}
	send_gpu("gpu_scheduler:drm_sched_process_job", "struct dma_fence * fence", "fence=0xf0");
	expect_gpu(GPU_SCHEDULER_BY_ADDRESS, GPU_DONE, 0, 0xf0);
	assert_int_equal(fixture.trace->notes.count, 0);
}

static void a_ring_whose_name_is_a_pointer_is_called_after_it(void **state)
{
	send_gpu("gpu_scheduler:drm_run_job", OLD_JOB "const char * name",
		 "fence=0xf0 name=0xffff888000000040");
	expect_gpu(GPU_SCHEDULER_BY_ADDRESS, GPU_RUN, 0, 0xf0, NULL, "ring@64");
}

static void hidden_addresses_leave_only_the_order(void **state)
{
	send_gpu("gpu_scheduler:drm_run_job", OLD_JOB STRING "name", "id=3 name=gfx");
	expect_gpu(GPU_SCHEDULER_BY_ORDER, GPU_RUN, trace_intern(fixture.trace, text_of("gfx")), 3,
		   NULL, "gfx");
	assert_true(has_note("matched by order"));
}

static void amdgpu_rings_are_named_by_timeline(void **state)
{
	static const struct gpu_step steps[] = {
		{ "amdgpu:amdgpu_cs_ioctl", GPU_SUBMIT },
		{ "amdgpu:amdgpu_sched_run_job", GPU_RUN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event,
			 STRING
			 "timeline; unsigned int context; unsigned int seqno; char * ring_name",
			 "timeline=gfx context=105 seqno=9 ring_name=0x40");
		expect_gpu(GPU_AMDGPU, steps[i].stage, 105, 9, NULL, "gfx");
	}
}

#define REQUEST "u32 dev; u64 ctx; u16 class; u16 instance; u32 seqno"

static void i915_requests_name_their_engine(void **state)
{
	static const struct gpu_step steps[] = {
		{ "i915:i915_request_add", GPU_SUBMIT },
		{ "i915:i915_request_in", GPU_RUN },
		{ "i915:i915_request_out", GPU_DONE },
		{ "i915:i915_request_retire", GPU_FREED },
		{ "i915:i915_request_wait_begin", GPU_WAIT_BEGIN },
		{ "i915:i915_request_wait_end", GPU_WAIT_END },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event, REQUEST, "ctx=12 class=2 instance=1 seqno=9");
		expect_gpu(GPU_I915, steps[i].stage, 12, 9, "0", "vcs1");
	}
	send_gpu("i915:i915_request_add", REQUEST, "dev=1 class=99 seqno=9");
	expect_gpu(GPU_I915, GPU_SUBMIT, 0, 9, "1", "engine0");
}

static void older_i915_requests_number_their_ring(void **state)
{
	static const struct gpu_step steps[] = {
		{ "i915:i915_gem_request_add", GPU_SUBMIT },
		{ "i915:i915_gem_request_in", GPU_RUN },
		{ "i915:i915_gem_request_out", GPU_DONE },
		{ "i915:i915_gem_request_retire", GPU_FREED },
		{ "i915:i915_gem_request_wait_begin", GPU_WAIT_BEGIN },
		{ "i915:i915_gem_request_wait_end", GPU_WAIT_END },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event, "u32 dev; u32 ctx; u32 ring; u32 seqno",
			 "ctx=12 ring=2 seqno=9");
		expect_gpu(GPU_I915, steps[i].stage, 12, 9, "0", "2");
	}
	send_gpu("i915:intel_engine_notify", "u32 dev; u32 ring; u32 seqno", "ring=2 seqno=700");
	expect_gpu(GPU_I915, GPU_FENCE_SIGNALED, UINT32_MAX, 700);
}

static void a_preempted_i915_request_is_not_done(void **state)
{
	send_gpu("i915:i915_request_out", REQUEST "; u32 completed", "seqno=9 completed=0");
	expect_nothing();
	send_gpu("i915:i915_request_out", REQUEST "; u32 completed", "seqno=9 completed=1");
	expect_gpu(GPU_I915, GPU_DONE, 0, 9, "0", "rcs0");
}

#define XE_JOB STRING "dev; u32 gt_id; u16 guc_id; struct dma_fence * fence"

static void xe_queues_of_two_gts_stay_apart(void **state)
{
	str_id device = trace_intern(fixture.trace, text_of("card"));

	send_gpu("xe:xe_sched_job_exec", XE_JOB, "dev=card guc_id=2 fence=0xf0");
	expect_gpu(GPU_XE, GPU_SUBMIT, device, 0xf0, "card", "queue2");
	send_gpu("xe:xe_sched_job_run", XE_JOB, "dev=card gt_id=1 guc_id=2 fence=0xf0");
	expect_gpu(GPU_XE, GPU_RUN, device, 0xf0, "card", "queue65538");
	send_gpu("xe:xe_hw_fence_signal", STRING "dev; struct xe_hw_fence * fence", "fence=0xf0");
	expect_gpu(GPU_XE, GPU_DONE, 0, 0xf0);
	send_gpu("xe:xe_sched_job_exec", XE_JOB, "dev=card fence=0");
	expect_nothing();
}

static void msm_times_its_own_jobs(void **state)
{
	static const struct gpu_step steps[] = {
		{ "drm_msm_gpu:msm_gpu_submit", GPU_SUBMIT },
		{ "drm_msm_gpu:msm_gpu_submit_flush", GPU_RUN },
		{ "drm_msm:msm_gpu_submit", GPU_SUBMIT },
	};
	const char *retired = "drm_msm_gpu:msm_gpu_submit_retired";

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		send_gpu(steps[i].event, "pid_t pid; u32 id; u32 ringid", "id=9 ringid=1");
		expect_gpu(GPU_MSM, steps[i].stage, 0, 9, NULL, "ring1");
	}
	send_gpu(retired, "u32 id; u32 ringid; u64 elapsed", "id=9 elapsed=2500");
	expect_gpu(GPU_MSM, GPU_DONE, 0, 9, NULL, "ring0", 2500);
	send_gpu(retired, "u32 id; u32 ringid; u64 elapsed", "id=9 elapsed=0x100000005");
	expect_gpu(GPU_MSM, GPU_DONE, 0, 9, NULL, "ring0", 0);
}

static void v3d_has_four_queues_for_each_device(void **state)
{
	static const struct {
		const char *submit, *values, *interrupt, *ring;
	} queues[] = {
		{ "v3d:v3d_submit_cl", "dev=1 seqno=9", "v3d:v3d_bcl_irq", "v3d_bin" },
		{ "v3d:v3d_submit_cl", "dev=1 seqno=9 is_render=1", "v3d:v3d_rcl_irq",
		  "v3d_render" },
		{ "v3d:v3d_submit_tfu", "dev=1 seqno=9", "v3d:v3d_tfu_irq", "v3d_tfu" },
		{ "v3d:v3d_submit_csd", "dev=1 seqno=9", "v3d:v3d_csd_irq", "v3d_csd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		send_gpu(queues[i].submit, "u32 dev; bool is_render; u64 seqno", queues[i].values);
		expect_gpu(GPU_V3D, GPU_RUN, ARRAY_SIZE(queues) + i, 9, "1", queues[i].ring);
		send_gpu(queues[i].interrupt, "u32 dev; u64 seqno", "dev=1 seqno=9");
		expect_gpu(GPU_V3D, GPU_DONE, ARRAY_SIZE(queues) + i, 9, "1", queues[i].ring);
	}
}

#define COMMAND "int dev; u32 flags; u64 fence_id"

static void only_a_fenced_virtio_command_is_a_job(void **state)
{
	send_gpu("virtio_gpu:virtio_gpu_cmd_queue", COMMAND, "dev=2 flags=0 fence_id=9");
	expect_nothing();
	send_gpu("virtio_gpu:virtio_gpu_cmd_queue", COMMAND, "dev=2 flags=1 fence_id=9");
	expect_gpu(GPU_VIRTIO, GPU_SUBMIT, 2, 9, "virtio2", "control");
	expect_gpu(GPU_VIRTIO, GPU_RUN, 2, 9, "virtio2", "control");
	send_gpu("virtio_gpu:virtio_gpu_cmd_response", COMMAND, "dev=2 flags=1 fence_id=9");
	expect_gpu(GPU_VIRTIO, GPU_DONE, 2, 9, "virtio2", "control");
}

static void a_vblank_is_no_threads_doing(void **state)
{
	const struct event *event;

	send_gpu("drm:drm_vblank_event", "int crtc; unsigned int seq", "crtc=1 seq=4000000000");
	event = expect(EVENT_VBLANK);
	assert_int_equal(event->vblank.crtc, 1);
	assert_int_equal(event->vblank.sequence, 4000000000);
	assert_true(event->flags & EVENT_IN_INTERRUPT);
}

static void a_record_without_its_number_gives_nothing(void **state)
{
	send_gpu("amdgpu:amdgpu_cs_ioctl", "u32 context", "context=1");
	send_gpu("drm:drm_vblank_event", "unsigned int seq", "seq=1");
	expect_nothing();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		decode_test(fences_under_both_their_names),
		decode_test(old_fence_names_converted_from_text_are_in_the_new_system),
		decode_test(a_fence_with_no_number_yet_is_no_job),
		decode_test(a_signal_under_idle_is_an_interrupts),
		decode_test(scheduler_jobs_are_known_by_their_fence),
		decode_test(older_scheduler_jobs_are_known_by_address),
		decode_test(a_ring_whose_name_is_a_pointer_is_called_after_it),
		decode_test(hidden_addresses_leave_only_the_order),
		decode_test(amdgpu_rings_are_named_by_timeline),
		decode_test(i915_requests_name_their_engine),
		decode_test(older_i915_requests_number_their_ring),
		decode_test(a_preempted_i915_request_is_not_done),
		decode_test(xe_queues_of_two_gts_stay_apart),
		decode_test(msm_times_its_own_jobs),
		decode_test(v3d_has_four_queues_for_each_device),
		decode_test(only_a_fenced_virtio_command_is_a_job),
		decode_test(a_vblank_is_no_threads_doing),
		decode_test(a_record_without_its_number_gives_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
