// SPDX-License-Identifier: MIT
/* Known waits for "record --locks". The first argument names a scenario. */
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <tracemark.h>

#define HOLD_US 20000
#define ROUNDS 500

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t nested_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t robust_lock;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static const struct timespec long_ago;
static pid_t other_tid;
static int counter;

static void introduce(const char *name)
{
	TRACEMARK_THREAD_NAME("%s", name);
	__atomic_store_n(&other_tid, gettid(), __ATOMIC_RELEASE);
}

static bool is_asleep(pid_t tid)
{
	char path[64], state = 0;
	FILE *stat;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	stat = fopen(path, "r");
	if (!stat)
		return false;
	if (fscanf(stat, "%*d (%*[^)]) %c", &state) != 1)
		state = 0;
	fclose(stat);
	return state == 'S';
}

/* Returns once the new thread is waiting, however busy the machine is. */
static pthread_t start_waiter(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	other_tid = 0;
	pthread_create(&thread, NULL, run, argument);
	while (!is_asleep(__atomic_load_n(&other_tid, __ATOMIC_ACQUIRE)))
		usleep(100);
	return thread;
}

static void *wait_for_queue(void *unused)
{
	TRACEMARK_BLOCK("pop");

	introduce("waiter");
	pthread_mutex_lock(&queue_lock);
	pthread_mutex_unlock(&queue_lock);
	return unused;
}

static void mutex(void)
{
	TRACEMARK_BLOCK("rebuild");
	pthread_t waiter;

	pthread_mutex_lock(&queue_lock);
	waiter = start_waiter(wait_for_queue, NULL);
	usleep(HOLD_US);
	pthread_mutex_unlock(&queue_lock);
	pthread_join(waiter, NULL);
}

static void *write_table(void *unused)
{
	assert(pthread_rwlock_tryrdlock(&table_lock) == 0);
	pthread_rwlock_unlock(&table_lock);
	assert(pthread_rwlock_trywrlock(&table_lock) == EBUSY);
	assert(pthread_rwlock_timedwrlock(&table_lock, &long_ago) == ETIMEDOUT);
	introduce("writer");
	pthread_rwlock_wrlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
	return unused;
}

static void rwlock(void)
{
	TRACEMARK_BLOCK("scan");
	pthread_t writer;

	pthread_rwlock_rdlock(&table_lock);
	writer = start_waiter(write_table, NULL);
	usleep(HOLD_US);
	pthread_rwlock_unlock(&table_lock);
	pthread_join(writer, NULL);
}

static void unlock(void *lock)
{
	pthread_mutex_unlock(lock);
}

static void *wait_for_change(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	assert(pthread_cond_timedwait(&changed, &queue_lock, &long_ago) == ETIMEDOUT);
	assert(pthread_cond_clockwait(&changed, &queue_lock, CLOCK_MONOTONIC, &long_ago) ==
	       ETIMEDOUT);
	introduce("sleeper");
	pthread_cleanup_push(unlock, &queue_lock);
	while (!counter)
		pthread_cond_wait(&changed, &queue_lock);
	pthread_cleanup_pop(true);
	return unused;
}

static void condition(void)
{
	pthread_t sleeper = start_waiter(wait_for_change, NULL);

	pthread_cancel(sleeper);
	pthread_join(sleeper, NULL);

	sleeper = start_waiter(wait_for_change, NULL);
	usleep(HOLD_US);
	pthread_mutex_lock(&queue_lock);
	counter = 1;
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_signal(&changed);
	pthread_join(sleeper, NULL);
}

static void *die_holding(void *unused)
{
	pthread_mutex_lock(&robust_lock);
	return unused;
}

static void kinds(void)
{
	pthread_mutexattr_t robust;
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		assert(pthread_mutex_lock(&nested_lock) == 0);
	for (int i = 0; i < 3; i++)
		assert(pthread_mutex_unlock(&nested_lock) == 0);

	assert(pthread_mutex_unlock(&checked_lock) == EPERM);
	assert(pthread_mutex_timedlock(&checked_lock, &long_ago) == 0);
	assert(pthread_mutex_lock(&checked_lock) == EDEADLK);
	assert(pthread_mutex_trylock(&checked_lock) == EBUSY);
	assert(pthread_mutex_unlock(&checked_lock) == 0);

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust_lock, &robust);
	pthread_create(&thread, NULL, die_holding, NULL);
	pthread_join(thread, NULL);
	assert(pthread_mutex_lock(&robust_lock) == EOWNERDEAD);
	pthread_mutex_consistent(&robust_lock);
	assert(pthread_mutex_unlock(&robust_lock) == 0);
}

static void *count(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		TRACEMARK_LOCK_WAIT("counter", &queue_lock);
		pthread_mutex_lock(&queue_lock);
		TRACEMARK_LOCK_ACQUIRED("counter", &queue_lock);
		counter++;
		TRACEMARK_LOCK_RELEASED("counter", &queue_lock);
		pthread_mutex_unlock(&queue_lock);
	}
	return unused;
}

static void macros(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, count, NULL);
	count(NULL);
	pthread_join(thread, NULL);
}

static void *wait_for_anonymous(void *lock)
{
	introduce("waiter");
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

static void anonymous(void)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_t waiter;

	pthread_mutex_lock(&lock);
	waiter = start_waiter(wait_for_anonymous, &lock);
	pthread_mutex_unlock(&lock);
	pthread_join(waiter, NULL);
}

static void stuck(void)
{
	TRACEMARK_BLOCK("never unlocks");

	pthread_mutex_lock(&queue_lock);
	start_waiter(wait_for_queue, NULL);
	usleep(HOLD_US);
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "mutex", mutex },	    { "rwlock", rwlock }, { "condition", condition },
		{ "kinds", kinds },	    { "macros", macros }, { "stuck", stuck },
		{ "anonymous", anonymous },
	};

	TRACEMARK_THREAD_NAME("the thread that holds locks");
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0)
			scenarios[i].run();
	return 0;
}
