// SPDX-License-Identifier: MIT
/*
 * The producer, which is the calling thread, fills batches of events for the consumer. Both read
 * the trace without a lock, since it seldom changes. Before it does,
 *
 * - the producer waits until all its events are delivered, and then calls the sink itself for a
 *   while. So a small input, or one that keeps naming new things, is read on one thread.
 * - the consumer has the producer stop at the end of a batch. What the producer has done ahead
 *   remains right, since it has changed nothing, and found all that it looked up.
 */
#include "order/handoff.h"

#include <pthread.h>
#include <sched.h>

#include "base/alloc.h"

#define BATCHES 4
#define BATCH_EVENTS 2048
#define BATCH_DATA_BYTES (64 << 10)

/* So many events go directly at the start, and after each change to the trace. */
#define DIRECT_AT_START (1 << 15)
#define DIRECT_AFTER_CHANGE 512

/*
 * The consumer's CPU has the batch in its cache, and may be far away. Unless the lines are asked
 * for in good time, and for writing, two threads are slower than one.
 */
#define PREFETCH_BYTES 4096
#define CACHE_LINE_BYTES 64

struct handoff_batch {
	size_t count;
	struct event events[BATCH_EVENTS];
	char data[BATCH_DATA_BYTES]; /* what they point to */
};

struct handoff {
	/* The producer's. */
	struct sink sink;
	u64 direct_left;
	struct handoff_batch *filling;
	size_t count, data_used; /* of that batch */
	int known_status;
	bool has_consumer;

	struct trace_guard guard;
	struct trace *trace;
	struct sink *next;
	struct handoff_batch *batches;
	pthread_t producer, consumer;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	u64 filled, delivered; /* batches */
	bool producer_waits, consumer_changes_trace, is_closed;
	int status;
};

bool handoff_can_help(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) > 1;
}

static int deliver(struct sink *next, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int ret = sink_put(next, &events[i]);

		if (unlikely(ret < 0))
			return ret;
	}
	return 0;
}

