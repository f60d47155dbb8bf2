// SPDX-License-Identifier: MIT
#include "order/summary.h"

#include "base/units.h"

static struct loss *find_loss(struct facts *facts, u16 buffer, s32 cpu)
{
	vec_for_each(loss, &facts->losses)
		if (loss->buffer == buffer && loss->cpu == cpu)
			return loss;
	vec_push(&facts->losses, (struct loss){ .buffer = buffer, .cpu = cpu });
	return &vec_last(&facts->losses);
}

void facts_add_loss(struct facts *facts, const struct event *lost)
{
	s64 count = max(lost->lost.count, 0);
	struct loss *loss;

	if (!lost->lost.count)
		return;
	loss = find_loss(facts, lost->buffer, lost->cpu);
	loss->uncounted |= !count;
	loss->count = add_saturating(loss->count, count);
	facts->lost_events = add_saturating(facts->lost_events, count);
}

void facts_add_vblank(struct facts *facts, u32 crtc)
{
	if (crtc < FACTS_CRTCS &&
	    ++facts->vblanks_by_crtc[crtc] > facts->vblanks_by_crtc[facts->busiest_crtc])
		facts->busiest_crtc = crtc;
}

static void warn_of_losses(struct trace *trace)
{
	const struct facts *facts = &trace->facts;
	const char *effect = "blocks may be missing, and time in the gaps counts as unknown";
	bool uncounted = false;

	vec_for_each(loss, &facts->losses)
		uncounted |= loss->uncounted;
	if (facts->lost_events)
		trace_warn(trace, "%s%s events were lost while recording: %s",
			   uncounted ? "at least " : "", format_count(facts->lost_events).text,
			   effect);
	else if (uncounted)
		trace_warn(trace, "an unknown number of events were lost while recording: %s",
			   effect);
}

static void name_typed_events(struct trace *trace)
{
	struct facts *facts = &trace->facts;

	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		str_id name;

		if (!facts->observed_by_kind[kind])
			continue;
		name = trace_intern(trace, text_of(event_kind_name(kind)));
		*vec_at(&facts->by_type, name) += facts->observed_by_kind[kind];
	}
}

void facts_finish(struct trace *trace)
{
	struct facts *facts = &trace->facts;
	const char *distortion = trace_meta(trace, META_DISTORTED);
	size_t first_note = trace->notes.count;

	if (facts->first_ns != TIME_UNKNOWN &&
	    (facts->start_ns == TIME_UNKNOWN || facts->first_ns < facts->start_ns))
		facts->start_ns = facts->first_ns;
	facts->end_ns = max(facts->end_ns, facts->last_ns);
	facts->complete = true;
	name_typed_events(trace);
	cost_columns_add_derived(trace);
	warn_of_losses(trace);
	if (distortion)
		trace_warn(trace, "times are distorted: %s", distortion);
	for (size_t i = first_note; i < trace->notes.count; i++)
		trace->notes.items[i].concluded = true;
}
