// Calls a function that the simulator does not model, and one that the card lacks. With an argument it then waits.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (!nvml) {
    return 1;
  }
  int (*init)(void) = dlsym(nvml, "nvmlInit_v2");
  int (*get_version)(char *, unsigned) = dlsym(nvml, "nvmlSystemGetDriverVersion");
  int (*get_device)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
  int (*get_fan_speed)(void *, unsigned *) = dlsym(nvml, "nvmlDeviceGetFanSpeed");
  int (*clear_accounting)(void *) = dlsym(nvml, "nvmlDeviceClearAccountingPids");
  char version[80];
  void *device;
  unsigned speed;
  if (init() || get_version(version, sizeof version) || get_device(0, &device)) {
    return 1;
  }
  get_fan_speed(device, &speed);
  clear_accounting(device);
  puts(version);
  fflush(stdout);
  return argc > 1 ? pause() : 0;
}