static void *consume(void *argument)
{
	struct handoff *self = argument;

	pthread_mutex_lock(&self->lock);
	while (!self->is_closed) {
		const struct handoff_batch *batch = &self->batches[self->delivered % BATCHES];
		int status = self->status;

		if (self->delivered == self->filled) {
			pthread_cond_wait(&self->changed, &self->lock);
			continue;
		}
		pthread_mutex_unlock(&self->lock);
		status = status ?: deliver(self->next, batch->events, batch->count);
		pthread_mutex_lock(&self->lock);
		self->status = status;
		self->delivered++;
		self->consumer_changes_trace = false;
		pthread_cond_signal(&self->changed);
	}
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

/* It stays stopped until the consumer has finished its batch. */
static void stop_producer(struct handoff *self)
{
	pthread_mutex_lock(&self->lock);
	self->consumer_changes_trace = true;
	while (!self->producer_waits)
		pthread_cond_wait(&self->changed, &self->lock);
	pthread_mutex_unlock(&self->lock);
}

/* Hands over so many batches, and waits until no more than most_pending are undelivered. */
static void meet_consumer(struct handoff *self, u64 batches, u64 most_pending)
{
	pthread_mutex_lock(&self->lock);
	self->filled += batches;
	self->producer_waits = true;
	pthread_cond_signal(&self->changed);
	while (self->consumer_changes_trace || self->filled - self->delivered > most_pending)
		pthread_cond_wait(&self->changed, &self->lock);
	self->producer_waits = false;
	self->known_status = self->status;
	self->filling = &self->batches[self->filled % BATCHES];
	pthread_mutex_unlock(&self->lock);
}

/* Waits for the consumer, and delivers the unfinished batch itself. The sink may call it again. */
static void go_direct(struct handoff *self)
{
	size_t count = self->count;
	bool was_direct = self->direct_left;

	self->direct_left = max(self->direct_left, DIRECT_AFTER_CHANGE);
	if (was_direct)
		return;
	meet_consumer(self, 0, 0);
	self->count = self->data_used = 0;
	self->known_status =
		self->known_status ?: deliver(self->next, self->filling->events, count);
}

static void before_change(struct trace_guard *guard)
{
	struct handoff *self = container_of(guard, struct handoff, guard);

	if (pthread_equal(pthread_self(), self->producer))
		go_direct(self);
	else
		stop_producer(self);
}

/* If there can be no second thread, all events go directly. */
static void start_consumer(struct handoff *self)
{
	self->filling = self->batches = xmalloc(BATCHES * sizeof(*self->batches));
	self->has_consumer = !pthread_create(&self->consumer, NULL, consume, self);
	if (!self->has_consumer)
		self->direct_left = UINT64_MAX;
}

static out_of_line int put_directly(struct handoff *self, const struct event *event)
{
	self->known_status = self->known_status ?: deliver(self->next, event, 1);
	if (!--self->direct_left && !self->batches)
		start_consumer(self);
	return self->known_status;
}

static out_of_line int end_batch(struct handoff *self)
{
	self->filling->count = self->count;
	self->count = self->data_used = 0;
	meet_consumer(self, 1, BATCHES - 1);
	return self->known_status;
}

static inline void prefetch_to_write(const void *address)
{
	for (size_t at = 0; at < sizeof(struct event); at += CACHE_LINE_BYTES) {
		const char *line = (const char *)address + PREFETCH_BYTES + at;

#ifdef __x86_64__
		__asm__("prefetchw (%0)" : : "r"(line)); /* gcc's builtin would need -mprfchw */
#else
		__builtin_prefetch(line, 1);
#endif
	}
}

static inline struct event *next_slot(struct handoff *self, const struct event *event)
{
	struct event *slot = &self->filling->events[self->count++];

	prefetch_to_write(slot);
	*slot = *event;
	return slot;
}

static inline int end_full_batch(struct handoff *self)
{
	return unlikely(self->count == BATCH_EVENTS) ? end_batch(self) : 0;
}

static out_of_line int put_with_data(struct handoff *self, const struct event *event)
{
	size_t size = event_packed_size(event) - sizeof(*event);
	struct event *copy;

	if (size > BATCH_DATA_BYTES) {
		go_direct(self);
		return put_directly(self, event);
	}
	if (size > BATCH_DATA_BYTES - self->data_used && end_batch(self) < 0)
		return self->known_status;
	copy = next_slot(self, event);
	prefetch_to_write(self->filling->data + self->data_used);
	event_move_data(copy, self->filling->data + self->data_used);
	self->data_used += size;
	return end_full_batch(self);
}

static int handoff_put(struct sink *sink, const struct event *event)
{
	struct handoff *self = container_of(sink, struct handoff, sink);

	if (unlikely(self->direct_left))
		return put_directly(self, event);
	if (unlikely(event->text.ptr || event->costs || event_is_raw(event)))
		return put_with_data(self, event);
	next_slot(self, event);
	return end_full_batch(self);
}

struct sink *handoff_open(struct trace *trace, struct sink *next)
{
	struct handoff *self = xnew(struct handoff);

	*self = (struct handoff){ .sink.put = handoff_put,
				  .direct_left = DIRECT_AT_START,
				  .guard.before_change = before_change,
				  .trace = trace,
				  .next = next,
				  .producer = pthread_self(),
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER };
	trace->guard = &self->guard;
	return &self->sink;
}

int handoff_close(struct sink *handoff)
{
	struct handoff *self = container_of(handoff, struct handoff, sink);
	int status;

	go_direct(self);
	if (self->has_consumer) {
		pthread_mutex_lock(&self->lock);
		self->is_closed = true;
		pthread_cond_signal(&self->changed);
		pthread_mutex_unlock(&self->lock);
		pthread_join(self->consumer, NULL);
	}
	self->trace->guard = NULL;
	status = self->known_status;
	free(self->batches);
	free(self);
	return status;
}
