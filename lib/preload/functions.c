// SPDX-License-Identifier: MIT
/* "record --functions": what -finstrument-functions calls at each entry and exit. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/preload/hook.h"

/* A little under the nesting that the command accepts, to leave room for blocks. */
#define DEPTH_MAX 4000
/* As many as a stack of 8 MiB can hold; only the part in use takes memory. */
#define CALLS_MAX (1 << 18)
#define CALLS_BYTES (CALLS_MAX * sizeof(struct open_call))
#define RECENT_OBJECTS 4

struct open_call {
	void *function;
	uint64_t location; /* 0 if the call is left out */
	uint64_t start_ns; /* only with limits.min_ns */
};

static __thread struct {
	/* Those that are open, so that the depth stays right after a longjmp(). */
	struct open_call *calls;
	size_t depth;
	const struct tracemark_object *recent[RECENT_OBJECTS];
	unsigned int next_recent;
	uint32_t recording, unloads; /* when recent was filled */
} self;

static struct {
	size_t depth;
	uint64_t min_ns; /* 0 unless the library has no filter for calls */
	const volatile uint64_t *deny_list;
} limits;

static __thread bool starting; /* a signal handler, or malloc(), may be instrumented too */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t calls_key;
static uint32_t unloads;

HOOK void __cyg_profile_func_enter(void *function, void *caller);
HOOK void __cyg_profile_func_exit(void *function, void *caller);

static uint64_t number_from(const char *variable)
{
	const char *value = secure_getenv(variable);

	return value ? strtoull(value, NULL, 10) : 0;
}

static const uint64_t *deny_list_map(const char *path)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	void *deny_list;

	if (fd < 0)
		return NULL;
	deny_list = mmap(NULL, TRACEMARK_DENY_LIST_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	return deny_list == MAP_FAILED ? NULL : deny_list;
}

static void thread_stop(void *calls)
{
	self.calls = NULL;
	self.depth = 0;
	munmap(calls, CALLS_BYTES);
}

/*
 * Our calls go to the program's own library if it exports that (-rdynamic) or brings a shared one.
 * That of release 0.1.0 would write every call, however short.
 */
static bool library_filters_calls(void)
{
	void *filter = dlsym(RTLD_DEFAULT, "tracemark_filter_layout");
	void *writer = dlsym(RTLD_DEFAULT, "tracemark_probe_word"); /* last, to clear dlerror() */
	Dl_info of_filter, of_writer;

	return filter && dladdr(filter, &of_filter) && dladdr(writer, &of_writer) &&
	       of_filter.dli_fbase == of_writer.dli_fbase;
}

static void process_start(void)
{
	uint64_t depth = number_from(TRACEMARK_ENV_FUNCTION_DEPTH);
	uint64_t min_ns = number_from(TRACEMARK_ENV_FUNCTION_MIN_NS);

	limits.min_ns = min_ns && !library_filters_calls() ? min_ns : 0;
	limits.depth = depth && depth < DEPTH_MAX ? depth : DEPTH_MAX;
	limits.deny_list = deny_list_map(secure_getenv(TRACEMARK_ENV_FUNCTION_DENY_LIST));
	pthread_key_create(&calls_key, thread_stop);
}

/* The first call may be in a signal handler, where dlsym() could deadlock. */
static __attribute__((constructor)) void start_early(void)
{
	int saved_errno = errno;

	if (!starting && number_from(TRACEMARK_ENV_FUNCTION_MIN_NS)) {
		starting = true;
		pthread_once(&once, process_start);
		starting = false;
	}
	errno = saved_errno;
}

static __attribute__((noinline)) bool thread_start(void)
{
	int saved_errno = errno;
	void *calls;

	if (starting)
		return false;
	starting = true;
	pthread_once(&once, process_start);
	calls = mmap(NULL, CALLS_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (calls != MAP_FAILED) {
		madvise(calls, CALLS_BYTES, MADV_NOHUGEPAGE);
		pthread_setspecific(calls_key, calls);
		self.calls = calls;
		starting = false;
	}
	errno = saved_errno;
	return self.calls != NULL;
}

static inline bool recent_is_current(void)
{
	return self.recording == tracemark_recording() &&
	       self.unloads == __atomic_load_n(&unloads, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) const struct tracemark_object *object_search(uintptr_t address)
{
	const struct tracemark_object *object;

	if (!recent_is_current()) {
		for (size_t i = 0; i < RECENT_OBJECTS; i++)
			self.recent[i] = NULL;
		self.recording = tracemark_recording();
		self.unloads = __atomic_load_n(&unloads, __ATOMIC_RELAXED);
	}
	object = tracemark_object_at(address);
	self.recent[self.next_recent++ % RECENT_OBJECTS] = object;
	return object;
}

static inline const struct tracemark_object *object_of(uintptr_t address)
{
	if (likely(recent_is_current())) {
		for (size_t i = 0; i < RECENT_OBJECTS; i++) {
			const struct tracemark_object *object = self.recent[i];

			if (likely(tracemark_object_holds(object, address)))
				return object;
		}
	}
	return object_search(address);
}

static inline uint64_t location_if_wanted(uintptr_t function)
{
	uint64_t location = tracemark_object_locate(object_of(function), function);

	if (limits.deny_list && limits.deny_list[tracemark_deny_list_slot(location)] == location)
		return 0;
	return location;
}

void __cyg_profile_func_enter(void *function, void *caller)
{
	struct open_call *call;
	size_t depth;

	if (unlikely(!self.calls) && (!tracemark_enabled() || !thread_start()))
		return;

	/* The slot is claimed first, or a signal handler could take it too. */
	depth = self.depth++;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(depth >= CALLS_MAX))
		return;
	call = &self.calls[depth];
	call->function = function;
	call->location = depth < limits.depth && tracemark_recording() ?
				 location_if_wanted((uintptr_t)function) :
				 0;
	if (!call->location)
		return;
	if (unlikely(limits.min_ns))
		call->start_ns = clock_ns(CLOCK_MONOTONIC);
	else if (!tracemark_probe_word(TRACEMARK_EXT_CALL | TRACEMARK_EXT_EDGE, call->location))
		call->location = 0;
}

static __attribute__((noinline)) void send_if_long(uint64_t location, uint64_t start_ns)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	const uint64_t words[] = { start_ns, now, now, location };

	if (now - start_ns >= limits.min_ns)
		tracemark_probe(TRACEMARK_EXT_WHOLE_CALL, NULL, words, TRACEMARK_COUNT_OF(words),
				NULL, 0);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	size_t depth = self.depth;
	struct open_call call;

	if (unlikely(depth > CALLS_MAX)) {
		self.depth--;
		return;
	}
	/* Any calls above this one were left by longjmp(), and stay unfinished. */
	do {
		if (unlikely(!depth))
			return;
	} while (unlikely(self.calls[--depth].function != function));
	call = self.calls[depth];
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	self.depth = depth;

	if (!call.location)
		return;
	if (unlikely(limits.min_ns))
		send_if_long(call.location, call.start_ns);
	else
		tracemark_probe_word(TRACEMARK_EXT_RETURN | TRACEMARK_EXT_EDGE, call.location);
}

/* Another library may be loaded where this one was. */
HOOK int dlclose(void *handle)
{
	typeof(dlclose) *real_dlclose = dlsym(RTLD_NEXT, "dlclose");
	int ret = real_dlclose(handle);

	__atomic_fetch_add(&unloads, 1, __ATOMIC_RELAXED);
	return ret;
}
