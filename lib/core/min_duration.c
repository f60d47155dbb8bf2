/* SPDX-License-Identifier: MIT */
#include "lib/core/min_duration.h"

#include <errno.h>
#include <sys/mman.h>

#include "lib/core/thread_id.h"
#include "lib/protocol/ext_instrument.h"
#include "lib/trace_marker/write.h"

#pragma weak tracemark_shared_filter

/* Mapped on first use, and taken over by a new thread once its owner has ended. */
struct filter_memory {
	struct filter_memory *next;
	uint32_t owner;
	struct min_duration_filter filter;
	uint64_t words[HELD_WORDS_MAX];
};

static struct filter_memory *all_filters;
__thread struct min_duration_filter *tracemark_thread_filter;

unsigned int tracemark_filter_layout(void)
{
	return MIN_DURATION_LAYOUT;
}

static struct min_duration_filter *take_over_filter(uint32_t tid)
{
	for (struct filter_memory *memory = load_acquire(&all_filters); memory;
	     memory = memory->next) {
		uint32_t owner = load_relaxed(&memory->owner);

		if (thread_is_gone(owner) && compare_swap(&memory->owner, &owner, tid)) {
			(void)held_extent(&memory->filter); /* orders us after the last owner */
			held_set_extent(&memory->filter, 0, 0);
			memory->filter.overflow = 0;
			return &memory->filter;
		}
	}
	return NULL;
}

static struct min_duration_filter *map_filter(uint32_t tid)
{
	struct filter_memory *memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	memory->owner = tid;
	memory->filter.words = memory->words;
	memory->filter.capacity = HELD_WORDS_MAX;
	memory->next = load_relaxed(&all_filters);
	while (!compare_swap(&all_filters, &memory->next, memory))
		;
	return &memory->filter;
}

void tracemark_filters_release(void)
{
	while (all_filters) {
		struct filter_memory *memory = all_filters;

		all_filters = memory->next;
		munmap(memory, sizeof(*memory));
	}
}

struct min_duration_filter *tracemark_own_filter(void)
{
	if (!tracemark_thread_filter) {
		uint32_t tid = thread_id();
		struct min_duration_filter *filter = take_over_filter(tid) ?: map_filter(tid);

		if (filter)
			filter->min_ns = tracemark_process.min_duration_ns;
		tracemark_thread_filter = filter;
	}
	return tracemark_thread_filter;
}

__attribute__((noinline)) struct min_duration_filter *tracemark_find_filter(void)
{
	int saved_errno = errno;
	struct min_duration_filter *filter;

	if (tracemark_shared_filter)
		tracemark_thread_filter = tracemark_shared_filter(MIN_DURATION_LAYOUT);
	filter = tracemark_own_filter();
	errno = saved_errno;
	return filter;
}

static bool send_ext(struct mark *mark)
{
	int saved_errno = errno;
	bool written;

	mark->kind = SHM_EXT;
	written = tracemark_transport_write(mark);
	errno = saved_errno;
	return written;
}

static __attribute__((noinline)) bool send_word(unsigned int kind, uint64_t word)
{
	return send_ext(&(struct mark){ .ext = kind, .words = &word, .count = 1 });
}

static void send_late_ext(const struct held *held)
{
	uint64_t words[TRACEMARK_LATE_WORDS + TRACEMARK_STACK_DEPTH] = {
		held->ns, clock_ns(CLOCK_MONOTONIC)
	};
	struct mark mark = { .ext = TRACEMARK_EXT_LATE,
			     .words = words,
			     .count = TRACEMARK_LATE_WORDS };
	char name[MARKER_NAME_BYTES_MAX + 2];
	struct tracemark_site site = { .name = name };
	uint64_t *kind = &words[TRACEMARK_LATE_WORDS - 1];

	if (held->kind == HELD_ANNOTATION) {
		*kind = TRACEMARK_EXT_ANNOTATE;
		mark.text = (const char *)held->data;
		mark.length = held->size;
	} else if (held->kind == HELD_STACK) {
		*kind = TRACEMARK_EXT_STACK;
		memcpy(&words[mark.count], held->data, held->size);
		mark.count += held->size / sizeof(*words);
		*(char *)mempcpy(name, held_name(held), held->name_length) = '\0';
		mark.site = &site;
	} else {
		*kind = TRACEMARK_EXT_CALL;
		words[mark.count++] = held->id;
	}
	send_ext(&mark);
}

