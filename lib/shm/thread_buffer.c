/* SPDX-License-Identifier: MIT */
/* Writing any record to the pool. A full pool drops records and counts them; nothing waits. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/sites.h"
#include "lib/instrument/instrument.h"
#include "lib/protocol/handshake.h"
#include "lib/shm/thread_buffer.h"

#define RECORD_WORDS_MAX (POOL_RECORD_WORDS_MIN + PACKED_WORDS_MAX + TRACEMARK_EXT_WORDS_MAX)
#define LOST_WORDS (POOL_RECORD_WORDS_MIN + 2)

/* The kernel puts more than this on the stack between a handler and what it interrupts. */
#define SIGNAL_FRAME_BYTES_MIN 512

/* A static link takes it only if the program names its threads. */
#pragma weak tracemark_thread_name_resend

_Static_assert(TRACEMARK_TEXT_MAX == POOL_TEXT_MAX, "the recorder must take any text");

__thread struct lanes tracemark_lanes;

/*
 * A handler may leave by siglongjmp(), and the marker that it interrupted then
 * never resumes. We know so when we find ourselves no deeper in the same stack.
 */
static bool is_abandoned(const struct lane *lane, uintptr_t here)
{
	stack_t alternate;

	if (here + SIGNAL_FRAME_BYTES_MIN < lane->busy || sigaltstack(NULL, &alternate) < 0)
		return false;
	return !(alternate.ss_flags & SS_ONSTACK) ||
	       lane->busy - (uintptr_t)alternate.ss_sp <= alternate.ss_size;
}

