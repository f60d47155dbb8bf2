// SPDX-License-Identifier: MIT
/*
 * gpuvis knows neither atrace nor most drivers' events. It gets each span as one marker
 * with a duration, and each job as gpu_scheduler's three events, in place of the originals.
 */
#include "base/units.h"
#include "order/sorter.h"
#include "write/dat/dialects.h"
#include "write/dat/gpuvis_rows.h"
#include "write/dat/synthesize.h"

struct gpuvis_writer {
	struct observer observer;
	struct dat_file *file;
	struct buf line;

	/* A job is known only once it is over, so a first pass sorts the stages of all. */
	struct sorter *stages;
	VEC(bool) tells_of_jobs; /* by record type */
	u32 last_type;
	s64 last_stage_ns;

	struct gpuvis_rows rows;
	s64 unsubmitted_jobs, untimed_jobs;
};

static void check(struct gpuvis_writer *self, int ret)
{
	if (ret < 0)
		model_fail(self->observer.model, ret);
}

static void find_job_types(struct observer *observer, const struct event *event)
{
	struct gpuvis_writer *self = container_of(observer, struct gpuvis_writer, observer);

	if (event->kind == EVENT_RECORD)
		self->last_type = event->record.type->index;
	else if (event->kind == EVENT_GPU && event->gpu.stage < GPU_FENCE_SIGNALED)
		*vec_at(&self->tells_of_jobs, self->last_type) = true;
}

/* gpuvis infers every start from the row's last job; any other start has to pose as the run. */
static s64 run_time(const struct gpu_job *job)
{
	bool poses = job->start_measured || (job->ring->is_shared && job->start_ns != TIME_UNKNOWN);

	return poses ? job->start_ns : job->run_ns;
}

static void gather_job(struct observer *observer, const struct gpu_job *job)
{
	struct gpuvis_writer *self = container_of(observer, struct gpuvis_writer, observer);
	str_id row = gpuvis_rows_place(&self->rows, self->file->trace, job);
	s64 times[] = {
		[GPU_SUBMIT] = job->submit_ns, [GPU_RUN] = run_time(job), [GPU_DONE] = job->done_ns
	};

	if (times[GPU_RUN] == TIME_UNKNOWN || times[GPU_DONE] == TIME_UNKNOWN)
		self->untimed_jobs++;
	/* gpuvis ignores the later stages of a job whose submit it has not seen. */
	if (times[GPU_SUBMIT] == TIME_UNKNOWN && times[GPU_RUN] != TIME_UNKNOWN) {
		times[GPU_SUBMIT] = max(times[GPU_RUN] - 1, self->file->base_ns);
		self->unsubmitted_jobs++;
	}
	for (size_t stage = 0; stage < ARRAY_SIZE(times); stage++) {
		struct event event = { .ts = times[stage],
				       .kind = EVENT_GPU,
				       .cpu = NO_CPU,
				       .tid = stage == GPU_SUBMIT && job->submitter ?
						      job->submitter->tid :
						      0,
				       .gpu = { .context = job->context,
						.seqno = job->serial,
						.ring = row,
						.stage = (u8)stage } };

		if (event.ts != TIME_UNKNOWN)
			check(self, sorter_add(self->stages, &event));
	}
}

static void warn_of_jobs(const struct gpuvis_writer *self)
{
	if (self->unsubmitted_jobs)
		trace_warn(
			self->file->trace,
			"gpuvis needs a submit for each GPU job, so %s that had none got one from the idle thread, at their run",
			format_count(self->unsubmitted_jobs).text);
	if (self->untimed_jobs)
		trace_warn(
			self->file->trace,
			"gpuvis draws no bar for the %s GPU job(s) whose run or end was not seen",
			format_count(self->untimed_jobs).text);
}

/*
 * gpuvis sorts events of one time into any order, and then drops or shortens their jobs. i915
 * often ends several at once. So each stage comes at least a nanosecond after the one before.
 */
static int add_stages(struct gpuvis_writer *self, s64 until_ns)
{
	const struct event *next;
	int ret = 0;

	while (ret >= 0 && (next = sorter_peek(self->stages))) {
		struct event stage = *next;

		stage.ts = max(stage.ts, self->last_stage_ns + 1);
		if (stage.ts > until_ns)
			break;
		self->last_stage_ns = stage.ts;
		ret = dat_add_gpu(self->file, &stage) ?: sorter_advance(self->stages);
	}
	return ret;
}

