// SPDX-License-Identifier: MIT
/* Three frames with every kind of detail that the exports and the HTML report show. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include <tracemark.h>

#define FRAMES 3
#define MESH_BYTES 4096

static char meshes[FRAMES][MESH_BYTES] __attribute__((aligned(MESH_BYTES)));
static sem_t lock_is_held, main_is_waiting;
static int assets;

static void *load(void *unused)
{
	TRACEMARK_FUNC();

	TRACEMARK_LOCK_ACQUIRED("assets", &assets);
	sem_post(&lock_is_held);
	sem_wait(&main_is_waiting);
	TRACEMARK_LOCK_RELEASED("assets", &assets);
	return unused;
}

static void wait_for_assets(void)
{
	pthread_t loader;

	sem_init(&lock_is_held, 0, 0);
	sem_init(&main_is_waiting, 0, 0);
	pthread_create(&loader, NULL, load, NULL);
	sem_wait(&lock_is_held);
	TRACEMARK_LOCK_WAIT("assets", &assets);
	sem_post(&main_is_waiting);
	pthread_join(loader, NULL);
	TRACEMARK_LOCK_ACQUIRED("assets", &assets);
	TRACEMARK_LOCK_RELEASED("assets", &assets);
}

static __attribute__((noinline)) void draw_mesh(int index)
{
	TRACEMARK_BLOCKF_STACK("mesh %d", index);

	memset(meshes[index], 1, MESH_BYTES);
	TRACEMARK_ALLOC(meshes[index], MESH_BYTES);
}

int main(void)
{
	wait_for_assets();
	for (int frame = 0; frame < FRAMES; frame++) {
		TRACEMARK_FRAME();
		TRACEMARK_BLOCK("draw");
		draw_mesh(frame);
	}
	TRACEMARK_FRAME();
	TRACEMARK_FREE(meshes[0]);
	return 0;
}
