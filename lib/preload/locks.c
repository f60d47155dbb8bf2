// SPDX-License-Identifier: MIT
/*
 * "record --locks": pthread mutexes, rwlocks and condition waits. Each lock is
 * tried first, so that only a thread that really has to wait says that it does.
 */
#include <errno.h>
#include <pthread.h>

#include "lib/preload/hook.h"

#define COND_VERSION "GLIBC_2.3.2"

/* clang-format off */
#define FUNCTIONS(X) \
	X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_unlock) \
	X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_wrlock) \
	X(pthread_rwlock_trywrlock) X(pthread_rwlock_unlock) X(pthread_cond_wait)

/*
 * A 32-bit libc has each timed function twice, for the two sizes of time_t, and its header picks
 * one by renaming. So these are hooked by their symbols, and their deadline is only passed on.
 * Each is listed with the kind of hook that it needs. C++'s timed waits use those with a clock.
 */
#define TIMED_FUNCTIONS(X) \
	X(TIMED_LOCK, TAKE_MUTEX, pthread_mutex_timedlock) \
	X(TIMED_LOCK, TAKE_READ, pthread_rwlock_timedrdlock) \
	X(TIMED_LOCK, TAKE_WRITE, pthread_rwlock_timedwrlock) \
	X(TIMED_WAIT, SLEEP, pthread_cond_timedwait) CLOCK_FUNCTIONS(X)

#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 30
#define CLOCK_FUNCTIONS(X) \
	X(CLOCK_LOCK, TAKE_MUTEX, pthread_mutex_clocklock) \
	X(CLOCK_LOCK, TAKE_READ, pthread_rwlock_clockrdlock) \
	X(CLOCK_LOCK, TAKE_WRITE, pthread_rwlock_clockwrlock) \
	X(CLOCK_WAIT, SLEEP, pthread_cond_clockwait)
#else
#define CLOCK_FUNCTIONS(X)
#endif

#define TIMED_LOCK_PARAMETERS (void *lock, const void *until)
#define TIMED_LOCK_ARGUMENTS (lock, until)
#define CLOCK_LOCK_PARAMETERS (void *lock, clockid_t clock, const void *until)
#define CLOCK_LOCK_ARGUMENTS (lock, clock, until)
#define TIMED_WAIT_PARAMETERS (void *condition, void *lock, const void *until)
#define TIMED_WAIT_ARGUMENTS (condition, lock, until)
#define CLOCK_WAIT_PARAMETERS (void *condition, void *lock, clockid_t clock, const void *until)
#define CLOCK_WAIT_ARGUMENTS (condition, lock, clock, until)

