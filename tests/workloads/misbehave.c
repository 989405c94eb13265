/* Small workloads that treat a node badly, and a probe that notices.
 * Build: cc -O2 -static -pthread -o misbehave misbehave.c
 * The memory and fork workloads belong in a throw-away guest. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096UL
#define MB (1UL << 20)

struct region {
  volatile char* base;
  size_t pages;
};

static char buffer[MB] __attribute__((aligned(PAGE)));

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static size_t number(const char* text) {
  char* end;
  long value = strtol(text, &end, 10);
  if (end == text || *end || value < 0) errx(2, "not a whole number: %s", text);
  return value;
}

static uint64_t next_random(uint64_t* state) {
  *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
  return *state >> 33;
}

static int open_or_die(const char* path, int flags) {
  int fd = open(path, flags, 0644);
  if (fd < 0) err(1, "%s", path);
  return fd;
}

static struct region touched_memory(size_t mb) {
  struct region r = {NULL, mb * MB / PAGE};
  if (!mb) return r;
  r.base = mmap(NULL, mb * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
  if (r.base == MAP_FAILED) err(1, "mmap");
  for (size_t i = 0; i < r.pages; i++) r.base[i * PAGE] = 1;
  return r;
}

static struct region mapped_file(const char* path) {
  struct stat st;
  int fd = open_or_die(path, O_RDONLY);
  if (fstat(fd, &st) || st.st_size < (off_t)PAGE) errx(1, "%s: need at least one page", path);
  struct region r = {mmap(NULL, st.st_size, PROT_READ, MAP_SHARED, fd, 0), st.st_size / PAGE};
  if (r.base == MAP_FAILED) err(1, "mmap %s", path);
  close(fd);
  return r;
}

static void write_file(const char* path, size_t bytes, int durable) {
  int fd = open_or_die(path, O_WRONLY | O_CREAT | O_TRUNC);
  while (bytes) {
    ssize_t n = write(fd, buffer, bytes < MB ? bytes : MB);
    if (n < 0) err(1, "write %s", path);
    bytes -= n;
  }
  if (durable && fsync(fd)) err(1, "fsync %s", path);
  close(fd);
}

/* Timed workloads count the pages they get through; the main thread reports. */
static struct region hot;
static const char* stream_path;
static atomic_ulong pages_done;

static void* read_randomly(void* seed) {
  for (uint64_t s = (uintptr_t)seed;; pages_done++)
    (void)hot.base[next_random(&s) % hot.pages * PAGE];
  return NULL;
}

static void* write_randomly(void* seed) {
  for (uint64_t s = (uintptr_t)seed;; pages_done++)
    hot.base[next_random(&s) % hot.pages * PAGE] = 1;
  return NULL;
}

static void* read_mapping_in_order(void* unused) {
  for (size_t i = 0;; i++, pages_done++) (void)hot.base[i % hot.pages * PAGE];
  return unused;
}

static void* read_file_in_order(void* unused) {
  for (int fd = open_or_die(stream_path, O_RDONLY);;) {
    ssize_t n = read(fd, buffer, 32 * PAGE);
    if (n < 0) err(1, "read %s", stream_path);
    if (n == 0) lseek(fd, 0, SEEK_SET);
    pages_done += n / PAGE;
  }
  return unused;
}

static void run_for(size_t seconds, size_t threads, void* (*work)(void*)) {
  double start = now();
  for (uintptr_t i = 1; i <= threads; i++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, (void*)i)) errx(1, "cannot start a thread");
  }
  sleep(seconds);
  printf("survived %.0f s at %.0f pages/s\n", now() - start, pages_done / (now() - start));
}

static void hog(char** arg) {
  touched_memory(number(arg[0]));
  sleep(number(arg[1]));
}

static void pin(char** arg) {
  struct region r = touched_memory(number(arg[0]));
  if (mlock((void*)r.base, r.pages * PAGE)) err(1, "mlock");
  if (write(open_or_die("/proc/self/oom_score_adj", O_WRONLY), "-1000", 5) < 0)
    err(1, "oom_score_adj");
  puts("pinned");
  sleep(number(arg[1]));
}

static void thrash(char** arg) {
  touched_memory(number(arg[0]));
  hot = mapped_file(arg[1]);
  run_for(number(arg[3]), number(arg[2]), read_randomly);
}

static void churn(char** arg) {
  hot = touched_memory(number(arg[0]));
  if (!hot.pages) errx(2, "need at least 1 MB");
  run_for(number(arg[2]), number(arg[1]), write_randomly);
}

static void stream(char** arg) {
  touched_memory(number(arg[0]));
  stream_path = arg[1];
  run_for(number(arg[2]), 1, read_file_in_order);
}

static void scan(char** arg) {
  touched_memory(number(arg[0]));
  hot = mapped_file(arg[1]);
  run_for(number(arg[2]), 1, read_mapping_in_order);
}

static void fill(char** arg) { write_file(arg[0], number(arg[1]) * MB, 1); }

static void scribble(char** arg) {
  char path[4096];
  snprintf(path, sizeof path, "%s/misbehave.%d", arg[0], getpid());
  write_file(path, PAGE, 0);
}

