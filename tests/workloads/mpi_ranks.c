// mpi_ranks MODE: an MPI program for either MPI. Build it with -rdynamic.
//   sum     adds up the ranks' numbers, and passes them through each node's shared memory
//   abort   the last rank calls MPI_Abort with 7, while the others wait at a barrier
//   crash   the last rank is killed instead
//   leave   the last rank exits with 0 instead
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Ranks spin while they wait, and here there are more of them than cores. These two stand in for
// the functions that Open MPI (with mpi_yield_when_idle) and MPICH call in their loops.
int sched_yield(void) {
  const char* pause = getenv("IDLE_MICROSECONDS");
  return usleep(pause ? atoi(pause) : 1000);
}

unsigned ucp_worker_progress(void* worker) {
  static unsigned (*progress)(void*);
  if (!progress) progress = (unsigned (*)(void*))dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = progress(worker);
  if (events == 0) sched_yield();
  return events;
}

// Returns the sum of what the node's ranks stored, as its first rank reads it from their memory.
static long add_in_shared_memory(MPI_Comm node, long own) {
  int local, neighbours, unit;
  long *slot, sum = 0;
  MPI_Aint bytes;
  MPI_Win window;
  MPI_Comm_rank(node, &local);
  MPI_Comm_size(node, &neighbours);
  MPI_Win_allocate_shared(sizeof own, sizeof own, MPI_INFO_NULL, node, &slot, &window);
  MPI_Win_fence(0, window);
  *slot = own;
  MPI_Win_fence(0, window);
  for (int other = 0; local == 0 && other < neighbours; ++other) {
    MPI_Win_shared_query(window, other, &bytes, &unit, &slot);
    sum += *slot;
  }
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  return sum;
}

static void add_up(int rank, int size) {
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const long shared = add_in_shared_memory(node, rank + 1);
  long own[3] = {rank + 1, shared, shared != 0}, all[3];
  MPI_Allreduce(own, all, 3, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (all[0] != (long)size * (size + 1) / 2) MPI_Abort(MPI_COMM_WORLD, 9);
  if (rank == 0) printf("ranks=%d sum=%ld shared=%ld nodes=%ld\n", size, all[0], all[1], all[2]);
  MPI_Comm_free(&node);
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mode = argc > 1 ? argv[1] : "sum";
  if (strcmp(mode, "sum") == 0) {
    add_up(rank, size);
  } else {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1 && strcmp(mode, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == size - 1 && strcmp(mode, "crash") == 0) raise(SIGKILL);
    if (rank == size - 1) _exit(0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
