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
	X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_mutex_trylock) \
	X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_tryrdlock) \
	X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) X(pthread_rwlock_trywrlock) \
	X(pthread_mutex_unlock) X(pthread_rwlock_unlock) \
	X(pthread_cond_wait) X(pthread_cond_timedwait) CLOCK_FUNCTIONS(X)

/* C++'s timed waits use these. */
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 30
#define HAS_CLOCK_FUNCTIONS
#define CLOCK_FUNCTIONS(X) \
	X(pthread_mutex_clocklock) X(pthread_cond_clockwait) \
	X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock)
#else
#define CLOCK_FUNCTIONS(X)
#endif
/* clang-format on */

static struct {
	FUNCTIONS(REAL_MEMBER)
} real;

__attribute__((constructor)) static void find_real(void)
{
	FUNCTIONS(REAL_FIND)

#ifdef __GLIBC__
	/* Some ports also have an older, incompatible pthread_cond_t, which dlsym() may prefer. */
	if (dlvsym(RTLD_NEXT, "pthread_cond_wait", COND_VERSION)) {
		real.pthread_cond_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", COND_VERSION);
		real.pthread_cond_timedwait =
			dlvsym(RTLD_NEXT, "pthread_cond_timedwait", COND_VERSION);
	}
	dlerror();
#endif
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

HOOK int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until)
{
	return TAKE_MUTEX(mutex, REAL(pthread_mutex_timedlock)(mutex, until));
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

HOOK int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *until)
{
	return TAKE_READ(lock, REAL(pthread_rwlock_timedrdlock)(lock, until));
}

HOOK int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return outcome(lock, TRACEMARK_OP_ACQUIRED_SHARED, REAL(pthread_rwlock_tryrdlock)(lock));
}

HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return TAKE_WRITE(lock, REAL(pthread_rwlock_wrlock)(lock));
}

HOOK int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *until)
{
	return TAKE_WRITE(lock, REAL(pthread_rwlock_timedwrlock)(lock, until));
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

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				const struct timespec *until)
{
	return SLEEP(mutex, REAL(pthread_cond_timedwait)(condition, mutex, until));
}

#ifdef HAS_CLOCK_FUNCTIONS

HOOK int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
				 const struct timespec *until)
{
	return TAKE_MUTEX(mutex, REAL(pthread_mutex_clocklock)(mutex, clock, until));
}

HOOK int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
				    const struct timespec *until)
{
	return TAKE_READ(lock, REAL(pthread_rwlock_clockrdlock)(lock, clock, until));
}

HOOK int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
				    const struct timespec *until)
{
	return TAKE_WRITE(lock, REAL(pthread_rwlock_clockwrlock)(lock, clock, until));
}

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
				const struct timespec *until)
{
	return SLEEP(mutex, REAL(pthread_cond_clockwait)(condition, mutex, clock, until));
}

#endif