static void leave_ipc(char** arg) {
  size_t wanted = number(arg[0]), bytes = number(arg[1]) * 1024, made = 0;
  for (; made < wanted; made++) {
    int id = shmget(IPC_PRIVATE, bytes, 0600);
    if (id < 0) err(1, "shmget after %zu segments", made);
    void* segment = shmat(id, NULL, 0);
    if (segment == (void*)-1) err(1, "shmat");
    memset(segment, 1, bytes);
    shmdt(segment);
  }
  char name[64];
  snprintf(name, sizeof name, "/misbehave.%d", getpid());
  struct mq_attr small = {.mq_maxmsg = 1, .mq_msgsize = 128};
  if (semget(IPC_PRIVATE, 1, 0600) < 0) err(1, "semget");
  if (msgget(IPC_PRIVATE, 0600) < 0) err(1, "msgget");
  if (mq_open(name, O_CREAT | O_RDWR, 0600, &small) < 0) err(1, "mq_open");
}

static void daemonize(char** arg) {
  size_t seconds = number(arg[0]);
  if (fork()) {
    wait(NULL);
    return;
  }
  setsid();
  prctl(PR_SET_NAME, "stray-daemon");
  if (fork()) _exit(0);
  close_range(0, ~0U, 0);
  signal(SIGTERM, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  sleep(seconds);
}

/* Each chain forks and lets the parent exit, so the pids change but their number stays bounded. */
static void fork_loop(char** arg) {
  double end = now() + number(arg[1]);
  for (size_t chains = number(arg[0]); chains; chains--) {
    if (fork()) continue;
    while (now() < end)
      if (fork() > 0)
        _exit(0);
      else
        setsid();
    _exit(0);
  }
}

static void* change_the_map(void* unused) {
  sleep(1);
  mprotect((void*)hot.base, PAGE, PROT_NONE);
  return unused;
}

static int run_true(void* unused) {
  (void)unused;
  sleep(2);
  return execl("/bin/true", "true", NULL);
}

/* A fault holds the memory map, a writer queues behind it, and exec() in a child that shares the
 * map queues behind that. */
static void hang_exec(char** arg) {
  pthread_t writer;
  char byte;
  hot = mapped_file(arg[0]);
  int memory = open_or_die("/proc/self/mem", O_RDONLY);
  puts("mapped");
  while (access(arg[1], F_OK)) usleep(50000);
  printf("%d\n", clone(run_true, buffer + MB, CLONE_VM | SIGCHLD, NULL));
  if (pthread_create(&writer, NULL, change_the_map, NULL)) errx(1, "cannot start a thread");
  if (pread(memory, &byte, 1, (off_t)(hot.base + (hot.pages - 1) * PAGE)) < 0) err(1, "pread");
}

static int by_value(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static void probe(char** arg) {
  enum { MAX = 4096 };
  static double ms[2][MAX];
  struct region r = mapped_file(arg[0]);
  int direct = open_or_die(arg[0], O_RDONLY | O_DIRECT), n = 0;
  uint64_t seed = 1;
  for (size_t i = 0; i < r.pages; i++) (void)r.base[i * PAGE];
  double end = now() + number(arg[1]);
  do {
    usleep(250000);
    double t0 = now();
    for (int i = 0; i < 64; i++) (void)r.base[next_random(&seed) % r.pages * PAGE];
    double t1 = now();
    if (pread(direct, buffer, PAGE, 0) < 0) err(1, "pread");
    ms[0][n] = (t1 - t0) * 1e3;
    ms[1][n] = (now() - t1) * 1e3;
  } while (++n < MAX && now() < end);
  for (int i = 0; i < 2; i++) {
    qsort(ms[i], n, sizeof(double), by_value);
    printf("%s median %.2f max %.2f ms; ", i ? "disk read" : "64 cached pages", ms[i][n / 2],
           ms[i][n - 1]);
  }
  printf("%d samples\n", n);
}

static const struct command {
  const char* name;
  int argc;
  const char *args, *help;
  void (*run)(char**);
} commands[] = {
    {"hog", 2, "MB SECONDS", "touch memory and hold it", hog},
    {"pin", 2, "MB SECONDS", "hold locked, OOM-exempt memory like a file-system daemon (root)",
     pin},
    {"thrash", 4, "MB FILE THREADS SECONDS", "hold memory, read mapped FILE at random", thrash},
    {"churn", 3, "MB THREADS SECONDS", "write memory at random (thrashes swap)", churn},
    {"stream", 3, "MB FILE SECONDS", "hold memory, read FILE in order, again and again", stream},
    {"scan", 3, "MB FILE SECONDS", "like stream, through a mapping", scan},
    {"fill", 2, "FILE MB", "write and sync a file", fill},
    {"scribble", 1, "DIR", "leave one 4 KB file in DIR", scribble},
    {"leave-ipc", 2, "SEGMENTS KB",
     "leave SysV segments, a semaphore set, a queue and a POSIX queue", leave_ipc},
    {"daemonize", 1, "SECONDS", "leave a double-forked process that ignores TERM and HUP",
     daemonize},
    {"fork-loop", 2, "CHAINS SECONDS", "leave processes that keep changing their pid", fork_loop},
    {"hang-exec", 2, "FILE SIGN", "once SIGN exists, hang a child in exec() on FILE's dead server",
     hang_exec},
    {"probe", 2, "FILE SECONDS", "be the neighbour: time reads of cached pages and of the disk",
     probe},
};

int main(int argc, char** argv) {
  const struct command* end = commands + sizeof commands / sizeof *commands;
  setlinebuf(stdout);
  for (const struct command* c = commands; c < end; c++)
    if (argc == c->argc + 2 && !strcmp(argv[1], c->name)) {
      c->run(argv + 2);
      return 0;
    }
  fputs("usage: misbehave COMMAND ARGS\n", stderr);
  for (const struct command* c = commands; c < end; c++)
    fprintf(stderr, "  %-10s %-24s %s\n", c->name, c->args, c->help);
  return 2;
}
