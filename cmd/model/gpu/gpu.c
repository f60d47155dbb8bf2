// SPDX-License-Identifier: MIT
/*
 * A job is found by its key, which each family of tracepoints spells in its own
 * way. A driver and the scheduler may report one job under two keys. Those are
 * tied together by adjacency: the driver's submit comes directly before the
 * scheduler's on the same thread, and its run directly after the scheduler's.
 */
#include "model/gpu/gpu.h"

#include "model/gpu/family.h"
#include "model/gpu/jobs.h"

/* Where jobs with hidden addresses line up once they run. */
static const struct gpu_key running_order = { GPU_SCHEDULER_BY_ORDER, 0 };

/* The space of the keys of the queues that follow_hardware_fence() finds. */
#define HARDWARE_QUEUES GPU_FAMILY_COUNT

static struct gpu_key key_of(const struct gpu_event *event)
{
	switch (gpu_family_traits(event->family)->identity) {
	case IDENTITY_FENCE:
		/* The dma_fence tracepoints keep only 32 bits of each. */
		return (struct gpu_key){ GPU_DMA_FENCE, event->context << 32 | (u32)event->seqno };
	case IDENTITY_ADDRESS:
		return (struct gpu_key){ event->family, event->seqno };
	default:
		return (struct gpu_key){ event->context << 8 | event->family, event->seqno };
	}
}

static void mention_job(struct map *mentions, s32 where, const struct job *job,
			const struct gpu_event *event)
{
	struct mention *mention = map_get_or_new(mentions, (u32)where, 0, sizeof(*mention));

	*mention = (struct mention){ job->keys[0], job->base.serial, event->family, event->stage };
}

/* The job last mentioned there, if it is still known. Each mention is given out once. */
static struct job *take_mention(struct gpu_model *gpu, struct map *mentions, s32 where,
				struct mention *out)
{
	struct mention *mention = map_get(mentions, (u32)where, 0);
	struct job *job;

	if (!mention || !mention->serial)
		return NULL;
	*out = *mention;
	mention->serial = 0;
	job = job_find(gpu, out->key);
	return job && job->base.serial == out->serial ? job : NULL;
}

/* The job that another family has just reported on this thread, if this event is its echo. */
static struct job *find_twin(struct gpu_model *gpu, const struct event *event)
{
	const struct gpu_traits *scheduler, *driver;
	struct mention last;
	struct job *job = take_mention(gpu, &gpu->by_thread, event->tid, &last);

	if (!job || job->retired || job->key_count == JOB_KEYS_MAX ||
	    last.stage != event->gpu.stage)
		return NULL;
	if (last.stage == GPU_SUBMIT) {
		driver = gpu_family_traits(last.family);
		scheduler = gpu_family_traits(event->gpu.family);
		if (job->run_by)
			return NULL;
	} else {
		scheduler = gpu_family_traits(last.family);
		driver = gpu_family_traits(event->gpu.family);
	}
	if (!scheduler->is_scheduler || !driver->is_scheduled)
		return NULL;
	return driver->names_own_rings || job->ring->base.name == event->gpu.ring ? job : NULL;
}

/* Whether a submit or run with the key of this job is about a new one. */
static bool key_was_recycled(const struct job *job, const struct gpu_event *event)
{
	u32 repeated = job->run_by | (event->stage == GPU_SUBMIT ? job->submitted_by : 0);

	/* A preempted job, or one that a reset interrupted, runs again. */
	if (gpu_family_traits(event->family)->identity != IDENTITY_ADDRESS)
		return job->retired && event->stage == GPU_SUBMIT;
	return job->retired || (repeated & BIT(event->family));
}

static struct job *job_find_or_new(struct gpu_model *gpu, const struct event *event)
{
	struct gpu_key key = key_of(&event->gpu);
	struct job *job = job_find(gpu, key);

	if (job && job->bare && event->gpu.family != GPU_DMA_FENCE) {
		if (!job->retired)
			job_close(gpu, job);
	} else if (job && key_was_recycled(job, &event->gpu)) {
		if (!job->retired)
			job_retire(gpu, job);
	} else if (job) {
		return job;
	}
	job = find_twin(gpu, event) ?: job_new(gpu, &event->gpu);
	job_add_key(gpu, job, key);
	return job;
}

/*
 * Several entities may feed one of the queues that share a ring's name. The context of a job's
 * hardware fence says which queue it is on.
 */
static void follow_hardware_fence(struct gpu_model *gpu, const struct event *event)
{
	const struct mention *last = map_get(&gpu->by_thread, (u32)event->tid, 0);
	struct job *job = last && last->stage == GPU_RUN ? job_find(gpu, last->key) : NULL;

	if (!job || job->base.serial != last->serial || job->retired || job->has_hardware_fence ||
	    !job->ring->base.is_shared || last->family == GPU_SCHEDULER_BY_ORDER ||
	    !gpu_family_traits(last->family)->is_scheduler)
		return;
	job->has_hardware_fence = true;
	job->previous_done_ns = TIME_UNKNOWN;
	job_dequeue(gpu, job);
	job_enqueue(gpu, job, (struct gpu_key){ HARDWARE_QUEUES, event->gpu.context });
}

