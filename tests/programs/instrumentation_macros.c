// SPDX-License-Identifier: MIT
/* Every macro of the headers in tracemark/, in the part of C that is also C++. */
#include <tracemark.h>
#include <tracemark/gpuvis.h>
#include <tracemark/opengl.h>
#include <tracemark/vulkan.h>

#include <stdlib.h>
#include <vulkan/vulkan.h>

void use_instrumentation(size_t size, volatile int *lock, int number);
void use_gpuvis(const char *name, unsigned int ctx, const char *format, ...) TRACEMARK_PRINTF(3, 4);
void use_opengl(void *(*load)(const char *), double ppm);
void use_vulkan(PFN_vkGetInstanceProcAddr load, VkInstance instance, VkPhysicalDevice physical,
		VkDevice device, VkQueue queue, uint32_t family, VkCommandBuffer commands);

void use_instrumentation(size_t size, volatile int *lock, int number)
{
	/* clang-format off */
	TRACEMARK_FUNC_STACK(); TRACEMARK_BLOCK_STACK("on one line");
	/* clang-format on */
	TRACEMARK_BLOCKF_STACK("number %d", number);
	TRACEMARK_BLOCKF_STACK("no arguments");
	char *memory = (char *)malloc(1);

	TRACEMARK_ALLOC(memory, size);
	TRACEMARK_ALLOC_STACK(memory + 1, 1);
	TRACEMARK_FREE(memory);
	free(memory);

	if (number)
		TRACEMARK_LOCK_WAIT("lock", lock);
	else
		TRACEMARK_LOCK_GAVE_UP("lock", lock);
	TRACEMARK_LOCK_ACQUIRED("lock", lock);
	TRACEMARK_LOCK_ACQUIRED_SHARED("lock", lock);
	TRACEMARK_LOCK_RELEASED("lock", lock);

	TRACEMARK_THREAD_NAME("no arguments");
	TRACEMARK_FRAME_LABEL("level %d", number);
	TRACEMARK_ANNOTATE("no arguments");
}

void use_gpuvis(const char *name, unsigned int ctx, const char *format, ...)
{
	GPUVIS_TRACE_BLOCK(name);
	GPUVIS_TRACE_BLOCKF("%s", name);
	GPUVIS_TRACE_BLOCKF("no arguments");
	va_list args;

	GPUVIS_COUNT_HOT_FUNC_CALLS();
	GPUVIS_COUNT_HOT_FUNC_CALLS()

	if (gpuvis_trace_init() < 0)
		return;
	gpuvis_trace_printf("no arguments");
	gpuvis_trace_duration_printf(-1.5f, "%s", name);
	gpuvis_trace_begin_ctx_printf(ctx, "%s", name);
	gpuvis_trace_end_ctx_printf(ctx, "%s", name);

	va_start(args, format);
	if (ctx == 0)
		gpuvis_trace_vprintf(format, args);
	else if (ctx == 1)
		gpuvis_trace_duration_vprintf(1, format, args);
	else if (ctx == 2)
		gpuvis_trace_begin_ctx_vprintf(ctx, format, args);
	else
		gpuvis_trace_end_ctx_vprintf(ctx, format, args);
	va_end(args);
	gpuvis_trace_shutdown();
}

void use_opengl(void *(*load)(const char *), double ppm)
{
	struct tracemark_gl *gl = TRACEMARK_GL_CREATE("main", load);

	TRACEMARK_GL_SET_DRIFT(gl, ppm);
	{
		TRACEMARK_GL_ZONE(gl, "outer");
		TRACEMARK_GL_ZONE_STACK(gl, "inner");
	}
	TRACEMARK_GL_COLLECT(gl);
	TRACEMARK_GL_DESTROY(gl);
}

void use_vulkan(PFN_vkGetInstanceProcAddr load, VkInstance instance, VkPhysicalDevice physical,
		VkDevice device, VkQueue queue, uint32_t family, VkCommandBuffer commands)
{
	struct tracemark_vk *vk =
		TRACEMARK_VK_CREATE("graphics", load, instance, physical, device, queue, family);

	TRACEMARK_VK_SET_DRIFT(vk, -2.5);
	{
		TRACEMARK_VK_ZONE(vk, commands, "outer");
		TRACEMARK_VK_ZONE_STACK(vk, commands, "inner");
	}
	TRACEMARK_VK_COLLECT(vk);
	TRACEMARK_VK_DESTROY(vk);
}
