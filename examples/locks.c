// SPDX-License-Identifier: MIT
/*
 * One frame is slow because another thread holds a mutex. The mutex needs no
 * macro; a lock of another kind, here a semaphore, does.
 *
 *	tracemark record --locks -- ./locks
 *	tracemark report --view locks
 *	tracemark explain
 */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <tracemark.h>

#define FRAMES 30
#define SLOW_FRAME 20
#define DRAW_US 1000
#define SAVE_US 100000

static pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t sound_device, saving;

static void *autosave(void *unused)
{
	TRACEMARK_THREAD_NAME("autosave");
	TRACEMARK_BLOCK("save_world");

	pthread_mutex_lock(&world_lock);
	sem_post(&saving);
	usleep(SAVE_US);
	pthread_mutex_unlock(&world_lock);
	return unused;
}

static void play_sound(void)
{
	TRACEMARK_LOCK_WAIT("sound device", &sound_device);
	sem_wait(&sound_device);
	TRACEMARK_LOCK_ACQUIRED("sound device", &sound_device);

	TRACEMARK_LOCK_RELEASED("sound device", &sound_device);
	sem_post(&sound_device);
}

static void draw(void)
{
	TRACEMARK_FUNC();

	pthread_mutex_lock(&world_lock);
	usleep(DRAW_US);
	pthread_mutex_unlock(&world_lock);
}

int main(void)
{
	pthread_t saver;

	sem_init(&sound_device, 0, 1);
	sem_init(&saving, 0, 0);
	for (int frame = 0; frame < FRAMES; frame++) {
		TRACEMARK_FRAME();
		if (frame == SLOW_FRAME) {
			pthread_create(&saver, NULL, autosave, NULL);
			sem_wait(&saving);
		}
		draw();
		play_sound();
	}
	TRACEMARK_FRAME();
	return pthread_join(saver, NULL);
}
