/* Stands in for NVIDIA's library: one busy GPU, used by the process whose id is in $GPU_USER. */
#include <stdio.h>
#include <stdlib.h>

int nvmlInit_v2(void) { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  *device = NULL;
  return index != 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* device, unsigned* count, unsigned* first_pid) {
  FILE* file = fopen(getenv("GPU_USER"), "r");
  *count = file != NULL && fscanf(file, "%u", first_pid) == 1;
  return device != NULL;
}

int nvmlDeviceGetUtilizationRates(void* device, unsigned* percent) {
  *percent = 90;
  return device != NULL;
}
