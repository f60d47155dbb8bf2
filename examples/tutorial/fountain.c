// SPDX-License-Identifier: MIT
/*
 * A fountain in the terminal, which saves its state to fountain.sav as it runs.
 * It stutters, on purpose: docs/tutorial.md finds out why, and fixes it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAMES 240
#define FRAMES_PER_SAVE 20
#define SECOND_NS 1000000000LL
#define FRAME_NS (SECOND_NS / 60)

#define DROPS 32000
#define COLUMNS 72
#define ROWS 20
#define CELL 1000 /* units of position in one character */
#define GRAVITY 10

#define SAVE_FILE "fountain.sav"
#define SAVE_LINE_MAX sizeof("-2147483648 -2147483648 -2147483648 -2147483648\n")

#define CURSOR_UP "\033[%dA"
#define ERASE_BELOW "\033[J"

struct drop {
	int x, y;
	int dx, dy; /* per frame */
};

static struct drop drops[DROPS];

static int random_between(int low, int high)
{
	return low + (int)(random() % (high - low + 1));
}

static void launch(struct drop *drop)
{
	*drop = (struct drop){ .x = COLUMNS * CELL / 2,
			       .dx = random_between(-140, 140) + random_between(-140, 140),
			       .dy = random_between(300, 620) };
}

static void move_drops(void)
{
	for (struct drop *drop = drops; drop < drops + DROPS; drop++) {
		drop->dy -= GRAVITY;
		drop->x += drop->dx;
		drop->y += drop->dy;
		/* A drop that has fallen rests for a while, so that the jet is steady. */
		if (drop->y < 0 && random_between(1, 30) == 1)
			launch(drop);
	}
}

static char shade(int drop_count)
{
	return drop_count > 60 ? '#' : drop_count > 25 ? '*' : drop_count > 5 ? '.' : ' ';
}

static void draw(void)
{
	int counts[ROWS][COLUMNS] = { 0 };

	for (const struct drop *drop = drops; drop < drops + DROPS; drop++)
		if (drop->x >= 0 && drop->x < COLUMNS * CELL && drop->y >= 0 &&
		    drop->y < ROWS * CELL)
			counts[drop->y / CELL][drop->x / CELL]++;
	for (int row = ROWS - 1; row >= 0; row--) {
		for (int column = 0; column < COLUMNS; column++)
			putchar(shade(counts[row][column]));
		putchar('\n');
	}
	printf(CURSOR_UP, ROWS);
	fflush(stdout);
}

static void format_drops(char *text)
{
	text[0] = '\0';
	for (const struct drop *d = drops; d < drops + DROPS; d++)
		sprintf(text + strlen(text), "%d %d %d %d\n", d->x, d->y, d->dx, d->dy);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) == EOF || fclose(file) == EOF) {
		perror(path);
		exit(EXIT_FAILURE);
	}
}

static void autosave(void)
{
	static char text[DROPS * SAVE_LINE_MAX];

	format_drops(text);
	write_file(SAVE_FILE, text);
}

/* After a late frame the schedule starts afresh, so the animation does not race to catch up. */
static void wait_for_next_frame(void)
{
	static long long due_ns;
	struct timespec now;
	long long now_ns;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ns = now.tv_sec * SECOND_NS + now.tv_nsec;
	due_ns += FRAME_NS;
	if (due_ns > now_ns)
		nanosleep(&(struct timespec){ .tv_nsec = due_ns - now_ns }, NULL);
	else
		due_ns = now_ns;
}

int main(void)
{
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	for (int frame = 1; frame <= FRAMES; frame++) {
		move_drops();
		draw();
		if (frame % FRAMES_PER_SAVE == FRAMES_PER_SAVE / 2)
			autosave();
		wait_for_next_frame();
	}
	fputs(ERASE_BELOW, stdout);
	return 0;
}
