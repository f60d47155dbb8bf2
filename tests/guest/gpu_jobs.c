// SPDX-License-Identifier: MIT
/*
 * Frames on /dev/softgpu, with jobs of known lengths.
 *
 * usage: gpu_jobs planted | rival
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

enum { PLANTED_FRAMES = 5, RIVAL_FRAMES = 30, STALLED_FRAME = 20, RIVAL_JOB_US = 500000 };

static void check(int succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static int gpu_open(void)
{
	int gpu = open("/dev/softgpu", O_RDWR);

	check(gpu >= 0, "/dev/softgpu");
	return gpu;
}

static void gpu_submit(int gpu, uint32_t usecs)
{
	check(write(gpu, &usecs, sizeof(usecs)) == sizeof(usecs), "submit");
}

static void gpu_wait(int gpu)
{
	char unused;

	TRACEMARK_BLOCK("present");
	check(read(gpu, &unused, 1) >= 0, "wait");
}

/* The second job of a frame is queued behind the first, and the third finds the ring idle. */
static void run_planted(int gpu)
{
	for (int frame = 0; frame < PLANTED_FRAMES; frame++) {
		TRACEMARK_BLOCK("frame");

		TRACEMARK_BEGIN("shadows");
		gpu_submit(gpu, 50000);
		TRACEMARK_END("shadows");
		TRACEMARK_BEGIN("lighting");
		gpu_submit(gpu, 90000);
		TRACEMARK_END("lighting");
		gpu_wait(gpu);

		TRACEMARK_BEGIN("overlay");
		gpu_submit(gpu, 25000);
		TRACEMARK_END("overlay");
		gpu_wait(gpu);
	}
}

/* Another process, which has one long job on the ring by the time this returns. */
static void start_rival(void)
{
	int submitted[2];
	char unused;

	check(pipe(submitted) == 0, "pipe");
	if (!fork()) {
		int gpu = gpu_open();

		prctl(PR_SET_NAME, "encoder");
		TRACEMARK_BEGIN("encode_video");
		gpu_submit(gpu, RIVAL_JOB_US);
		TRACEMARK_END("encode_video");
		/* Long enough for the scheduler to have passed the job on. */
		usleep(20000);
		close(submitted[1]);
		gpu_wait(gpu);
		_exit(0);
	}
	close(submitted[1]);
	check(read(submitted[0], &unused, 1) == 0, "rival");
}

static void run_with_rival(int gpu)
{
	for (int frame = 0; frame < RIVAL_FRAMES; frame++) {
		if (frame == STALLED_FRAME)
			start_rival();
		TRACEMARK_BEGIN("frame");
		TRACEMARK_BEGIN("draw");
		gpu_submit(gpu, 4000);
		TRACEMARK_END("draw");
		gpu_wait(gpu);
		TRACEMARK_END("frame");
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "rival"))
		run_with_rival(gpu_open());
	else
		run_planted(gpu_open());
	return 0;
}
