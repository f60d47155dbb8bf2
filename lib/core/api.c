/* SPDX-License-Identifier: MIT */
/* The functions behind the macros. Each tries the quick way, and otherwise calls emit(). */
#include <errno.h>
#include <math.h>

#include "lib/core/deferred_printf.h"
#include "lib/core/min_duration.h"
#include "lib/core/sites.h"
#include "lib/protocol/ext_instrument.h"
#include "lib/shm/thread_buffer.h"
#include "lib/trace_marker/write.h"

#define slow_path __attribute__((noinline))

bool tracemark_is_enabled(void)
{
	enum transport transport = load_acquire(&tracemark_process.transport);

	if (unlikely(transport == TRANSPORT_UNDECIDED)) {
		tracemark_start();
		transport = load_acquire(&tracemark_process.transport);
	}
	if (transport <= TRANSPORT_NONE || !tracemark_enabled())
		return false;
	notice_fork();
	return tracemark_enabled();
}

static bool is_edge(const struct mark *mark)
{
	return mark->kind == SHM_BEGIN || mark->kind == SHM_END || mark->ext & TRACEMARK_EXT_EDGE;
}

inline bool tracemark_transport_write(struct mark *mark)
{
	enum transport transport;

	notice_fork();
	transport = load_acquire(&tracemark_process.transport);
	if (transport == TRANSPORT_SHM)
		return tracemark_buffer_write(mark);
	return transport == TRANSPORT_MARKER && tracemark_marker_write(mark);
}

static slow_path bool write_counted_or_filtered(struct mark *mark)
{
	bool counted = tracemark_process.counts_costs && is_edge(mark);
	bool written;

	if (counted)
		tracemark_costs_before();
	written = (tracemark_process.min_duration_ns && tracemark_filter_mark(mark)) ||
		  tracemark_transport_write(mark);
	if (counted)
		tracemark_costs_after();
	return written;
}

/* Whatever the gate says. */
static bool write_mark(struct mark *mark)
{
	bool written;

	mark->saved_errno = errno;
	if (unlikely(tracemark_process.counts_costs | tracemark_process.min_duration_ns))
		written = write_counted_or_filtered(mark);
	else
		written = tracemark_transport_write(mark);
	errno = mark->saved_errno;
	return written;
}

static bool emit(struct mark *mark)
{
	return tracemark_is_enabled() && write_mark(mark);
}

/* A begin that was dropped still gets its end, so that both are counted as lost. */
static uint64_t emit_begin(struct mark *mark)
{
	if (!tracemark_is_enabled())
		return 0;
	write_mark(mark);
	return token_for(mark->site_id);
}

/* The site's id if a marker can be written quickly, else 0. */
static inline uint32_t quick_site_id(const struct tracemark_site *site)
{
	const struct known_site *known = site_find_quickly(site);

	return likely(known && buffer_is_current()) ? known->id : 0;
}

uint64_t tracemark_begin_text(const struct tracemark_site *site, const char *text, size_t length)
{
	return emit_begin(
		&(struct mark){ .kind = SHM_BEGIN, .site = site, .text = text, .length = length });
}

static bool writes_bare_markers(void)
{
	return load_acquire(&tracemark_process.transport) == TRANSPORT_MARKER &&
	       !tracemark_process.counts_costs && load_relaxed(&tracemark_wiped.generation);
}

static slow_path uint64_t begin_slowly(const struct tracemark_site *site)
{
	return emit_begin(&(struct mark){ .kind = SHM_BEGIN, .site = site });
}

uint64_t tracemark_begin(const struct tracemark_site *site)
{
	uint32_t id = quick_site_id(site);

	if (likely(id) &&
	    buffer_write_quickly(shm_head(SHM_BEGIN, 0, SHM_RECORD_WORDS_MIN, id), false, 0))
		return token_for(id);
	if (writes_bare_markers() && tracemark_enabled())
		return tracemark_marker_begin(site);
	return begin_slowly(site);
}

