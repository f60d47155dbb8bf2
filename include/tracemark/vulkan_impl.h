/* SPDX-License-Identifier: MIT */
/*
 * The functions behind <tracemark/vulkan.h>: include that. They are here, in
 * the part of C that is also C++, so that the library builds without Vulkan.
 *
 * A query must be reset between uses, which cannot be done in a render pass and
 * needs a feature on the host. So we submit resets of our own, a batch at a
 * time, and hand out those queries again once a fence says that it has run.
 */
#ifndef TRACEMARK_VULKAN_IMPL_H
#define TRACEMARK_VULKAN_IMPL_H

#include <stdlib.h>
#include <string.h>

#include <tracemark/gpu.h>
#include <vulkan/vulkan.h>

#define TRACEMARK_VK_RESET_BATCH_ (TRACEMARK_GPU_SLOTS / 8)
/* After a begin and an end for each slot comes a query for reading the clock. */
#define TRACEMARK_VK_CLOCK_QUERY_ (2 * TRACEMARK_GPU_SLOTS)

/* clang-format off */
#define TRACEMARK_VK_FUNCTIONS_(X)                                                    \
	X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                 \
	X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers)          \
	X(BeginCommandBuffer) X(EndCommandBuffer) X(QueueSubmit)                      \
	X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences)                \
	X(CmdResetQueryPool) X(CmdWriteTimestamp)
/* clang-format on */
#define TRACEMARK_VK_MEMBER_(name) PFN_vk##name name;
#define TRACEMARK_VK_LOAD_(name) vk->name = (PFN_vk##name)load(vk->device, "vk" #name);

struct tracemark_vk {
	struct tracemark_gpu *gpu;
	VkDevice device;
	VkQueue queue;
	VkQueryPool queries;
	VkCommandPool pool;
	VkCommandBuffer commands;
	VkFence fence;
	bool submitted; /* commands, and the fence has not been seen since */

	/* Slots that were collected; the first resetting of them are in commands. */
	uint32_t spent[TRACEMARK_GPU_SLOTS];
	uint32_t spent_count, resetting;

	TRACEMARK_VK_FUNCTIONS_(TRACEMARK_VK_MEMBER_)
	PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestampsEXT; /* or NULL */
};

struct tracemark_vk_zone {
	struct tracemark_vk *vk; /* NULL if the zone is not recorded */
	VkCommandBuffer commands;
	uint32_t slot;
};

