// SPDX-License-Identifier: MIT
#include "order/summary.h"

#include "base/units.h"

static struct loss *find_loss(loss_list *losses, u16 buffer, s32 cpu)
{
	vec_for_each(loss, losses)
		if (loss->buffer == buffer && loss->cpu == cpu)
			return loss;
	vec_push(losses, (struct loss){ .buffer = buffer, .cpu = cpu });
	return &vec_last(losses);
}

void loss_list_add(loss_list *losses, const struct event *lost)
{
	struct loss *loss;

	if (!lost->lost.count)
		return;
	loss = find_loss(losses, lost->buffer, lost->cpu);
	if (lost->lost.count < 0)
		loss->uncounted = true;
	else
		loss->count = add_saturating(loss->count, lost->lost.count);
}

void summary_add_loss(struct trace_summary *summary, const struct event *lost)
{
	loss_list_add(&summary->losses, lost);
	summary->lost_events = add_saturating(summary->lost_events, max(lost->lost.count, 0));
}

void summary_add_vblank(struct trace_summary *summary, u32 crtc)
{
	if (crtc < SUMMARY_CRTCS &&
	    ++summary->vblanks_by_crtc[crtc] > summary->vblanks_by_crtc[summary->busiest_crtc])
		summary->busiest_crtc = crtc;
}

static void warn_of_losses(struct trace *trace)
{
	const struct trace_summary *summary = &trace->summary;
	const char *effect = "blocks may be missing, and time in the gaps counts as unknown";
	bool uncounted = false;

	vec_for_each(loss, &summary->losses)
		uncounted |= loss->uncounted;
	if (summary->lost_events)
		trace_warn(trace, "%s%s events were lost while recording: %s",
			   uncounted ? "at least " : "", format_count(summary->lost_events).text,
			   effect);
	else if (uncounted)
		trace_warn(trace, "an unknown number of events were lost while recording: %s",
			   effect);
}

static void name_typed_events(struct trace *trace)
{
	struct trace_summary *summary = &trace->summary;

	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		str_id name;

		if (!summary->observed_by_kind[kind])
			continue;
		name = trace_intern(trace, text_of(event_kind_name(kind)));
		*vec_at(&summary->by_type, name) += summary->observed_by_kind[kind];
	}
}

void summary_finish(struct trace *trace)
{
	struct trace_summary *summary = &trace->summary;
	const char *distortion = trace_meta(trace, META_DISTORTED);
	size_t first_note;

	if (summary->first_ns != TIME_UNKNOWN &&
	    (summary->start_ns == TIME_UNKNOWN || summary->first_ns < summary->start_ns))
		summary->start_ns = summary->first_ns;
	summary->end_ns = max(summary->end_ns, summary->last_ns);
	summary->complete = true;
	trace_finish_tasks(trace);
	name_typed_events(trace);
	cost_columns_add_derived(trace);
	/* Not concluded, since only a .tmk stores what they follow from. */
	if (distortion)
		trace_warn(trace, "times are distorted: %s", distortion);
	if (trace_meta(trace, META_FUNCTIONS) && summary->by_kind[EVENT_FIBER])
		trace_warn(
			trace,
			"--functions does not follow fibers: a call that is open when its fiber yields may get no end, and then later calls and blocks of the fiber are nested in it; record without --functions");
	first_note = trace->notes.count;
	warn_of_losses(trace);
	for (size_t i = first_note; i < trace->notes.count; i++)
		trace->notes.items[i].concluded = true;
}
