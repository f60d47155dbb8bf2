// SPDX-License-Identifier: MIT
/*
 * An audio loop in which three periods are slow: 10 waits on a chain of three
 * threads, 20 both computes and sleeps, and 30 loses its CPU to a rival.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include <tracemark.h>

enum { PERIODS = 40, CHAIN = 10, TWO_CAUSES = 20, PREEMPTED = 30, STALL_MS = 120 };

static sem_t samples_wanted, samples_ready, bytes_wanted, bytes_ready, rival_wanted;

static long cpu_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void compute(long ms)
{
	for (long until = cpu_time_us() + ms * 1000; cpu_time_us() < until;)
		;
}

/* Real-time priority on one CPU keeps whatever else runs on the machine out of the story. */
static void become(const char *name, int priority)
{
	pthread_setname_np(pthread_self(), name);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority });
}

static void *unpacker(void *unused)
{
	become("unpacker", 1);
	sem_wait(&bytes_wanted);
	{
		TRACEMARK_BLOCK("inflate");
		compute(STALL_MS);
	}
	sem_post(&bytes_ready);
	return unused;
}

static void *decoder(void *unused)
{
	become("decoder", 2);
	sem_wait(&samples_wanted);
	{
		TRACEMARK_BLOCK("read_packet");
		sem_post(&bytes_wanted);
		sem_wait(&bytes_ready);
	}
	sem_post(&samples_ready);
	return unused;
}

static void *rival(void *unused)
{
	become("rival", 4);
	sem_wait(&rival_wanted);
	TRACEMARK_BLOCK("scan_library");
	compute(STALL_MS);
	return unused;
}

static void run_period(int period)
{
	TRACEMARK_BLOCK("period");

	TRACEMARK_BEGIN("pull");
	if (period == CHAIN) {
		sem_post(&samples_wanted);
		sem_wait(&samples_ready);
	}
	TRACEMARK_END("pull");

	TRACEMARK_BEGIN("mix");
	if (period == PREEMPTED)
		sem_post(&rival_wanted);
	compute(period == TWO_CAUSES ? STALL_MS : 1);
	TRACEMARK_END("mix");

	TRACEMARK_BEGIN("submit");
	usleep(period == TWO_CAUSES ? STALL_MS / 2 * 1000 : 1000);
	TRACEMARK_END("submit");
}

int main(void)
{
	void *(*const roles[])(void *) = { unpacker, decoder, rival };
	sem_t *const semaphores[] = { &samples_wanted, &samples_ready, &bytes_wanted, &bytes_ready,
				      &rival_wanted };
	pthread_t threads[3];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < 5; i++)
		sem_init(semaphores[i], 0, 0);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, roles[i], NULL);
	become("mixer", 3);
	usleep(50000);
	for (int period = 0; period < PERIODS; period++)
		run_period(period);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