/* A call has its location for an id. Other blocks have none, and are held only on trace_marker. */
void tracemark_send_late(void *context, const struct held *held)
{
	if (held->kind == HELD_BLOCK && !held->id)
		tracemark_marker_write_late_begin(held);
	else
		send_late_ext(held);
}

static __attribute__((noinline)) void send_whole_call(void *context, const struct held *call,
						      uint64_t end_ns)
{
	const uint64_t words[] = { call->ns, end_ns, end_ns, call->id };

	send_ext(&(struct mark){ .ext = TRACEMARK_EXT_WHOLE_CALL,
				 .words = words,
				 .count = sizeof(words) / sizeof(*words) });
}

static inline bool filter_call(uint64_t location)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input call = { .ns = clock_ns(CLOCK_MONOTONIC), .id = location };

	return filter && min_duration_begin(filter, HELD_BLOCK, &call);
}

static inline bool filter_return(uint64_t location)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input end = { .ns = clock_ns(CLOCK_MONOTONIC), .id = location };

	return filter && min_duration_end(filter, end, tracemark_send_late, send_whole_call, NULL);
}

__attribute__((flatten)) bool tracemark_filter_call(uint64_t location)
{
	return filter_call(location) || send_word(TRACEMARK_EXT_CALL, location);
}

__attribute__((flatten)) bool tracemark_filter_return(uint64_t location)
{
	return filter_return(location) || send_word(TRACEMARK_EXT_RETURN, location);
}

static struct held_input input_named(const struct tracemark_site *site, const void *data,
				     size_t size)
{
	const char *name = site && site->name ? site->name : "";

	return held_input_now(name, strlen(name), data, size);
}

static bool uses_trace_marker(void)
{
	return load_relaxed(&tracemark_process.transport) == TRANSPORT_MARKER;
}

static bool filter_annotation(const struct mark *mark)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input annotation = input_named(NULL, mark->text, mark->length);

	return filter &&
	       tracemark_min_duration_annotate(filter, &annotation, tracemark_send_late, NULL);
}

static bool filter_stack(const struct mark *mark)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input stack =
		input_named(mark->site, mark->words,
			    min(mark->count, TRACEMARK_STACK_DEPTH) * sizeof(uint64_t));

	return filter && min_duration_stack(filter, &stack);
}

static void follow_block(const struct mark *mark)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input edge = input_named(mark->site, NULL, 0);

	if (filter && mark->kind == SHM_BEGIN)
		min_duration_begin(filter, HELD_SENT_BLOCK, &edge);
	else if (filter)
		tracemark_min_duration_end_any(filter, &edge, tracemark_send_late, send_whole_call,
					       NULL);
}

bool tracemark_filter_mark(const struct mark *mark)
{
	if ((mark->kind == SHM_BEGIN || mark->kind == SHM_END) && !uses_trace_marker())
		follow_block(mark);
	switch ((uint8_t)mark->ext) {
	case TRACEMARK_EXT_CALL:
		return mark->count && mark->words[0] && filter_call(mark->words[0]);
	case TRACEMARK_EXT_RETURN:
		return mark->count && mark->words[0] && filter_return(mark->words[0]);
	case TRACEMARK_EXT_ANNOTATE:
		return mark->text && filter_annotation(mark);
	case TRACEMARK_EXT_STACK:
		return uses_trace_marker() && filter_stack(mark);
	case TRACEMARK_EXT_FIBER:
		if (thread_filter())
			tracemark_min_duration_flush(thread_filter(), tracemark_send_late, NULL);
		return false;
	default:
		return false;
	}
}