uint64_t tracemark_wait_begin(const struct tracemark_site *site)
{
	if (site_find_quickly(site))
		return tracemark_begin(site);
	return emit_begin(&(struct mark){ .kind = SHM_BEGIN, .site = site, .is_wait = true });
}

/* Returns the site's id; or 0, with the arguments untouched, if emit() has to do it. */
static inline __attribute__((always_inline)) uint32_t format_quickly(
	enum shm_record_kind kind, const struct tracemark_site *site, va_list *arguments)
{
	const struct known_site *slot = site_find_quickly(site);
	struct quick_record record;
	struct known_site known;
	uint32_t words;

	if (unlikely(!slot || !buffer_is_current()))
		return 0;
	known = *slot; /* a handler that forks would wipe the slot */
	if (unlikely(!known.id || known.signature == SIGNATURE_NOT_DEFERRED) ||
	    !quick_record_open(&record, SHM_RECORD_WORDS_MIN + PACKED_WORDS_MAX))
		return 0;
	words = (uint32_t)(tracemark_pack_arguments(record.words + SHM_RECORD_WORDS_MIN,
						    known.signature, arguments) -
			   record.words);
	quick_record_commit(&record, shm_head(kind, SHM_ARGUMENTS, words, known.id), words);
	return known.id;
}

uint64_t tracemark_beginf(const struct tracemark_site *site, const char *format, ...)
{
	va_list arguments;
	uint64_t token;
	uint32_t id;

	va_start(arguments, format);
	id = format_quickly(SHM_BEGIN, site, &arguments);
	if (likely(id))
		token = token_for(id);
	else
		token = emit_begin(
			&(struct mark){ .kind = SHM_BEGIN, .site = site, .arguments = &arguments });
	va_end(arguments);
	return token;
}

static slow_path void leave_slowly(const struct tracemark_site *site, uint32_t id)
{
	write_mark(&(struct mark){ .kind = SHM_END, .site = site, .site_id = id });
}

void tracemark_leave(const struct tracemark_site *site, uint64_t token)
{
	uint32_t id = (uint32_t)token;

	if (unlikely(token >> 32 != load_relaxed(&tracemark_wiped.generation)))
		return;
	if (likely(id) &&
	    buffer_write_quickly(shm_head(SHM_END, 0, SHM_RECORD_WORDS_MIN, id), false, 0))
		return;
	if (writes_bare_markers())
		tracemark_marker_end(site);
	else if (token)
		leave_slowly(site, id);
}

static slow_path void mark_slowly(enum shm_record_kind kind, const struct tracemark_site *site,
				  bool has_word, uint64_t word)
{
	emit(&(struct mark){ .kind = kind, .site = site, .words = &word, .count = has_word });
}

static inline void mark_site(enum shm_record_kind kind, const struct tracemark_site *site,
			     bool has_word, uint64_t word)
{
	uint32_t id = quick_site_id(site);
	uint64_t head = shm_head(kind, 0, SHM_RECORD_WORDS_MIN + has_word, id);

	if (unlikely(!id) || !buffer_write_quickly(head, has_word, word))
		mark_slowly(kind, site, has_word, word);
}

void tracemark_end(const struct tracemark_site *site)
{
	mark_site(SHM_END, site, false, 0);
}

void tracemark_async_begin(const struct tracemark_site *site, uint64_t id)
{
	mark_site(SHM_ASYNC_BEGIN, site, true, id);
}

void tracemark_async_end(const struct tracemark_site *site, uint64_t id)
{
	mark_site(SHM_ASYNC_END, site, true, id);
}

void tracemark_counter(const struct tracemark_site *site, int64_t value)
{
	mark_site(SHM_COUNTER, site, true, (uint64_t)value);
}