/* Calls X for each symbol of a timed function, with a name for it in C. */
#if __TIMESIZE == 32 && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 34
#define EACH_SYMBOL(X, kind, how, name) \
	X(kind, how, plain_##name, #name) X(kind, how, time64_##name, "__" #name "64")
#elif _REDIR_TIME64 /* musl */
#define EACH_SYMBOL(X, kind, how, name) \
	X(kind, how, plain_##name, #name) X(kind, how, time64_##name, "__" #name "_time64")
#else
#define EACH_SYMBOL(X, kind, how, name) X(kind, how, plain_##name, #name)
#endif
/* clang-format on */

#define SYMBOL_MEMBER(kind, how, name, symbol) int(*name) kind##_PARAMETERS;
#define SYMBOL_FIND(kind, how, name, symbol) real.name = dlsym(RTLD_NEXT, symbol);
#define TIMED_MEMBERS(...) EACH_SYMBOL(SYMBOL_MEMBER, __VA_ARGS__)
#define TIMED_FIND(...) EACH_SYMBOL(SYMBOL_FIND, __VA_ARGS__)

static struct {
	FUNCTIONS(REAL_MEMBER)
	TIMED_FUNCTIONS(TIMED_MEMBERS)
} real;

__attribute__((constructor)) static void find_real(void)
{
	FUNCTIONS(REAL_FIND)
	TIMED_FUNCTIONS(TIMED_FIND)

#ifdef __GLIBC__
	/* Some ports also have an older, incompatible pthread_cond_t, which dlsym() may prefer. */
	if (dlvsym(RTLD_NEXT, "pthread_cond_wait", COND_VERSION)) {
		real.pthread_cond_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", COND_VERSION);
		real.plain_pthread_cond_timedwait =
			dlvsym(RTLD_NEXT, "pthread_cond_timedwait", COND_VERSION);
	}
#endif
	dlerror();
}

static uint64_t location_of(const void *pointer)
{
	return tracemark_object_locate(tracemark_object_at((uintptr_t)pointer), (uintptr_t)pointer);
}

/* A lock is known by its variable if that is global, and else by the callers that wait for it. */
static void send_from(const void *lock, uint64_t op, const void *caller)
{
	uint64_t words[] = { (uintptr_t)lock, op, 0, 0 };
	uint64_t *variable = &words[TRACEMARK_LOCK_WORDS], *call = variable + 1;
	size_t count = TRACEMARK_LOCK_WORDS;

	if (!tracemark_enabled())
		return;
	if (op != TRACEMARK_OP_RELEASED && (*variable = location_of(lock)))
		count += 1;
	else if (caller && (*call = location_of(caller)))
		count += 2;
	tracemark_probe(TRACEMARK_EXT_LOCK | TRACEMARK_EXT_ORDERED, NULL, words, count, NULL, 0);
}

static void send(const void *lock, uint64_t op)
{
	send_from(lock, op, NULL);
}

/* A robust mutex is ours even though its last owner died. */
static int outcome(const void *lock, uint64_t acquired, int ret)
{
	send(lock, ret == 0 || ret == EOWNERDEAD ? acquired : TRACEMARK_OP_GAVE_UP);
	return ret;
}

#define TAKE(lock, acquired, try, call)                             \
	({                                                          \
		int ret = REAL(try)(lock);                          \
		if (ret != 0 && ret != EOWNERDEAD) {                \
			send_from(lock, TRACEMARK_OP_WAIT, CALLER); \
			ret = (call);                               \
		}                                                   \
		outcome(lock, acquired, ret);                       \
	})

#define TAKE_MUTEX(lock, call) TAKE(lock, TRACEMARK_OP_ACQUIRED, pthread_mutex_trylock, call)
#define TAKE_READ(lock, call) \
	TAKE(lock, TRACEMARK_OP_ACQUIRED_SHARED, pthread_rwlock_tryrdlock, call)
#define TAKE_WRITE(lock, call) TAKE(lock, TRACEMARK_OP_ACQUIRED, pthread_rwlock_trywrlock, call)

static void woken(void *mutex)
{
	send(mutex, TRACEMARK_OP_COND_WOKEN);
}

/* A thread that is cancelled in a condition wait also gets its mutex back. */
#define SLEEP(mutex, call)                                        \
	({                                                        \
		int ret;                                          \
		send_from(mutex, TRACEMARK_OP_COND_WAIT, CALLER); \
		pthread_cleanup_push(woken, mutex);               \
		ret = (call);                                     \
		pthread_cleanup_pop(true);                        \
		ret;                                              \
	})

HOOK int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return TAKE_MUTEX(mutex, REAL(pthread_mutex_lock)(mutex));
}

HOOK int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return outcome(mutex, TRACEMARK_OP_ACQUIRED, REAL(pthread_mutex_trylock)(mutex));
}

HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	send(mutex, TRACEMARK_OP_RELEASED);
	return REAL(pthread_mutex_unlock)(mutex);
}

HOOK int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return TAKE_READ(lock, REAL(pthread_rwlock_rdlock)(lock));
}

HOOK int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return outcome(lock, TRACEMARK_OP_ACQUIRED_SHARED, REAL(pthread_rwlock_tryrdlock)(lock));
}

HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return TAKE_WRITE(lock, REAL(pthread_rwlock_wrlock)(lock));
}

HOOK int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return outcome(lock, TRACEMARK_OP_ACQUIRED, REAL(pthread_rwlock_trywrlock)(lock));
}

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	send(lock, TRACEMARK_OP_RELEASED);
	return REAL(pthread_rwlock_unlock)(lock);
}

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return SLEEP(mutex, REAL(pthread_cond_wait)(condition, mutex));
}

#define SYMBOL_HOOK(kind, how, name, symbol)                   \
	HOOK int name kind##_PARAMETERS __asm__(symbol);       \
	int name kind##_PARAMETERS                             \
	{                                                      \
		return how(lock, REAL(name) kind##_ARGUMENTS); \
	}
#define TIMED_HOOKS(...) EACH_SYMBOL(SYMBOL_HOOK, __VA_ARGS__)

TIMED_FUNCTIONS(TIMED_HOOKS)
