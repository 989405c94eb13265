// fill_slurm COUNT SCRIPT-TEXT: submits held jobs to Slurm through its library, which is the
// quickest way that it has. bench/speed compiles this when it needs it.
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <unistd.h>

extern char** environ;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  slurm_init(NULL);
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  job.name = "job.sh";
  job.script = argv[2];
  job.std_out = "/dev/null";
  job.work_dir = getcwd(NULL, 0);
  job.user_id = getuid();
  job.group_id = getgid();
  job.priority = 0;
  job.environment = environ;
  while (environ[job.env_size] != NULL) ++job.env_size;
  for (long left = atol(argv[1]); left > 0; --left) {
    submit_response_msg_t* answer = NULL;
    if (slurm_submit_batch_job(&job, &answer) != SLURM_SUCCESS) {
      slurm_perror("fill_slurm");
      return 1;
    }
    slurm_free_submit_response_response_msg(answer);
  }
  return 0;
}
