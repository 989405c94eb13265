// pmi2_ranks [abort]: speaks PMI-2 through Slurm's client library, and prints what it learned.
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) \
  if ((call) != PMI2_SUCCESS) fprintf(stderr, "%s failed\n", #call), exit(2)

int main(int argc, char** argv) {
  int spawned, size, rank, application, found, length;
  char job[256], key[64], value[1024], mapping[1024], leader[1024];
  CHECK(PMI2_Init(&spawned, &size, &rank, &application));
  if (argc > 1 && rank == size - 1) PMI2_Abort(1, argv[1]);
  CHECK(PMI2_Job_GetId(job, sizeof job));
  CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", mapping, sizeof mapping, &found));
  snprintf(value, sizeof value, "%d", rank);
  if (strcmp(getenv("SLURM_LOCALID"), "0") == 0) CHECK(PMI2_Info_PutNodeAttr("leader", value));
  CHECK(PMI2_Info_GetNodeAttr("leader", leader, sizeof leader, &found, 1));
  long sum = 0;
  for (int round = 1; round <= 2; ++round) {
    snprintf(key, sizeof key, "key-%d-%d", round, rank);
    snprintf(value, sizeof value, "%d", round * (rank + 1));
    CHECK(PMI2_KVS_Put(key, value));
    CHECK(PMI2_KVS_Fence());
    for (int other = 0; other < size; ++other) {
      snprintf(key, sizeof key, "key-%d-%d", round, other);
      CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &length));
      sum += atoi(value);
    }
  }
  printf("rank=%d size=%d leader=%s sum=%ld %s\n", rank, size, leader, sum, mapping);
  CHECK(PMI2_Finalize());
  return 0;
}
