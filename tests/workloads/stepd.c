// Stands in for slurmstepd, where no Slurm at hand would run it in a job's own namespaces:
//   stepd MODULE STEP CGROUP SHELL_LINE [SETTING...]
// It calls the module's hooks in Slurm's order, for one task of job 7.
#include <dlfcn.h>
#include <slurm/spank.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const uint32_t kExternStep = 0xFFFFFFFC;
static void* module;
static uint32_t step;
static pid_t task;
static int setting_count;
static char** settings;

spank_context_t spank_context(void) { return S_CTX_REMOTE; }
spank_err_t spank_option_register(spank_t spank, struct spank_option* option) { return 0; }
spank_err_t spank_getenv(spank_t spank, const char* name, char* value, int size) { return 1; }
spank_err_t spank_unsetenv(spank_t spank, const char* name) { return 0; }
void slurm_verbose(const char* format, ...) {}

void slurm_spank_log(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...) {
  va_list arguments;
  va_start(arguments, item);
  uint32_t* value = va_arg(arguments, uint32_t*);
  va_end(arguments);
  *value = 0;
  if (item == S_JOB_ID) *value = 7;
  if (item == S_JOB_STEPID) *value = step;
  if (item == S_JOB_LOCAL_TASK_COUNT) *value = 1;
  if (item == S_TASK_PID) *value = task;
  return 0;
}

static void call(const char* name) {
  int (*hook)(spank_t, int, char**) = dlsym(module, name);
  if (hook(NULL, setting_count, settings) != 0) exit(2);
}

int main(int argc, char** argv) {
  int gate[2];
  module = dlopen(argv[1], RTLD_LAZY);
  if (module == NULL || pipe(gate) != 0) return 2;
  step = strtoul(argv[2], NULL, 0);
  setting_count = argc - 5;
  settings = argv + 5;
  call("slurm_spank_init");
  call("slurm_spank_init_post_opt");
  task = fork();
  if (task == 0) {
    char go;
    if (step != kExternStep) call("slurm_spank_task_init_privileged");
    if (read(gate[0], &go, 1) == 1) execl("/bin/sh", "sh", "-c", argv[4], NULL);
    _exit(2);
  }
  FILE* members = chdir(argv[3]) == 0 ? fopen("cgroup.procs", "w") : NULL;
  if (members == NULL || fprintf(members, "%d", task) < 0 || fclose(members) != 0) return 2;
  call("slurm_spank_task_post_fork");
  int status = 0;
  if (write(gate[1], "", 1) != 1 || waitpid(task, &status, 0) < 0) return 2;
  call("slurm_spank_task_exit");
  call("slurm_spank_exit");
  return status != 0;
}
