// SPDX-License-Identifier: MIT
/*
 * A frame loop in which three frames are slow, each for another reason.
 *
 *	tracemark record -- build/examples/game
 *	tracemark explain
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <tracemark.h>

enum {
	FRAMES = 120,
	MESHES = 3,

	LONG_SEARCH_FRAME = 30, /* the frame's own code takes longer */
	LATE_TEXTURE_FRAME = 60, /* it waits for a lock that another thread holds */
	RECONNECT_FRAME = 90, /* it sleeps */
};

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static sem_t texture_wanted, loader_busy;

static long long cpu_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Stands in for real work. It is a macro, so that the time is spent on the line that uses it. */
#define WORK(us)                                                             \
	for (long long until = cpu_time_us() + (us); cpu_time_us() < until;) \
		for (volatile int n = 0; n < 10000; n++)                     \
	continue

static void decode_texture(void)
{
	TRACEMARK_FUNC();

	sem_post(&loader_busy);
	WORK(40000);
}

static void *loader(void *unused)
{
	pthread_setname_np(pthread_self(), "loader");
	sem_wait(&texture_wanted);
	pthread_mutex_lock(&assets);
	decode_texture();
	pthread_mutex_unlock(&assets);
	TRACEMARK_ASYNC_END("load texture", 1);
	return unused;
}

static void poll_network(int frame)
{
	TRACEMARK_FUNC();

	WORK(100);
	if (frame == RECONNECT_FRAME) {
		TRACEMARK_MESSAGE("connection lost in frame %d", frame);
		usleep(20000);
	}
}

static void find_paths(int frame)
{
	TRACEMARK_FUNC();

	WORK(frame == LONG_SEARCH_FRAME ? 30000 : 500);
}

static void fetch_assets(int frame)
{
	TRACEMARK_FUNC();

	if (frame == LATE_TEXTURE_FRAME) {
		TRACEMARK_ASYNC_BEGIN("load texture", 1);
		sem_post(&texture_wanted);
		sem_wait(&loader_busy);
	}
	pthread_mutex_lock(&assets);
	WORK(100);
	pthread_mutex_unlock(&assets);
}

static void update(int frame)
{
	TRACEMARK_FUNC();

	poll_network(frame);
	find_paths(frame);
	fetch_assets(frame);
}

static void draw(int frame)
{
	static const char *const meshes[MESHES] = { "terrain", "trees", "player" };
	TRACEMARK_FUNC();

	for (int i = 0; i < MESHES; i++) {
		TRACEMARK_BLOCKF("mesh %s", meshes[i]);

		WORK(300);
	}
	TRACEMARK_COUNTER("triangles", 50000 + 100 * frame);
}

static void present(void)
{
	TRACEMARK_FUNC();

	usleep(2000);
}

int main(void)
{
	pthread_t loader_thread;

	sem_init(&texture_wanted, 0, 0);
	sem_init(&loader_busy, 0, 0);
	if (pthread_create(&loader_thread, NULL, loader, NULL) != 0) {
		fputs("game: cannot start a thread\n", stderr);
		return 1;
	}
	TRACEMARK_FRAME();
	for (int frame = 0; frame < FRAMES; frame++) {
		update(frame);
		draw(frame);
		present();
		TRACEMARK_FRAME();
	}
	pthread_join(loader_thread, NULL);
	return 0;
}
