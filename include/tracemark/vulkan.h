/* SPDX-License-Identifier: MIT */
/*
 * Times Vulkan commands on the GPU. It needs Vulkan 1.0 and no feature; with
 * VK_EXT_calibrated_timestamps enabled, the clocks are kept in step.
 *
 *	struct tracemark_vk *vk = TRACEMARK_VK_CREATE("graphics", vkGetInstanceProcAddr,
 *			instance, physical_device, device, queue, queue_family);
 *	{
 *		TRACEMARK_VK_ZONE(vk, commands, "shadows");
 *		vkCmdDraw(commands, ...);
 *	}
 *	TRACEMARK_VK_COLLECT(vk);	once a frame
 *	TRACEMARK_VK_DESTROY(vk);	once the queue is idle
 *
 * Zones may be recorded on any thread, in command buffers that are then
 * submitted once. CREATE, COLLECT and DESTROY use the queue, so no other thread
 * may at that time. Where timestamps cannot be had, CREATE gives NULL, with
 * which the other macros do nothing.
 */
#ifndef TRACEMARK_VULKAN_H
#define TRACEMARK_VULKAN_H

#include <tracemark/gpu.h>

struct tracemark_vk;

#ifndef TRACEMARK_DISABLE

#include <tracemark/vulkan_impl.h>

/* The track is "Vulkan name". This waits for the queue, so do it at start-up. */
#define TRACEMARK_VK_CREATE(name, get_instance_proc_addr, instance, physical_device, device, \
			    queue, family)                                                   \
	tracemark_vk_create(name, get_instance_proc_addr, instance, physical_device, device, \
			    queue, family)
#define TRACEMARK_VK_DESTROY(vk) tracemark_vk_destroy(vk)

/* Times the commands that are recorded from here to the end of the scope. */
#define TRACEMARK_VK_ZONE(vk, commands, name) TRACEMARK_VK_SCOPE_(vk, commands, name, false)
#define TRACEMARK_VK_ZONE_STACK(vk, commands, name) TRACEMARK_VK_SCOPE_(vk, commands, name, true)

/* Records the zones that the GPU has finished, and never waits for it. */
#define TRACEMARK_VK_COLLECT(vk) tracemark_vk_collect(vk)

/* For a GPU clock that runs fast by so many parts per million, or slow if negative. */
#define TRACEMARK_VK_SET_DRIFT(vk, ppm) tracemark_vk_set_drift(vk, ppm)

#define TRACEMARK_VK_SCOPE_(vk, commands, name, with_stack)                                 \
	TRACEMARK_GPU_SCOPE_(__COUNTER__, name, struct tracemark_vk_zone, tracemark_vk_end, \
			     tracemark_vk_begin, vk, commands, with_stack)

#else /* TRACEMARK_DISABLE */

#define TRACEMARK_VK_CREATE(name, get_instance_proc_addr, instance, physical_device, device,  \
			    queue, family)                                                    \
	(TRACEMARK_UNUSED_(((void)(name), (void)(get_instance_proc_addr), (void)(instance),   \
			    (void)(physical_device), (void)(device), (void)(queue), family)), \
	 (struct tracemark_vk *)0)
#define TRACEMARK_VK_DESTROY(vk) TRACEMARK_UNUSED_(vk)
#define TRACEMARK_VK_ZONE(vk, commands, name) \
	TRACEMARK_UNUSED_SCOPE_(__COUNTER__, ((void)(vk), (void)(commands), "" name))
#define TRACEMARK_VK_ZONE_STACK(vk, commands, name) TRACEMARK_VK_ZONE(vk, commands, name)
#define TRACEMARK_VK_COLLECT(vk) TRACEMARK_UNUSED_(vk)
#define TRACEMARK_VK_SET_DRIFT(vk, ppm) TRACEMARK_UNUSED_(((void)(vk), ppm))

#endif /* TRACEMARK_DISABLE */

#endif
