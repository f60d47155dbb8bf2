// SPDX-License-Identifier: MIT
/* Interrupt handlers and softirqs. */
#include "base/buf.h"
#include "decode/decoder.h"
#include "decode/interrupt.h"

/* By number, which has not changed since Linux 3.0. */
static const struct {
	const char *name;
	enum reason source;
} softirqs[] = {
	{ "HI", REASON_DEVICE },      { "TIMER", REASON_TIMER },   { "NET_TX", REASON_NETWORK },
	{ "NET_RX", REASON_NETWORK }, { "BLOCK", REASON_DISK },	   { "IRQ_POLL", REASON_DISK },
	{ "TASKLET", REASON_DEVICE }, { "SCHED", REASON_UNKNOWN }, { "HRTIMER", REASON_TIMER },
	{ "RCU", REASON_UNKNOWN },
};

#define SOFTIRQ_NET_RX 3

struct irq_names {
	str_id softirqs[ARRAY_SIZE(softirqs)];
	struct buf scratch;
};

enum { NUMBER, NAME };

static str_id intern_title(struct decoding *decoding, const char *kind, struct text name)
{
	struct buf *title = &((struct irq_names *)decoding->state)->scratch;

	title->len = 0;
	buf_put_string(title, kind);
	buf_put_text(title, name);
	return trace_intern(decoding->trace, buf_text(title));
}

static int decode_softirq(struct decoding *decoding, const struct event *raw,
			  const struct field *fields, int edge)
{
	struct irq_names *names = decoding->state;
	struct event event = event_decoded(raw, EVENT_INTERRUPT);
	u64 vector = (u64)field_int(&raw->record, fields[NUMBER]);

	if (!fields[NUMBER].present || vector >= ARRAY_SIZE(softirqs) ||
	    (edge == INTERRUPT_RAISE && vector != SOFTIRQ_NET_RX))
		return 0;
	if (!names->softirqs[vector])
		names->softirqs[vector] =
			intern_title(decoding, "softirq ", text_of(softirqs[vector].name));
	flag_idle_as_interrupted(&event);
	event.name = names->softirqs[vector];
	event.interrupt.edge = (u8)edge;
	event.interrupt.is_soft = true;
	event.interrupt.source = (u8)softirqs[vector].source;
	event.interrupt.in_hardirq = record_in_hardirq(&raw->record);
	return sink_put(decoding->next, &event);
}

/* On Arm, the timer and the interrupts between CPUs have handlers as devices do. */
static enum reason source_of_handler(struct text name)
{
	if (text_find(name, "timer"))
		return REASON_TIMER;
	return text_is(name, "IPI") ? REASON_UNKNOWN : REASON_DEVICE;
}

static int decode_handler(struct decoding *decoding, const struct event *raw,
			  const struct field *fields, int edge)
{
	struct event event = event_decoded(raw, EVENT_INTERRUPT);
	struct text name = field_text(&raw->record, fields[NAME]);

	event.interrupt.edge = (u8)edge;
	if (edge == INTERRUPT_ENTER) {
		event.name = intern_title(decoding, "interrupt ", name.len ? name : text_of("?"));
		event.interrupt.source = (u8)source_of_handler(name);
	}
	return sink_put(decoding->next, &event);
}

static void irq_release(void *state)
{
	buf_release(&((struct irq_names *)state)->scratch);
}

static const struct record_rule rules[] = {
	{ "irq", "softirq_raise", { "vec" }, decode_softirq, INTERRUPT_RAISE },
	{ "irq", "softirq_entry", { "vec" }, decode_softirq, INTERRUPT_ENTER },
	{ "irq", "softirq_exit", { "vec" }, decode_softirq, INTERRUPT_EXIT },
	{ "irq", "irq_handler_entry", { "irq", "name" }, decode_handler, INTERRUPT_ENTER },
	{ "irq", "irq_handler_exit", { "irq" }, decode_handler, INTERRUPT_EXIT },
	{ 0 },
};

static const struct record_decoder irq_decoder = { rules, sizeof(struct irq_names), irq_release };
REGISTER(record_decoders, irq_decoder);
