// SPDX-License-Identifier: MIT
/*
 * A job is found by its key, which each family of tracepoints spells in its own
 * way. A driver and the scheduler may report one job under two keys. Those are
 * tied together by adjacency: the driver's submit comes directly before the
 * scheduler's on the same thread, and its run directly after the scheduler's.
 */
#include "model/gpu.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "model/gpu_family.h"

/* Beyond this many unfinished jobs, the oldest is given up. */
#define OPEN_JOBS_MAX 16384
/* Retired jobs that are still known, for the later reports of their end. */
#define RECENT_JOBS_MAX 256
#define JOB_KEYS_MAX 2

struct key {
	u64 space, id;
};

struct ring {
	struct gpu_ring public;
	bool listed;
	s64 last_done_ns;
};

struct job {
	struct gpu_job public;
	struct ring *ring;
	struct key keys[JOB_KEYS_MAX];
	size_t key_count;
	u32 submitted_by, run_by; /* a bit for each family that said so */
	bool bare; /* nothing but a dma_fence */
	bool retired;
	struct queue *queue; /* or NULL */
	TAILQ_ENTRY(job) in_queue, by_age;
};

TAILQ_HEAD(job_list, job);

/* Open jobs that will finish in this order. It exists while it has any. */
struct queue {
	struct key key;
	struct job_list jobs;
};

/* The last thing that a thread or a CPU did to a job. */
struct mention {
	struct key key;
	u64 serial; /* 0 for none */
	u8 family, stage;
};

struct gpu_model {
	struct trace *trace;
	struct gpu_callbacks callbacks;
	u64 last_serial;
	u32 families; /* a bit for each that has been seen */
	struct map jobs, queues; /* by key */
	struct map rings; /* by device and name */
	VEC(struct ring *) listed_rings;
	struct job_list open, recent;
	size_t open_count, recent_count;
	struct map by_thread; /* struct mention of a submit or a run */
	struct map by_cpu; /* struct mention of a done whose fence has yet to signal */
	VEC(bool) scheduled_drivers; /* by str_id: their fences belong to the scheduler's jobs */
};

/* Where jobs with hidden addresses line up once they run. */
static const struct key running_order = { GPU_SCHEDULER_BY_ORDER, 0 };

static struct key key_of(const struct gpu_event *event)
{
	switch (gpu_family_traits(event->family)->identity) {
	case IDENTITY_FENCE:
		/* The dma_fence tracepoints keep only 32 bits of each. */
		return (struct key){ GPU_DMA_FENCE, event->context << 32 | (u32)event->seqno };
	case IDENTITY_ADDRESS:
		return (struct key){ event->family, event->seqno };
	default:
		return (struct key){ event->context << 8 | event->family, event->seqno };
	}
}

static struct job *job_find(const struct gpu_model *gpu, struct key key)
{
	return map_get(&gpu->jobs, key.space, key.id);
}

static void job_add_key(struct gpu_model *gpu, struct job *job, struct key key)
{
	job->keys[job->key_count++] = key;
	map_put(&gpu->jobs, key.space, key.id, job);
}

static void mention_job(struct map *mentions, s32 where, const struct job *job,
			const struct gpu_event *event)
{
	struct mention *mention = map_get_or_new(mentions, (u32)where, 0, sizeof(*mention));

	*mention =
		(struct mention){ job->keys[0], job->public.serial, event->family, event->stage };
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
	return job && job->public.serial == out->serial ? job : NULL;
}

static void job_set_ring(struct gpu_model *gpu, struct job *job, const struct gpu_event *event)
{
	struct ring *ring = map_get(&gpu->rings, event->device, event->ring);

	if (!ring) {
		ring = xnew(struct ring);
		ring->public.device = event->device;
		ring->public.name = event->ring;
		ring->last_done_ns = TIME_UNKNOWN;
		map_put(&gpu->rings, event->device, event->ring, ring);
	}
	job->ring = ring;
	job->public.ring = &ring->public;
}

static void job_enqueue(struct gpu_model *gpu, struct job *job, struct key key)
{
	struct queue *queue = map_get_or_new(&gpu->queues, key.space, key.id, sizeof(*queue));

	if (TAILQ_EMPTY(&queue->jobs)) {
		queue->key = key;
		TAILQ_INIT(&queue->jobs);
	}
	TAILQ_INSERT_TAIL(&queue->jobs, job, in_queue);
	job->queue = queue;
}

