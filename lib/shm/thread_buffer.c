/* SPDX-License-Identifier: MIT */
/*
 * Writing any record to the segment. A full segment drops records and counts them; nothing
 * waits.
 */
#include "lib/shm/thread_buffer.h"

#include <signal.h>
#include <string.h>

#include "lib/core/deferred_printf.h"
#include "lib/core/sites.h"
#include "lib/instrument/instrument.h"
#include "lib/shm/allocate.h"
#include "lib/shm/label.h"
#include "lib/shm/segment.h"

#define RECORD_WORDS_MAX (SHM_RECORD_WORDS_MIN + PACKED_WORDS_MAX + EXT_WORDS_MAX)
#define LOST_WORDS (SHM_RECORD_WORDS_MIN + 2)

/* The kernel puts more than this on the stack between a handler and what it interrupts. */
#define SIGNAL_FRAME_BYTES_MIN 512

/* A static link takes it only if the program names its threads. */
#pragma weak tracemark_thread_name_resend

_Static_assert(TRACEMARK_TEXT_MAX == SHM_TEXT_MAX, "the recorder must take any text");

__thread struct thread_buffers tracemark_buffers;

/*
 * A handler may leave by siglongjmp(), and the marker that it interrupted then
 * never resumes. We know so when we find ourselves no deeper in the same stack.
 */
static bool is_abandoned(const struct thread_buffer *buffer, uintptr_t here)
{
	stack_t alternate;

	if (here + SIGNAL_FRAME_BYTES_MIN < buffer->busy || sigaltstack(NULL, &alternate) < 0)
		return false;
	return !(alternate.ss_flags & SS_ONSTACK) ||
	       buffer->busy - (uintptr_t)alternate.ss_sp <= alternate.ss_size;
}

static struct thread_buffer *enter_buffer(uintptr_t here)
{
	for (struct thread_buffer *buffer = tracemark_buffers.buffer;
	     buffer < tracemark_buffers.buffer + BUFFERS_PER_THREAD; buffer++) {
		if (likely(!buffer->busy) || is_abandoned(buffer, here)) {
			buffer->busy = here;
			signal_fence();
			return buffer;
		}
	}
	return NULL;
}

static uint64_t read_clock(uint32_t clock, bool ordered)
{
	uint64_t now;

	if (ordered)
		ticks_fence();
	now = clock == TICKS_CLOCK ? ticks_read() : clock_ns(CLOCK_MONOTONIC);
	if (ordered)
		ticks_fence();
	return now;
}

/* A counter that the recorder does not share, as under an emulator, is of no use. */
static uint32_t choose_clock(const struct shm_segment *segment)
{
	return load_relaxed(&segment->header.clock) == TICKS_CLOCK ? TICKS_CLOCK :
								     SHM_CLOCK_MONOTONIC;
}

static void commit(struct thread_buffer *buffer, uint32_t words)
{
	buffer->used += words;
	store_release(&buffer->chunk->header.used, buffer->used);
}

static void report_drops(struct thread_buffer *buffer)
{
	uint64_t *record = &buffer->chunk->data[buffer->used];

	record[0] = shm_head(SHM_LOST, 0, LOST_WORDS, 0);
	record[1] = read_clock(buffer->clock, false);
	record[2] = buffer->dropped;
	record[3] = buffer->dropped_since;
	buffer->dropped = 0;
	commit(buffer, LOST_WORDS);
}

/* The order of the stores leaves the buffer usable wherever a handler abandons them. */
static bool change_chunk(struct shm_segment *segment, struct thread_buffer *buffer,
			 uint32_t recording)
{
	struct shm_chunk *chunk = buffer->chunk;

	buffer->quick_words = 0;
	signal_fence();
	buffer->chunk = NULL;
	signal_fence();
	if (chunk)
		store_release(&chunk->header.owner, SHM_CHUNK_CLOSED);
	if (buffer->recording != recording)
		buffer->dropped = 0;
	buffer->recording = recording;
	buffer->clock = choose_clock(segment);
	chunk = tracemark_shm_claim(segment, !tracemark_buffers.tid_key_recording);
	if (!chunk)
		return false;
	tracemark_label_chunk(&segment->header, buffer, &chunk->header);
	buffer->used = 0;
	signal_fence();
	buffer->chunk = chunk;
	signal_fence();
	if (buffer->clock == TICKS_CLOCK && !tracemark_process.counts_costs &&
	    !tracemark_process.min_duration_ns)
		buffer->quick_words = SHM_CHUNK_WORDS;
	return true;
}