void tracemark_counter_double(const struct tracemark_site *site, double value)
{
	const struct tracemark_site complaint = { "counter %s is %g", site->function, site->file,
						  site->line };
	uint64_t words[2] = { value > -0x1p63 && value < 0x1p63 ? (uint64_t)(int64_t)value : 0 };

	memcpy(&words[1], &value, sizeof(value));
	if (isfinite(value))
		emit(&(struct mark){
			.kind = SHM_COUNTER, .site = site, .words = words, .count = 2 });
	else
		tracemark_messagef(&complaint, "counter %s is %g", site->name ? site->name : "",
				   value);
}

void tracemark_messagef(const struct tracemark_site *site, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!format_quickly(SHM_MESSAGE, site, &arguments))
		emit(&(struct mark){ .kind = SHM_MESSAGE, .site = site, .arguments = &arguments });
	va_end(arguments);
}

void tracemark_message_text(const struct tracemark_site *site, const char *text, size_t length)
{
	emit(&(struct mark){ .kind = SHM_MESSAGE, .site = site, .text = text, .length = length });
}

void tracemark_frame(void)
{
	emit(&(struct mark){ .kind = SHM_FRAME });
}

/* As a text: the recorder of 0.1.0 ignores that, but takes a frame with a site for damage. */
void tracemark_frame_named(const struct tracemark_site *site)
{
	const char *set = site->name ? site->name : "";

	emit(&(struct mark){ .kind = SHM_FRAME, .text = set, .length = strlen(set) });
}

void tracemark_snapshot(void)
{
	emit(&(struct mark){ .kind = SHM_SNAPSHOT });
}

bool tracemark_probe(unsigned int kind, const struct tracemark_site *site, const uint64_t *words,
		     size_t count, const char *text, size_t length)
{
	return emit(&(struct mark){ .kind = SHM_EXT,
				    .ext = kind,
				    .site = site,
				    .words = words,
				    .count = min(count, EXT_WORDS_MAX),
				    .text = text,
				    .length = length });
}

static slow_path bool ext_word_slowly(unsigned int kind, uint64_t word)
{
	return tracemark_probe(kind, NULL, &word, 1, NULL, 0);
}

/* Most calls end in the filter, so they go straight there when no costs are counted. */
static inline bool filter_word(unsigned int kind, uint64_t word)
{
	if (likely(tracemark_process.min_duration_ns && !tracemark_process.counts_costs && word &&
		   tracemark_enabled())) {
		if (kind == (TRACEMARK_EXT_CALL | TRACEMARK_EXT_EDGE))
			return tracemark_filter_call(word);
		if (kind == (TRACEMARK_EXT_RETURN | TRACEMARK_EXT_EDGE))
			return tracemark_filter_return(word);
	}
	return ext_word_slowly(kind, word);
}

bool tracemark_probe_word(unsigned int kind, uint64_t word)
{
	uint64_t head = shm_head(SHM_EXT, kind, SHM_RECORD_WORDS_MIN + 1, 0);

	if (!tracemark_wiped.words_are_quick)
		return filter_word(kind, word);
	if (likely(!(kind & TRACEMARK_EXT_ORDERED) && buffer_is_current()) &&
	    buffer_write_quickly(head, true, word))
		return true;
	return ext_word_slowly(kind, word);
}

/* It is an edge because the costs so far belong to the block that is being suspended. */
#define FIBER_SWITCH (TRACEMARK_EXT_FIBER | TRACEMARK_EXT_EDGE)

static slow_path void switch_while_muted(uint64_t id)
{
	if (tracemark_follows_fibers_())
		write_mark(&(struct mark){
			.kind = SHM_EXT, .ext = FIBER_SWITCH, .words = &id, .count = 1 });
}

void tracemark_fiber_switch(uint64_t id)
{
	if (likely(tracemark_enabled()))
		tracemark_probe_word(FIBER_SWITCH, id);
	else
		switch_while_muted(id);
}