static void job_dequeue(struct gpu_model *gpu, struct job *job)
{
	struct queue *queue = job->queue;

	if (!queue)
		return;
	job->queue = NULL;
	TAILQ_REMOVE(&queue->jobs, job, in_queue);
	if (TAILQ_EMPTY(&queue->jobs))
		free(map_remove(&gpu->queues, queue->key.space, queue->key.id));
}

static void job_forget(struct gpu_model *gpu, struct job *job)
{

	for (size_t i = 0; i < job->key_count; i++) {
		if (job_find(gpu, job->keys[i]) == job)
			map_remove(&gpu->jobs, job->keys[i].space, job->keys[i].id);
	}
	TAILQ_REMOVE(&gpu->recent, job, by_age);
	gpu->recent_count--;
	free(job);
}

/* Jobs are freed only here, between events, so that no pointer to one goes stale. */
static void forget_old_jobs(struct gpu_model *gpu)
{
	struct job *job = TAILQ_FIRST(&gpu->recent), *next;

	for (; gpu->recent_count > RECENT_JOBS_MAX; job = next) {
		next = TAILQ_NEXT(job, by_age);
		job_forget(gpu, job);
	}
}

/* Ends a job without a word to anyone. */
static void job_close(struct gpu_model *gpu, struct job *job)
{
	job_dequeue(gpu, job);
	TAILQ_REMOVE(&gpu->open, job, by_age);
	gpu->open_count--;
	TAILQ_INSERT_TAIL(&gpu->recent, job, by_age);
	gpu->recent_count++;
	job->retired = true;
}

static bool driver_is_covered(struct gpu_model *gpu, str_id driver)
{
	return *vec_at(&gpu->scheduled_drivers, driver) ||
	       gpu_fences_are_covered(trace_text(gpu->trace, driver), gpu->families);
}

/* A fence that looked like a job until its driver's own events turned up. */
static bool job_is_phantom(struct gpu_model *gpu, const struct job *job)
{
	return job->bare && driver_is_covered(gpu, job->ring->public.device);
}

static void job_retire(struct gpu_model *gpu, struct job *job)
{
	struct ring *ring = job->ring;

	job_close(gpu, job);
	if (job_is_phantom(gpu, job))
		return;
	if (!ring->listed) {
		ring->listed = true;
		ring->public.index = (u32)gpu->listed_rings.count;
		vec_push(&gpu->listed_rings, ring);
	}
	if (gpu->callbacks.retired)
		gpu->callbacks.retired(gpu->callbacks.context, &job->public);
}

static void job_complete(struct gpu_model *gpu, struct job *job, s64 done_ns, u32 measured_ns)
{
	struct gpu_job *public = &job->public;

	public->done_ns = done_ns;
	public->start_measured = measured_ns > 0;
	if (public->start_measured)
	public->start_ns = max(public->run_ns, done_ns - measured_ns);
	else if (public->run_ns != TIME_UNKNOWN) public->start_ns =
		max(public->run_ns, job->ring->last_done_ns);
	job->ring->last_done_ns = done_ns;
	job_retire(gpu, job);
}

/*
 * Whether earlier, which was seen before job, was also submitted before it. It
 * need not have been: job may have been submitted before the capture began.
 */
static bool job_follows(const struct job *job, const struct job *earlier)
{
	return job->submitted_by ||
	       (earlier->run_by && earlier->public.run_ns <= job->public.run_ns);
}

/* Retires the jobs that must have finished by the time this one did. */
static void job_overtake(struct gpu_model *gpu, struct job *job, const struct event *end)
{
	bool merges = end->gpu.stage == GPU_DONE && gpu_family_traits(end->gpu.family)->merges;

	while (job->queue) {
		struct job *earlier = TAILQ_FIRST(&job->queue->jobs);

		if (earlier == job || !job_follows(job, earlier))
			break;
		if (merges && earlier->run_by)
			job_complete(gpu, earlier, end->ts, 0);
		else
			job_retire(gpu, earlier);
	}
}

static void job_end(struct gpu_model *gpu, struct job *job, const struct event *end)
{
	if (job->retired)
		return;
	job_overtake(gpu, job, end);
	if (end->gpu.stage == GPU_FREED)
		job_retire(gpu, job);
	else
		job_complete(gpu, job, end->ts, end->gpu.measured_ns);
}