static struct lane *enter_lane(uintptr_t here)
{
	for (struct lane *lane = tracemark_lanes.lane; lane < tracemark_lanes.lane + LANES;
	     lane++) {
		if (likely(!lane->busy) || is_abandoned(lane, here)) {
			lane->busy = here;
			signal_fence();
			return lane;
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
static uint32_t choose_clock(const struct pool *pool)
{
	return load_relaxed(&pool->header.clock) == TICKS_CLOCK ? TICKS_CLOCK :
								  POOL_CLOCK_MONOTONIC;
}

static bool is_in_root_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == ROOT_PID_NAMESPACE_INODE;
}

/*
 * In a PID namespace, a thread does not know the id by which the scheduler's
 * events call it. One line in trace_marker, which the kernel signs, tells the
 * recorder. Returns the number in that line, or 0.
 */
static uint64_t tie_to_kernel(const struct pool *pool)
{
	uint64_t tie = clock_ns(CLOCK_MONOTONIC) << 16 ^ tracemark_lanes.tid;
	struct welcome welcome;
	int fd;

	if (!pool->header.marker_socket[0] || is_in_root_pid_namespace())
		return 0;
	fd = tracemark_recorder_join(pool->header.marker_socket, &welcome);
	if (fd < 0)
		return 0;
	if (!tracemark_marker_write_tie(fd, tie))
		tie = 0;
	syscall(SYS_close, fd);
	return tie;
}

static void label_chunk(struct pool *pool, const struct lane *lane, struct pool_chunk *chunk)
{
	struct lanes *self = &tracemark_lanes;

	if (!self->tid)
		self->tid = (uint32_t)syscall(SYS_gettid);
	if (self->tied_in != lane->recording) {
		self->tie = tie_to_kernel(pool);
		self->tied_in = lane->recording;
	}
	chunk->header.pid = (uint32_t)tracemark_process.pid;
	chunk->header.tid = self->tid;
	chunk->header.serial = add_relaxed(&pool->header.chunk_serial, 1);
	chunk->header.tie = self->tie;
	chunk->header.clock = lane->clock;
	prctl(PR_GET_NAME, chunk->header.thread_name);
	store_release(&chunk->header.owner, self->tid);
}

static void commit(struct lane *lane, uint32_t words)
{
	lane->used += words;
	store_release(&lane->chunk->header.used, lane->used);
}

static void report_drops(struct lane *lane)
{
	uint64_t *record = &lane->chunk->data[lane->used];

	record[0] = pool_head(POOL_LOST, 0, LOST_WORDS, 0);
	record[1] = read_clock(lane->clock, false);
	record[2] = lane->dropped;
	record[3] = lane->dropped_since;
	lane->dropped = 0;
	commit(lane, LOST_WORDS);
}

/* The order of the stores leaves the lane usable wherever a handler abandons them. */
static bool change_chunk(struct pool *pool, struct lane *lane, uint32_t recording)
{
	struct pool_chunk *chunk = lane->chunk;

	lane->quick_until = 0;
	signal_fence();
	lane->chunk = NULL;
	signal_fence();
	if (chunk)
		store_release(&chunk->header.owner, POOL_CHUNK_CLOSED);
	if (lane->recording != recording)
		lane->dropped = 0;
	lane->recording = recording;
	lane->clock = choose_clock(pool);
	chunk = tracemark_pool_claim(pool, !tracemark_lanes.tid);
	if (!chunk)
		return false;
	label_chunk(pool, lane, chunk);
	lane->used = 0;
	signal_fence();
	lane->chunk = chunk;
	signal_fence();
	if (lane->clock == TICKS_CLOCK && !tracemark_process.counts_costs)
		lane->quick_until = POOL_CHUNK_WORDS - QUICK_WORDS_MAX;
	return true;
}

static bool make_room(struct pool *pool, struct lane *lane)
{
	uint32_t recording = load_acquire(&pool->header.gate);

	/* The end of a block still goes to the recording that saw it begin. */
	if (!recording)
		recording = lane->recording;
	if (likely(lane->chunk && lane->recording == recording &&
		   lane->used + LOST_WORDS + RECORD_WORDS_MAX <= POOL_CHUNK_WORDS))
		return true;
	return change_chunk(pool, lane, recording);
}

static bool find_site(struct pool *pool, const struct tracemark_site *site,
		      struct known_site *known)
{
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
	known->id = tracemark_pool_describe(pool, site);
	known->signature = site->name ? tracemark_signature(site->name) : 0;
	if (known->id)
		tracemark_site_remember(known);
	return known->id;
}

static uint64_t *pack_words_or_text(uint64_t *to, const struct mark *mark, uint32_t signature,
				    enum pool_text_form *form)
{
	*form = POOL_TEXT;
	if (mark->arguments && signature != SIGNATURE_NOT_DEFERRED) {
		*form = POOL_ARGUMENTS;
		return tracemark_pack_arguments(to, signature, mark->arguments);
	}
	if (mark->arguments) {
		*to = tracemark_expand(mark, (char *)(to + 1));
		return to + 1 + pool_words_for(*to);
	}
	if (mark->text)
		to = tracemark_pack_text(to, mark->text,
					 tracemark_cut(mark->text, mark->length,
						       TRACEMARK_TEXT_MAX));
	else
		*form = POOL_NO_TEXT;
	for (size_t i = 0; i < mark->count; i++)
		*to++ = mark->words[i];
	return to;
}

static bool write_record(struct pool *pool, struct lane *lane, struct mark *mark)
{
	struct known_site known = { .id = mark->site_id };
	unsigned int kind = mark->kind;
	enum pool_text_form form;
	uint64_t *record;
	uint32_t words;

	if (mark->site && !known.id && !find_site(pool, mark->site, &known))
		return false;
	mark->site_id = known.id;
	if (!make_room(pool, lane))
		return false;
	if (unlikely(lane->dropped))
		report_drops(lane);

	record = &lane->chunk->data[lane->used];
	lane_prefetch(record);
	words = (uint32_t)(pack_words_or_text(record + POOL_RECORD_WORDS_MIN, mark, known.signature,
					      &form) -
			   record);
	if (kind == POOL_EXT && form == POOL_TEXT)
		kind = POOL_EXT_TEXT;
	record[0] = pool_head(kind, mark->kind == POOL_EXT ? mark->ext : form, words, known.id);
	record[1] = read_clock(lane->clock, mark->ext & TRACEMARK_EXT_ORDERED);
	commit(lane, words);
	return true;
}

bool tracemark_lane_write(struct mark *mark)
{
	struct pool *pool = tracemark_pool();
	uint32_t known_to = tracemark_lanes.tied_in;
	struct lane *lane;
	bool written;

	if (!pool)
		return false;
	lane = enter_lane((uintptr_t)__builtin_dwarf_cfa());
	written = lane && write_record(pool, lane, mark);
	if (unlikely(!written)) {
		add_relaxed(&pool->header.dropped, 1);
		if (lane && !lane->dropped++)
			lane->dropped_since = read_clock(choose_clock(pool), false);
	}
	signal_fence();
	if (lane)
		lane->busy = 0;
	if (unlikely(known_to != tracemark_lanes.tied_in) && tracemark_thread_name_resend)
		tracemark_thread_name_resend();
	return written;
}

/* In the child of a fork. False if a handler forked in mid-marker, which will still write. */
bool tracemark_lanes_forget(void)
{
	bool was_idle = !tracemark_lanes.lane[0].busy;

	tracemark_lanes = (struct lanes){ 0 };
	return was_idle;
}
