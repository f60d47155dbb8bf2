// SPDX-License-Identifier: MIT
/*
 * A small game that sends every kind of marker, in known numbers. It is built against the library
 * of every release, so it uses only what the first one had.
 *
 * usage: workload [wait | snapshot | flood | faults]
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <tracemark/gpu.h>
#include <tracemark/gpuvis.h>

#define NOT_A_BLOCK __attribute__((no_instrument_function))

enum {
	FRAMES = 12,
	STALLED_FRAME = 8,
	STALL_US = 200000,
	PAGES = 64,
	STALL_PAGES = 8192,
	TEXTURE_BYTES = 12345,
	ZONE_NS = 250000,
	FLOOD_BLOCKS = 2000,
};

pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t world_is_locked;
static void *volatile texture;
static uint64_t zone_start_ns;

NOT_A_BLOCK static bool read_clock(void *context, uint64_t *ticks)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*ticks = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	return true;
}

NOT_A_BLOCK static bool read_zone(void *context, uint32_t slot, uint64_t ticks[2])
{
	ticks[0] = zone_start_ns;
	ticks[1] = zone_start_ns + ZONE_NS;
	return true;
}

static void *save_world(void *unused)
{
	TRACEMARK_THREAD_NAME("the thread that saves the %s", "world");
	TRACEMARK_BLOCK("save");
	pthread_mutex_lock(&world_lock);
	sem_post(&world_is_locked);
	usleep(STALL_US);
	pthread_mutex_unlock(&world_lock);
	TRACEMARK_ASYNC_END("autosave", 7);
	return unused;
}

static void wait_for_save(void)
{
	pthread_t saver;

	TRACEMARK_BLOCK("stall");
	TRACEMARK_ASYNC_BEGIN("autosave", 7);
	pthread_create(&saver, NULL, save_world, NULL);
	sem_wait(&world_is_locked);
	pthread_mutex_lock(&world_lock);
	pthread_mutex_unlock(&world_lock);
	pthread_join(saver, NULL);
}

static void touch_pages(size_t count)
{
	size_t page = (size_t)getpagesize();
	volatile char *pages = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
	TRACEMARK_BLOCK("touch");
	for (size_t i = 0; i < count; i++)
		pages[i * page] = 1;
}

/* Of each allocator, one allocation is left at the end. */
static void load_level(void)
{
	static char arena[128];

	TRACEMARK_BLOCK_STACK("Level::load");
	TRACEMARK_ANNOTATE("from %s", "forest.map");
	texture = malloc(TEXTURE_BYTES);
	free(texture);
	texture = malloc(TEXTURE_BYTES);
	TRACEMARK_ALLOC(arena, 24);
	TRACEMARK_FREE(arena);
	TRACEMARK_ALLOC_STACK(arena + 32, 40);
	TRACEMARK_ALLOC(arena + 80, 8);
}

static void mix_sound(void)
{
	static char device;

	TRACEMARK_BEGIN("Sound::mix");
	TRACEMARK_LOCK_WAIT("sound device", &device);
	TRACEMARK_LOCK_GAVE_UP("sound device", &device);
	TRACEMARK_LOCK_WAIT("sound device", &device);
	TRACEMARK_LOCK_ACQUIRED("sound device", &device);
	TRACEMARK_LOCK_RELEASED("sound device", &device);
	TRACEMARK_LOCK_ACQUIRED_SHARED("sound device", &device);
	TRACEMARK_LOCK_RELEASED("sound device", &device);
	TRACEMARK_END("Sound::mix");
}

static void draw_mesh(struct tracemark_gpu *gpu, int frame)
{
	static const struct tracemark_site zone = { "shadows", "draw_mesh", __FILE__, __LINE__ };

	TRACEMARK_BLOCKF("mesh %s", frame % 3 ? "trees" : "rocks");
	read_clock(NULL, &zone_start_ns);
	tracemark_gpu_end(gpu, tracemark_gpu_begin(gpu, &zone, false));
	usleep(1000);
	tracemark_gpu_collect(gpu);
}

static void run_frames(void)
{
	const struct tracemark_gpu_source source = { .size = sizeof(source),
						     .tick_ns = 1,
						     .valid_bits = 64,
						     .clock_stalls = true,
						     .read_clock = read_clock,
						     .read_zone = read_zone };
	struct tracemark_gpu *gpu = tracemark_gpu_create("Pretend", "queue", &source);

	for (int frame = 0; frame < FRAMES; frame++) {
		TRACEMARK_FRAME();
		TRACEMARK_FRAME_LABEL("turn %d", frame);
		TRACEMARK_COUNTER("score", 10 * frame - 30);
		draw_mesh(gpu, frame);
		if (frame == STALLED_FRAME)
			wait_for_save();
	}
	TRACEMARK_FRAME();
	tracemark_gpu_destroy(gpu);
}

static void mark_as_gpuvis(void)
{
	GPUVIS_TRACE_BLOCK("ported");
	gpuvis_trace_begin_ctx_printf(3, "upload");
	gpuvis_trace_end_ctx_printf(3, "upload");
	gpuvis_trace_printf("ported %s", "message");
}

NOT_A_BLOCK static void run_child(void)
{
	if (!fork()) {
		TRACEMARK_BEGIN("child");
		TRACEMARK_END("child");
		_exit(0);
	}
	wait(NULL);
}

/* The parent is the recorder, whose buffer overflows while it is stopped. */
static void flood(void)
{
	kill(getppid(), SIGSTOP);
	for (int i = 0; i < FLOOD_BLOCKS; i++) {
		TRACEMARK_BLOCK("drop");
	}
	kill(getppid(), SIGCONT);
}

static void run_frames_with_faults(void)
{
	for (int frame = 0; frame < FRAMES; frame++) {
		TRACEMARK_BLOCK("frame");
		touch_pages(frame == STALLED_FRAME ? STALL_PAGES : PAGES);
	}
}

NOT_A_BLOCK int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "flood")) {
		flood();
		return 0;
	}
	if (!strcmp(mode, "faults")) {
		run_frames_with_faults();
		return 0;
	}
	TRACEMARK_THREAD_NAME("game");
	if (!strcmp(mode, "wait")) {
		puts("ready");
		fflush(stdout);
		while (!tracemark_enabled())
			usleep(1000);
	}
	sem_init(&world_is_locked, 0, 0);
	load_level();
	touch_pages(PAGES);
	mix_sound();
	run_frames();
	mark_as_gpuvis();
	run_child();
	TRACEMARK_MESSAGE("%s: %d %#x %.2f %c %lld%%", "über", -5, 255u, 1.5, 'x', 1LL << 40);
	if (!strcmp(mode, "snapshot"))
		tracemark_snapshot();
	return 0;
}