static struct job *job_new(struct gpu_model *gpu, const struct gpu_event *event)
{
	struct job *job = xnew(struct job);

	if (gpu->open_count == OPEN_JOBS_MAX) {
		trace_note(
			gpu->trace,
			"More than %d GPU jobs were unfinished at once; the oldest count as incomplete.",
			OPEN_JOBS_MAX);
		job_retire(gpu, TAILQ_FIRST(&gpu->open));
	}
	job->public = (struct gpu_job){ .serial = ++gpu->last_serial,
					.tid = NO_TID,
					.submit_ns = TIME_UNKNOWN,
					.run_ns = TIME_UNKNOWN,
					.start_ns = TIME_UNKNOWN,
					.done_ns = TIME_UNKNOWN };
	job->bare = event->family == GPU_DMA_FENCE;
	job_set_ring(gpu, job, event);
	TAILQ_INSERT_TAIL(&gpu->open, job, by_age);
	gpu->open_count++;
	return job;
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
	return driver->names_own_rings || job->ring->public.name == event->gpu.ring ? job : NULL;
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
	struct key key = key_of(&event->gpu);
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

/* A fence that is made right after the scheduler ran a job is that job's hardware fence. */
static bool fence_is_job(struct gpu_model *gpu, const struct event *event)
{
	struct job *job = job_find(gpu, key_of(&event->gpu));
	struct mention last;

	if ((job && !job->bare) || driver_is_covered(gpu, event->gpu.device))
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
		job->public.has_fence = true;
		job->public.context = event->context;
		job->public.seqno = event->seqno;
	}
	if (traits->is_scheduler)
		job_set_ring(gpu, job, event);

	if (event->family == GPU_SCHEDULER_BY_ORDER && event->stage == GPU_RUN) {
		job_dequeue(gpu, job);
		job_enqueue(gpu, job, running_order);
	} else if (traits->in_order && !job->queue) {
		job_enqueue(gpu, job,
			    (struct key){ (u64)event->ring << 8 | event->family, event->context });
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
			job->public.run_ns = event->ts;
		job->run_by |= BIT(event->gpu.family);
		return job;
	}
	if (!job->submitted_by && !job->run_by) {
		job->public.submit_ns = event->ts;
		if (!(event->flags & EVENT_IN_INTERRUPT)) {
			job->public.tid = event->tid;
			job->public.block = block;
			job->public.span_serial = span_serial;
		}
	}
	job->submitted_by |= BIT(event->gpu.family);
	return job;
}

static struct job *longest_running(const struct gpu_model *gpu)
{
	struct queue *queue = map_get(&gpu->queues, running_order.space, running_order.id);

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
	if (!job->public.has_fence)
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
	forget_old_jobs(gpu);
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
		break;
	}
	return job && !job_is_phantom(gpu, job) ? &job->public : NULL;
}

void gpu_model_finish(struct gpu_model *gpu)
{
	while (gpu->open_count)
		job_retire(gpu, TAILQ_FIRST(&gpu->open));
}

struct gpu_model *gpu_model_new(struct trace *trace, struct gpu_callbacks callbacks)
{
	struct gpu_model *gpu = xnew(struct gpu_model);

	gpu->trace = trace;
	gpu->callbacks = callbacks;
	TAILQ_INIT(&gpu->open);
	TAILQ_INIT(&gpu->recent);
	return gpu;
}

static void job_list_free(struct job_list *list)
{
	for (struct job *job = TAILQ_FIRST(list), *next; job; job = next) {
		next = TAILQ_NEXT(job, by_age);
		free(job);
	}
}

void gpu_model_free(struct gpu_model *gpu)
{
	if (!gpu)
		return;
	job_list_free(&gpu->open);
	job_list_free(&gpu->recent);
	map_release(&gpu->jobs, NULL);
	map_release(&gpu->queues, free);
	map_release(&gpu->rings, free);
	map_release(&gpu->by_thread, free);
	map_release(&gpu->by_cpu, free);
	vec_release(&gpu->listed_rings);
	vec_release(&gpu->scheduled_drivers);
	free(gpu);
}

size_t gpu_ring_count(const struct gpu_model *gpu)
{
	return gpu->listed_rings.count;
}

const struct gpu_ring *gpu_ring_at(const struct gpu_model *gpu, size_t index)
{
	return &gpu->listed_rings.items[index]->public;
}