static void start_line(struct gpuvis_writer *self, struct text text)
{
	self->line.len = 0;
	for (size_t i = 0; i < text.len; i++)
		buf_put_byte(&self->line, (u8)text.ptr[i] < ' ' ? ' ' : (u8)text.ptr[i]);
}

static void add_span(struct observer *observer, const struct span *span)
{
	struct gpuvis_writer *self = container_of(observer, struct gpuvis_writer, observer);
	struct event end = { .ts = span->end_ns, .cpu = NO_CPU, .tid = span->thread->tid };

	start_line(self, span_text(self->file->trace, span));
	buf_printf(&self->line, " (lduration=%lld)", span->start_ns - span->end_ns);

	/* Its thread may not have been running then, as the writer of a marker is. */
	if (span->flags & (SPAN_OVERLAPS | SPAN_NO_END) || span->end_thread != span->thread) {
		buf_printf(&self->line, " (tid=%d)", end.tid);
		end.tid = 0;
	}
	check(self,
	      add_stages(self, end.ts) ?: dat_add_marker(self->file, &end, buf_text(&self->line)));
}

static int add_instant(struct gpuvis_writer *self, const struct event *event)
{
	if (event->kind == EVENT_COUNTER) {
		start_line(self, trace_text(self->file->trace, event->name));
		if (event->counter.is_real)
			buf_printf(&self->line, ": %g", event->counter.real);
		else
			buf_printf(&self->line, ": %lld", event->counter.value);
	} else {
		start_line(self, event->kind == EVENT_FRAME ? text_of("frame") : event->text);
	}
	return dat_add_marker(self->file, event, buf_text(&self->line));
}

static int add_event(struct gpuvis_writer *self, const struct event *event)
{
	switch (event->kind) {
	case EVENT_RECORD:
		if (*vec_at(&self->tells_of_jobs, event->record.type->index) ||
		    event->record.type->marker.present)
			return 0;
		return dat_file_copy(self->file, event);
	case EVENT_LOST:
		return dat_file_copy(self->file, event);
	case EVENT_SWITCH:
	case EVENT_WAKE:
		return event->flags & EVENT_DECODED ? 0 : dat_add_sched(self->file, event);
	case EVENT_MESSAGE:
	case EVENT_COUNTER:
	case EVENT_FRAME:
		return add_instant(self, event);
	case EVENT_ANNOTATE:
	case EVENT_FRAME_LABEL:
	case EVENT_COSTS:
	case EVENT_ALLOC:
	case EVENT_FREE:
	case EVENT_LOCK:
		self->file->left_out[event->kind] = true;
		return 0;
	default:
		return 0;
	}
}

static void take_event(struct observer *observer, const struct event *event)
{
	struct gpuvis_writer *self = container_of(observer, struct gpuvis_writer, observer);

	if (event_has_time(event))
		check(self, add_stages(self, event->ts) ?: add_event(self, event));
}

static int run(struct gpuvis_writer *self, struct observer observer)
{
	struct model *model = dat_file_new_model(self->file);

	self->observer = observer;
	self->observer.wants_raw = true;
	model_observe(model, &self->observer);
	return model_run(model, self->file->conversion->capture, REPLAY_RAW);
}

int dat_fill_for_gpuvis(struct dat_file *file)
{
	struct gpuvis_writer self = { .file = file,
				      .stages = sorter_new(file->conversion->err),
				      .last_stage_ns = S64_MIN };
	int ret = 0;

	writer_warn_of_stacks(file->trace, "a file for gpuvis");
	if (trace_has(file->trace, EVENT_GPU))
		ret = run(&self,
			  (struct observer){ .event = find_job_types, .gpu_job = gather_job });
	if (ret >= 0)
		ret = sorter_rewind(self.stages);
	if (ret >= 0)
		ret = run(&self, (struct observer){ .event = take_event, .span_end = add_span });
	if (ret >= 0)
		ret = add_stages(&self, S64_MAX);
	warn_of_jobs(&self);
	dat_warn_of_omissions(file, "a file for gpuvis");

	sorter_free(self.stages);
	gpuvis_rows_release(&self.rows);
	vec_release(&self.tells_of_jobs);
	buf_release(&self.line);
	return ret;
}
