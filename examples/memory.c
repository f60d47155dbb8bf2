// SPDX-License-Identifier: MIT
/*
 * A pool that reports its own objects, and a leak from malloc():
 *
 *	tracemark record --allocs --stacks -- ./memory
 *	tracemark report --view memory
 *	tracemark report --view allocations
 */
#include <stdlib.h>

#include <tracemark.h>

#define LEVELS 3
#define PARTICLES 100
#define TEXTURE_BYTES (64 << 10)

struct particle {
	float position[3], velocity[3];
};

static struct particle pool[PARTICLES];
static size_t pool_used;
static char *volatile textures[LEVELS];

static struct particle *particle_new(void)
{
	struct particle *particle = &pool[pool_used++];

	TRACEMARK_ALLOC(particle, sizeof(*particle));
	return particle;
}

static void particles_clear(void)
{
	for (; pool_used; pool_used--)
		TRACEMARK_FREE(&pool[pool_used - 1]);
}

static char *load_texture(void)
{
	TRACEMARK_FUNC();

	return calloc(1, TEXTURE_BYTES);
}

static void explode(void)
{
	TRACEMARK_FUNC();

	for (int i = 0; i < PARTICLES; i++)
		particle_new()->velocity[0] = (float)i;
	particles_clear();
}

static void play_level(int level)
{
	TRACEMARK_FUNC();

	textures[level] = load_texture();
	explode();
	if (level == 1)
		return; /* the leak */
	free(textures[level]);
}

int main(void)
{
	for (int level = 0; level < LEVELS; level++)
		play_level(level);
	return 0;
}
