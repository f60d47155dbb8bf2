// SPDX-License-Identifier: MIT
/*
 * GPU zones with Vulkan, on the first device and with no window. Link with -lvulkan.
 *
 *	vulkan [FRAMES [plain]]		"plain" does without calibrated timestamps
 */
#include <stdio.h>
#include <stdlib.h>

#include <tracemark/vulkan.h>
#include <vulkan/vulkan.h>

#define BUFFER_BYTES (1 << 20)
#define QUEUE_FAMILY 0

#define CHECK(call)                                            \
	do {                                                   \
		if ((call) < VK_SUCCESS) {                     \
			fprintf(stderr, "%s failed\n", #call); \
			exit(1);                               \
		}                                              \
	} while (0)

static VkInstance instance;
static VkPhysicalDevice physical_device;
static VkDevice device;
static VkQueue queue;
static VkBuffer buffer;
static VkCommandBuffer commands;

static void open_device(bool calibrated)
{
	const char *const needed = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
	const char *wanted = "VK_KHR_calibrated_timestamps";
	const float priority = 1;
	VkInstanceCreateInfo instance_info = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					       .enabledExtensionCount = 1,
					       .ppEnabledExtensionNames = &needed };
	VkDeviceQueueCreateInfo queue_info = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					       .queueFamilyIndex = QUEUE_FAMILY, .queueCount = 1,
					       .pQueuePriorities = &priority };
	VkDeviceCreateInfo device_info = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
					   .queueCreateInfoCount = 1,
					   .pQueueCreateInfos = &queue_info,
					   .enabledExtensionCount = calibrated,
					   .ppEnabledExtensionNames = &wanted };
	uint32_t count = 1;

	CHECK(vkCreateInstance(&instance_info, NULL, &instance));
	CHECK(vkEnumeratePhysicalDevices(instance, &count, &physical_device));
	if (vkCreateDevice(physical_device, &device_info, NULL, &device) != VK_SUCCESS) {
		wanted = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
		CHECK(vkCreateDevice(physical_device, &device_info, NULL, &device));
	}
	vkGetDeviceQueue(device, QUEUE_FAMILY, 0, &queue);
}

static void make_buffer(void)
{
	VkBufferCreateInfo buffer_info = { VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
					   .size = BUFFER_BYTES,
					   .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT };
	VkMemoryAllocateInfo memory_info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO };
	VkMemoryRequirements needs;
	VkDeviceMemory memory;

	CHECK(vkCreateBuffer(device, &buffer_info, NULL, &buffer));
	vkGetBufferMemoryRequirements(device, buffer, &needs);
	memory_info.allocationSize = needs.size;
	memory_info.memoryTypeIndex = (uint32_t)__builtin_ctz(needs.memoryTypeBits);
	CHECK(vkAllocateMemory(device, &memory_info, NULL, &memory));
	CHECK(vkBindBufferMemory(device, buffer, memory, 0));
}

static void make_command_buffer(void)
{
	VkCommandPoolCreateInfo pool_info = {
		VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
		.queueFamilyIndex = QUEUE_FAMILY
	};
	VkCommandBufferAllocateInfo commands_info = {
		VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1
	};

	CHECK(vkCreateCommandPool(device, &pool_info, NULL, &commands_info.commandPool));
	CHECK(vkAllocateCommandBuffers(device, &commands_info, &commands));
}

static void record_passes(struct tracemark_vk *zones)
{
	TRACEMARK_VK_ZONE(zones, commands, "passes");

	{
		TRACEMARK_VK_ZONE(zones, commands, "clear");
		vkCmdFillBuffer(commands, buffer, 0, BUFFER_BYTES / 2, 0);
	}
	{
		TRACEMARK_VK_ZONE_STACK(zones, commands, "fill");
		vkCmdFillBuffer(commands, buffer, BUFFER_BYTES / 2, BUFFER_BYTES / 2, 1);
	}
}

static void submit_and_wait(void)
{
	VkSubmitInfo submit = { VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
				.pCommandBuffers = &commands };
	TRACEMARK_FUNC();

	CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
	CHECK(vkQueueWaitIdle(queue));
}

int main(int argc, char **argv)
{
	VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };
	long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
	struct tracemark_vk *zones;

	open_device(argc < 3);
	make_buffer();
	make_command_buffer();
	zones = TRACEMARK_VK_CREATE("graphics", vkGetInstanceProcAddr, instance, physical_device,
				    device, queue, QUEUE_FAMILY);

	while (frames-- > 0) {
		CHECK(vkBeginCommandBuffer(commands, &begin));
		record_passes(zones);
		CHECK(vkEndCommandBuffer(commands));
		submit_and_wait();
		TRACEMARK_VK_COLLECT(zones);
	}

	TRACEMARK_VK_DESTROY(zones);
	return 0;
}