static bool make_room(struct shm_segment *segment, struct thread_buffer *buffer)
{
	uint32_t recording = load_acquire(&segment->header.gate);

	/* The end of a block still goes to the recording that saw it begin. */
	if (!recording)
		recording = buffer->recording;
	if (likely(buffer->chunk && buffer->recording == recording &&
		   buffer->used + LOST_WORDS + RECORD_WORDS_MAX <= SHM_CHUNK_WORDS))
		return true;
	return change_chunk(segment, buffer, recording);
}

static bool find_site(struct shm_segment *segment, const struct mark *mark,
		      struct known_site *known)
{
	const struct tracemark_site *site = mark->site;
	const struct known_site *slot = site_find_quickly(site);

	if (likely(slot)) {
		known->id = slot->id;
		known->signature = slot->signature;
		return true;
	}
	if (!tracemark_site_find(site, known))
		return false;
	if (known->id)
		return true;
	known->id = tracemark_shm_describe(segment, site, mark->is_wait);
	known->signature = site->name ? tracemark_signature(site->name) : 0;
	if (known->id)
		tracemark_site_remember(known);
	return known->id;
}

static uint64_t *pack_words_or_text(uint64_t *to, const struct mark *mark, uint32_t signature,
				    enum shm_text_form *form)
{
	*form = SHM_TEXT;
	if (mark->arguments && signature != SIGNATURE_NOT_DEFERRED) {
		*form = SHM_ARGUMENTS;
		return tracemark_pack_arguments(to, signature, mark->arguments);
	}
	if (mark->arguments) {
		*to = tracemark_expand(mark, (char *)(to + 1));
		return to + 1 + shm_words_for(*to);
	}
	if (mark->text)
		to = tracemark_pack_text(to, mark->text,
					 utf8_truncate(mark->text, mark->length,
						       TRACEMARK_TEXT_MAX));
	else
		*form = SHM_NO_TEXT;
	for (size_t i = 0; i < mark->count; i++)
		*to++ = mark->words[i];
	return to;
}

static bool write_record(struct shm_segment *segment, struct thread_buffer *buffer,
			 const struct mark *mark, uint32_t signature)
{
	unsigned int kind = mark->kind;
	enum shm_text_form form;
	uint64_t *record;
	uint32_t words;

	if (!make_room(segment, buffer))
		return false;
	if (unlikely(buffer->dropped))
		report_drops(buffer);

	record = &buffer->chunk->data[buffer->used];
	buffer_prefetch(record);
	words = (uint32_t)(pack_words_or_text(record + SHM_RECORD_WORDS_MIN, mark, signature,
					      &form) -
			   record);
	if (kind == SHM_EXT && form == SHM_TEXT)
		kind = SHM_EXT_TEXT;
	record[0] = shm_head(kind, mark->kind == SHM_EXT ? mark->ext : form, words, mark->site_id);
	record[1] = read_clock(buffer->clock, mark->ext & TRACEMARK_EXT_ORDERED);
	commit(buffer, words);
	return true;
}

/* For the thread that called _Fork(), if another was the first in the child to mark. */
static void forget_if_forked(void)
{
	uint32_t generation = load_relaxed(&tracemark_wiped.generation);

	if (likely(tracemark_buffers.generation == generation))
		return;
	if (tracemark_buffers.generation)
		tracemark_buffers_forget();
	tracemark_buffers.generation = generation;
}

bool tracemark_buffer_write(struct mark *mark)
{
	struct shm_segment *segment = segment_for_marker();
	struct known_site known = { .id = mark->site_id };
	uint32_t known_to;
	struct thread_buffer *buffer;
	bool written;

	if (!segment)
		return false;
	if (mark->site && !known.id && !find_site(segment, mark, &known)) {
		tracemark_lose(LOSS_SITES);
		return false;
	}
	mark->site_id = known.id;
	forget_if_forked();
	known_to = tracemark_buffers.tid_key_recording;
	buffer = enter_buffer((uintptr_t)__builtin_dwarf_cfa());
	written = buffer && write_record(segment, buffer, mark, known.signature);
	if (unlikely(!written)) {
		add_relaxed(&segment->header.dropped, 1);
		if (buffer && !buffer->dropped++)
			buffer->dropped_since = read_clock(choose_clock(segment), false);
	}
	signal_fence();
	if (buffer)
		buffer->busy = 0;
	if (unlikely(known_to != tracemark_buffers.tid_key_recording) &&
	    tracemark_thread_name_resend)
		tracemark_thread_name_resend();
	return written;
}

/* In the child of a fork. False if a handler forked in mid-marker, which will still write. */
bool tracemark_buffers_forget(void)
{
	bool was_idle = !tracemark_buffers.buffer[0].busy;

	tracemark_buffers = (struct thread_buffers){ 0 };
	return was_idle;
}