/* A fence that is made right after the scheduler ran a job is that job's hardware fence. */
static bool fence_is_job(struct gpu_model *gpu, const struct event *event)
{
	struct job *job = job_find(gpu, key_of(&event->gpu));
	struct mention last;

	if ((job && !job->bare) || gpu_fence_is_helper(trace_text(gpu->trace, event->gpu.device),
						       trace_text(gpu->trace, event->gpu.ring)))
		return false;
	follow_hardware_fence(gpu, event);
	if (driver_is_covered(gpu, event->gpu.device))
		return false;
	if (take_mention(gpu, &gpu->by_thread, event->tid, &last) && last.stage == GPU_RUN &&
	    gpu_family_traits(last.family)->is_scheduler) {
		*vec_at(&gpu->scheduled_drivers, event->gpu.device) = true;
		return false;
	}
	return true;
}

static void job_identify(struct gpu_model *gpu, struct job *job, const struct gpu_event *event)
{
	const struct gpu_traits *traits = gpu_family_traits(event->family);

	if (traits->identity == IDENTITY_FENCE) {
		job->base.has_fence = true;
		job->base.context = event->context;
		job->base.seqno = event->seqno;
	}
	if (traits->is_scheduler || (traits->places_at_run && !job->run_by))
		job_set_ring(gpu, job, event);

	if (event->family == GPU_SCHEDULER_BY_ORDER && event->stage == GPU_RUN) {
		job_dequeue(gpu, job);
		job_enqueue(gpu, job, running_order);
	} else if (traits->in_order && !job->queue) {
		job_enqueue(gpu, job,
			    (struct gpu_key){ (u64)event->ring << 8 | event->family,
					      event->context });
	}
}

static struct job *put_submit_or_run(struct gpu_model *gpu, const struct event *event, str_id block,
				     u64 span_serial)
{
	struct job *job;

	if (event->gpu.family == GPU_DMA_FENCE && !fence_is_job(gpu, event))
		return NULL;
	job = job_find_or_new(gpu, event);
	if (job->retired)
		return job;
	job_identify(gpu, job, &event->gpu);
	mention_job(&gpu->by_thread, event->tid, job, &event->gpu);

	if (event->gpu.stage == GPU_RUN) {
		if (!job->run_by)
			job->base.run_ns = event->ts;
		job->run_by |= BIT(event->gpu.family);
		return job;
	}
	if (!job->submitted_by && !job->run_by) {
		job->base.submit_ns = event->ts;
		if (!(event->flags & EVENT_IN_INTERRUPT)) {
			if (event->tid != NO_TID)
				job->base.submitter = trace_task(gpu->trace, event->tid, event->ts);
			job->base.block = block;
			job->base.span_serial = span_serial;
		}
	}
	job->submitted_by |= BIT(event->gpu.family);
	return job;
}

static struct job *longest_running(const struct gpu_model *gpu)
{
	struct job_queue *queue = map_get(&gpu->queues, running_order.space, running_order.id);

	return queue ? TAILQ_FIRST(&queue->jobs) : NULL;
}

static struct job *put_done(struct gpu_model *gpu, const struct event *event)
{
	struct job *job = event->gpu.family == GPU_SCHEDULER_BY_ORDER ?
				  longest_running(gpu) :
				  job_find(gpu, key_of(&event->gpu));

	if (!job)
		return NULL;
	job_end(gpu, job, event);
	/* Its fence, whose name we do not know, is the next to signal on this CPU. */
	if (!job->base.has_fence)
		mention_job(&gpu->by_cpu, event->cpu, job, &event->gpu);
	return job;
}

static struct job *put_signal(struct gpu_model *gpu, const struct event *event)
{
	struct mention last;
	struct job *job = job_find(gpu, key_of(&event->gpu)), *just_done;

	if (job)
		job_end(gpu, job, event);
	just_done = take_mention(gpu, &gpu->by_cpu, event->cpu, &last);
	return job && !job_is_phantom(gpu, job) ? job : just_done;
}

const struct gpu_job *gpu_model_put(struct gpu_model *gpu, const struct event *event, str_id block,
				    u64 span_serial)
{
	struct job *job;

	if (event->gpu.family >= GPU_FAMILY_COUNT)
		return NULL;
	jobs_forget_old(gpu);
	gpu->families |= BIT(event->gpu.family);

	switch (event->gpu.stage) {
	case GPU_SUBMIT:
	case GPU_RUN:
		job = put_submit_or_run(gpu, event, block, span_serial);
		break;
	case GPU_DONE:
	case GPU_FREED:
		job = put_done(gpu, event);
		break;
	case GPU_FENCE_SIGNALED:
		job = put_signal(gpu, event);
		break;
	default:
		job = job_find(gpu, key_of(&event->gpu));
		/* The driver's own wait is traced only if the job was unfinished; a fence's always. */
		if (job && event->gpu.family != GPU_DMA_FENCE)
			job->is_awaited = true;
		break;
	}
	return job && !job_is_phantom(gpu, job) ? &job->base : NULL;
}
