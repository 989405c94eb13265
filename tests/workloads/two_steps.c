/* Ranks of one step add up their numbers through MPI's shared memory. "write" leaves the sum in a
 * segment and in /dev/shm, and "read", in a later step, has every rank check it there. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, sum, stored = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int mine = rank + 1;
  MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const int writes = strcmp(argv[1], "write") == 0;
  int* segment = shmat(shmget(4242, sizeof sum, writes ? IPC_CREAT | 0600 : 0), NULL, 0);
  const int file = shm_open("/two-steps", writes ? O_CREAT | O_RDWR : O_RDWR, 0600);
  if (segment == (void*)-1 || file < 0) MPI_Abort(MPI_COMM_WORLD, 3);
  if (writes && pwrite(file, &sum, sizeof sum, 0) > 0) *segment = sum;
  if (pread(file, &stored, sizeof stored, 0) < 0 || stored != sum || *segment != sum)
    MPI_Abort(MPI_COMM_WORLD, 4);
  if (rank == 0) printf("%s: %d ranks, sum %d\n", argv[1], size, sum);
  return MPI_Finalize();
}
