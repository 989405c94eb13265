/* Stands in for NVIDIA's library. Files, named by variables, say what it finds:
 *   GPU_LIST   a line "MINOR MODEL" for each GPU, in the library's order; without it, one GPU.
 *              Those with odd minors are attached to NUMA node 1
 *   GPU_BUSES  is not a file: a digit for each minor, its bus; without it, they are in that order
 *   GPU_CPUS   likewise: the one CPU that is near each; without it, the library does not say
 *   GPU_USER   a line "PID [MINOR [BYTES]]" for each process; a GPU that has one is 90% busy
 *   GPU_STALL  while it exists, the library does not start, and writes "stalled" into it */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kMostGpus = 8 };

struct Gpu {
  unsigned minor;
  char model[64];
};

struct Process {
  unsigned pid;
  uint64_t bytes;
  unsigned instances[2];
};

static struct Gpu gpus[kMostGpus] = {{0, "Fake"}};
static unsigned gpu_count = 1;

static FILE* open_named_by(const char* variable, const char* mode) {
  return getenv(variable) != NULL ? fopen(getenv(variable), mode) : NULL;
}

int nvmlInit_v2(void) {
  FILE* file = open_named_by("GPU_STALL", "r+");
  if (file != NULL) {
    fputs("stalled", file);
    fclose(file);
    while (access(getenv("GPU_STALL"), F_OK) == 0) usleep(100000);
  }
  if (getenv("GPU_LIST") == NULL) return 0;
  file = open_named_by("GPU_LIST", "r");
  if (file == NULL) return 9;
  gpu_count = 0;
  while (gpu_count < kMostGpus &&
         fscanf(file, "%u %63[^\n]", &gpus[gpu_count].minor, gpus[gpu_count].model) == 2) {
    ++gpu_count;
  }
  return fclose(file);
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = gpu_count;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct Gpu** gpu) {
  *gpu = &gpus[index % kMostGpus];
  return index >= gpu_count;
}

int nvmlDeviceGetMinorNumber(struct Gpu* gpu, unsigned* minor) {
  *minor = gpu->minor;
  return 0;
}

int nvmlDeviceGetMemoryAffinity(struct Gpu* gpu, unsigned size, unsigned long* nodes,
                                unsigned scope) {
  if (size == 0 || scope != 0) return 2;
  *nodes = 1UL << gpu->minor % 2;
  return 0;
}

static int digit_for(struct Gpu* gpu, const char* variable) {
  const char* digits = getenv(variable);
  return digits != NULL && gpu->minor < strlen(digits) ? digits[gpu->minor] - '0' : -1;
}

int nvmlDeviceGetCpuAffinity(struct Gpu* gpu, unsigned size, unsigned long* cpus) {
  if (size == 0 || digit_for(gpu, "GPU_CPUS") < 0) return 3;
  *cpus = 1UL << digit_for(gpu, "GPU_CPUS");
  return 0;
}

int nvmlDeviceGetPciInfo_v3(struct Gpu* gpu, unsigned* words) {
  if (digit_for(gpu, "GPU_BUSES") < 0) return 3;
  words[5] = digit_for(gpu, "GPU_BUSES");
  return 0;
}

int nvmlDeviceGetName(struct Gpu* gpu, char* text, unsigned size) {
  return snprintf(text, size, "%s", gpu->model) < 0;
}

int nvmlDeviceGetUUID(struct Gpu* gpu, char* text, unsigned size) {
  return snprintf(text, size, "GPU-fake-%u", gpu->minor) < 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(struct Gpu* gpu, unsigned* count,
                                            struct Process* processes) {
  const unsigned room = *count;
  *count = 0;
  FILE* file = open_named_by("GPU_USER", "r");
  if (file == NULL) return 0;
  for (char line[128]; *count < room && fgets(line, sizeof line, file) != NULL;) {
    unsigned pid = 0;
    unsigned minor = 0;
    unsigned long long bytes = 0;
    if (sscanf(line, "%u %u %llu", &pid, &minor, &bytes) >= 1 && minor == gpu->minor)
      processes[(*count)++] = (struct Process){pid, bytes, {0, 0}};
  }
  return fclose(file);
}

int nvmlDeviceGetUtilizationRates(struct Gpu* gpu, unsigned* percent) {
  struct Process first;
  unsigned count = 1;
  nvmlDeviceGetComputeRunningProcesses_v3(gpu, &count, &first);
  *percent = count != 0 ? 90 : 0;
  return 0;
}
