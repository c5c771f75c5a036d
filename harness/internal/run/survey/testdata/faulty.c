// An NVML library of one GPU, in which each call has a fault or an oddity of its own.
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, VERSION_MISMATCH = 25, UNKNOWN = 999 };

static int users;
static void *volatile kept;

int nvmlInit_v2(void) {
	if (users++ == 0) kept = malloc(1000); // leaked only by a real start
	return SUCCESS;
}

int nvmlShutdown(void) { users--; return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return users ? SUCCESS : UNINITIALIZED; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = &users; return SUCCESS; }
int nvmlDeviceGetUUID(void *device, char *uuid, unsigned length) { strcpy(uuid, "GPU-1a"); return SUCCESS; }
int nvmlDeviceGetSerial(void *device, char *serial, unsigned length) { strcpy(serial, "165"); return SUCCESS; }
int nvmlDeviceGetHandleBySerial(char *serial, void **device) { return strcmp(serial, "165") ? INVALID_ARGUMENT : SUCCESS; }
int nvmlDeviceGetBrand(void *device, int *brand) { return raise(SIGABRT); }
int nvmlDeviceGetIrqNum(void *device, unsigned *irq) { return open("/dev/null", O_RDONLY) < 0 ? UNKNOWN : SUCCESS; }
int nvmlDeviceGetFanSpeed(void *device, unsigned *speed) { kept = malloc(100); return NOT_SUPPORTED; }

int nvmlDeviceGetPowerUsage(void *device, unsigned *power) {
	static int calls;
	if (calls++ == 0) kept = malloc(1 << 20);
	*power = 70000;
	return device == &users ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetBoardId(void *device, unsigned *id) {
	static int calls;
	return calls++ < 4 ? SUCCESS : UNKNOWN;
}

struct memory { unsigned version; unsigned long long total, reserved, free, used; };

int nvmlDeviceGetMemoryInfo_v2(void *device, struct memory *memory) {
	if (memory->version != (sizeof *memory | 2 << 24)) return VERSION_MISMATCH;
	*memory = (struct memory){.total = 1ull << 40, .used = -1ull};
	return SUCCESS;
}

int nvmlDeviceGetGpcClkVfOffset(void *device, int *offset) { *offset = -1; return SUCCESS; }
int nvmlDeviceSetPersistenceMode(void *device, int mode) { abort(); }