#define TRACEMARK_VK_INFO_(info, type) \
	(memset(&(info), 0, sizeof(info)), (info).sType = VK_STRUCTURE_TYPE_##type)

TRACEMARK_INLINE bool tracemark_vk_record_(struct tracemark_vk *vk)
{
	VkCommandBufferBeginInfo begin;

	TRACEMARK_VK_INFO_(begin, COMMAND_BUFFER_BEGIN_INFO);
	begin.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
	return vk->BeginCommandBuffer(vk->commands, &begin) == VK_SUCCESS;
}

TRACEMARK_INLINE bool tracemark_vk_submit_(struct tracemark_vk *vk)
{
	VkSubmitInfo submit;

	TRACEMARK_VK_INFO_(submit, SUBMIT_INFO);
	submit.commandBufferCount = 1;
	submit.pCommandBuffers = &vk->commands;
	vk->submitted = vk->EndCommandBuffer(vk->commands) == VK_SUCCESS &&
			vk->ResetFences(vk->device, 1, &vk->fence) == VK_SUCCESS &&
			vk->QueueSubmit(vk->queue, 1, &submit, vk->fence) == VK_SUCCESS;
	return vk->submitted;
}

/* Whether what we last submitted has run. */
TRACEMARK_INLINE bool tracemark_vk_wait_(struct tracemark_vk *vk, uint64_t timeout_ns)
{
	if (vk->submitted &&
	    vk->WaitForFences(vk->device, 1, &vk->fence, VK_TRUE, timeout_ns) == VK_SUCCESS)
		vk->submitted = false;
	return !vk->submitted;
}

TRACEMARK_INLINE bool tracemark_vk_results_(struct tracemark_vk *vk, uint32_t first, uint32_t count,
					    uint64_t *ticks)
{
	return vk->GetQueryPoolResults(vk->device, vk->queries, first, count,
				       count * sizeof(*ticks), ticks, sizeof(*ticks),
				       VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}

TRACEMARK_INLINE bool tracemark_vk_read_clock_(void *context, uint64_t *ticks)
{
	struct tracemark_vk *vk = (struct tracemark_vk *)context;
	VkCalibratedTimestampInfoEXT info;
	uint64_t deviation;

	TRACEMARK_VK_INFO_(info, CALIBRATED_TIMESTAMP_INFO_EXT);
	info.timeDomain = VK_TIME_DOMAIN_DEVICE_EXT;
	return vk->GetCalibratedTimestampsEXT(vk->device, 1, &info, ticks, &deviation) ==
	       VK_SUCCESS;
}

TRACEMARK_INLINE bool tracemark_vk_query_clock_(void *context, uint64_t *ticks)
{
	struct tracemark_vk *vk = (struct tracemark_vk *)context;

	if (!tracemark_vk_record_(vk))
		return false;
	vk->CmdResetQueryPool(vk->commands, vk->queries, TRACEMARK_VK_CLOCK_QUERY_, 1);
	vk->CmdWriteTimestamp(vk->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->queries,
			      TRACEMARK_VK_CLOCK_QUERY_);
	return tracemark_vk_submit_(vk) && tracemark_vk_wait_(vk, UINT64_MAX) &&
	       tracemark_vk_results_(vk, TRACEMARK_VK_CLOCK_QUERY_, 1, ticks);
}

TRACEMARK_INLINE bool tracemark_vk_read_zone_(void *context, uint32_t slot, uint64_t ticks[2])
{
	struct tracemark_vk *vk = (struct tracemark_vk *)context;

	if (!tracemark_vk_results_(vk, 2 * slot, 2, ticks))
		return false;
	vk->spent[vk->spent_count++] = slot;
	return true;
}

TRACEMARK_INLINE void tracemark_vk_recycle_(struct tracemark_vk *vk)
{
	uint32_t i;

	if (!tracemark_vk_wait_(vk, 0))
		return;
	for (i = 0; i < vk->resetting; i++)
		tracemark_gpu_release(vk->gpu, vk->spent[i]);
	vk->spent_count -= vk->resetting;
	memmove(vk->spent, vk->spent + vk->resetting, vk->spent_count * sizeof(vk->spent[0]));
	vk->resetting = 0;

	if (vk->spent_count < TRACEMARK_VK_RESET_BATCH_ || !tracemark_vk_record_(vk))
		return;
	for (i = 0; i < vk->spent_count; i++)
		vk->CmdResetQueryPool(vk->commands, vk->queries, 2 * vk->spent[i], 2);
	if (tracemark_vk_submit_(vk))
		vk->resetting = vk->spent_count;
}

TRACEMARK_INLINE bool tracemark_vk_make_objects_(struct tracemark_vk *vk, uint32_t family)
{
	VkQueryPoolCreateInfo queries;
	VkCommandPoolCreateInfo pool;
	VkCommandBufferAllocateInfo commands;
	VkFenceCreateInfo fence;

	TRACEMARK_VK_INFO_(queries, QUERY_POOL_CREATE_INFO);
	queries.queryType = VK_QUERY_TYPE_TIMESTAMP;
	queries.queryCount = TRACEMARK_VK_CLOCK_QUERY_ + 1;
	TRACEMARK_VK_INFO_(pool, COMMAND_POOL_CREATE_INFO);
	pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
	pool.queueFamilyIndex = family;
	TRACEMARK_VK_INFO_(fence, FENCE_CREATE_INFO);
	if (vk->CreateQueryPool(vk->device, &queries, NULL, &vk->queries) != VK_SUCCESS ||
	    vk->CreateCommandPool(vk->device, &pool, NULL, &vk->pool) != VK_SUCCESS ||
	    vk->CreateFence(vk->device, &fence, NULL, &vk->fence) != VK_SUCCESS)
		return false;

	TRACEMARK_VK_INFO_(commands, COMMAND_BUFFER_ALLOCATE_INFO);
	commands.commandPool = vk->pool;
	commands.commandBufferCount = 1;
	if (vk->AllocateCommandBuffers(vk->device, &commands, &vk->commands) != VK_SUCCESS ||
	    !tracemark_vk_record_(vk))
		return false;
	vk->CmdResetQueryPool(vk->commands, vk->queries, 0, queries.queryCount);
	return tracemark_vk_submit_(vk) && tracemark_vk_wait_(vk, UINT64_MAX);
}

/* 0 if the family has no timestamps, or is one that cannot reset queries. */
TRACEMARK_INLINE uint32_t tracemark_vk_valid_bits_(PFN_vkGetInstanceProcAddr load,
						   VkInstance instance,
						   VkPhysicalDevice physical_device,
						   uint32_t family)
{
	PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
		(PFN_vkGetPhysicalDeviceQueueFamilyProperties)load(
			instance, "vkGetPhysicalDeviceQueueFamilyProperties");
	VkQueueFamilyProperties families[32];
	uint32_t count = sizeof(families) / sizeof(families[0]);

	get_families(physical_device, &count, families);
	if (family >= count ||
	    !(families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
		return 0;
	return families[family].timestampValidBits;
}

TRACEMARK_INLINE void tracemark_vk_load_(struct tracemark_vk *vk, PFN_vkGetDeviceProcAddr load)
{
	/* The KHR extension is the EXT one under another name, which older headers lack. */
	PFN_vkVoidFunction calibrated = load(vk->device, "vkGetCalibratedTimestampsKHR");

	if (!calibrated)
		calibrated = load(vk->device, "vkGetCalibratedTimestampsEXT");
	vk->GetCalibratedTimestampsEXT = (PFN_vkGetCalibratedTimestampsEXT)calibrated;
	TRACEMARK_VK_FUNCTIONS_(TRACEMARK_VK_LOAD_)
}

TRACEMARK_INLINE void tracemark_vk_destroy(struct tracemark_vk *vk)
{
	if (!vk)
		return;
	if (vk->gpu)
		tracemark_gpu_collect(vk->gpu);
	tracemark_gpu_destroy(vk->gpu);
	tracemark_vk_wait_(vk, UINT64_MAX);
	vk->DestroyFence(vk->device, vk->fence, NULL);
	vk->DestroyCommandPool(vk->device, vk->pool, NULL);
	vk->DestroyQueryPool(vk->device, vk->queries, NULL);
	free(vk);
}

TRACEMARK_INLINE struct tracemark_vk *tracemark_vk_create(
	const char *name, PFN_vkGetInstanceProcAddr load, VkInstance instance,
	VkPhysicalDevice physical_device, VkDevice device, VkQueue queue, uint32_t family)
{
	struct tracemark_vk *vk = (struct tracemark_vk *)calloc(1, sizeof(*vk));
	VkPhysicalDeviceProperties properties;
	struct tracemark_gpu_source source;

	if (!vk)
		return NULL;
	vk->device = device;
	vk->queue = queue;
	tracemark_vk_load_(vk, (PFN_vkGetDeviceProcAddr)load(instance, "vkGetDeviceProcAddr"));
	((PFN_vkGetPhysicalDeviceProperties)load(instance, "vkGetPhysicalDeviceProperties"))(
		physical_device, &properties);

	memset(&source, 0, sizeof(source));
	source.size = sizeof(source);
	source.context = vk;
	source.tick_ns = (double)properties.limits.timestampPeriod;
	source.valid_bits = tracemark_vk_valid_bits_(load, instance, physical_device, family);
	source.needs_reset = true;
	source.clock_stalls = !vk->GetCalibratedTimestampsEXT;
	source.read_clock =
		source.clock_stalls ? tracemark_vk_query_clock_ : tracemark_vk_read_clock_;
	source.read_zone = tracemark_vk_read_zone_;
	if (source.valid_bits && tracemark_vk_make_objects_(vk, family))
		vk->gpu = tracemark_gpu_create("Vulkan", name, &source);
	if (vk->gpu)
		return vk;
	tracemark_vk_destroy(vk);
	return NULL;
}

/* Begin and end also serve a zone that is not a scope. */
TRACEMARK_INLINE struct tracemark_vk_zone tracemark_vk_begin(const struct tracemark_site *site,
							     struct tracemark_vk *vk,
							     VkCommandBuffer commands,
							     bool with_stack)
{
	struct tracemark_vk_zone zone = { NULL, commands, TRACEMARK_GPU_NO_SLOT };

	if (vk && tracemark_enabled())
		zone.slot = tracemark_gpu_begin(vk->gpu, site, with_stack);
	if (zone.slot == TRACEMARK_GPU_NO_SLOT)
		return zone;
	/* When all earlier commands are done, so that neighbours do not overlap. */
	vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->queries,
			      2 * zone.slot);
	zone.vk = vk;
	return zone;
}

TRACEMARK_INLINE void tracemark_vk_end(const struct tracemark_vk_zone *zone)
{
	if (!zone->vk)
		return;
	zone->vk->CmdWriteTimestamp(zone->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
				    zone->vk->queries, 2 * zone->slot + 1);
	tracemark_gpu_end(zone->vk->gpu, zone->slot);
}

TRACEMARK_INLINE void tracemark_vk_collect(struct tracemark_vk *vk)
{
	if (!vk)
		return;
	tracemark_gpu_collect(vk->gpu);
	tracemark_vk_recycle_(vk);
}

TRACEMARK_INLINE void tracemark_vk_set_drift(struct tracemark_vk *vk, double ppm)
{
	if (vk)
		tracemark_gpu_set_drift(vk->gpu, ppm);
}

#endif
