// SPDX-License-Identifier: MIT
/* Each timed wait of pthreads must last until its deadline, whatever the size of time_t. */
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "scenarios.h"

enum { WAIT_NS = 20000000, NSEC_PER_SEC = 1000000000 };

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static struct timespec deadline;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (long long)now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#define check_times_out(call)                                                       \
	do {                                                                        \
		long long until_ns = now_ns() + WAIT_NS;                            \
		deadline = (struct timespec){ .tv_sec = until_ns / NSEC_PER_SEC,    \
					      .tv_nsec = until_ns % NSEC_PER_SEC }; \
		check(call == ETIMEDOUT && now_ns() >= until_ns);                   \
	} while (0)

static void *wait_in_vain(void *unused)
{
	pthread_mutex_lock(&own);
	check_times_out(pthread_cond_timedwait(&never, &own, &deadline));
	check_times_out(pthread_mutex_timedlock(&held, &deadline));
	check_times_out(pthread_rwlock_timedrdlock(&written, &deadline));
	check_times_out(pthread_rwlock_timedwrlock(&written, &deadline));
#ifdef __GLIBC__
	check_times_out(pthread_cond_clockwait(&never, &own, CLOCK_REALTIME, &deadline));
	check_times_out(pthread_mutex_clocklock(&held, CLOCK_REALTIME, &deadline));
	check_times_out(pthread_rwlock_clockrdlock(&written, CLOCK_REALTIME, &deadline));
	check_times_out(pthread_rwlock_clockwrlock(&written, CLOCK_REALTIME, &deadline));
#endif
	pthread_mutex_unlock(&own);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_mutex_lock(&held);
	pthread_rwlock_wrlock(&written);
	check(!pthread_create(&thread, NULL, wait_in_vain, NULL));
	pthread_join(thread, NULL);
	return 0;
}
