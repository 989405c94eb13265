# A job fills its nodes in order, and leaves each later one a core. Its tasks are
# then laid out anew on the CPUs that it has.
while read -r request; do
    echo "$request:" $(quiet salloc $request printenv SLURM_TASKS_PER_NODE SLURM_JOB_CPUS_PER_NODE SLURM_NTASKS)
    await prints '' squeue -h
done <<'END'
-N2 -n8
-N2 -n5
-n17
-N3 -n8 -c3
-N2 -n6 -c3 --ntasks-per-core=1
-N2 -n8 --exclusive
-N2 -n8 --spread-job
-N2-4 -n20
-N-2
-N2-4 --use-min-nodes
-N2-4 -n40 --use-min-nodes
-N2 --hint=nomultithread
-N1 -B 2:2:1
-w n[2-4] -n2
-w n[2-4] -N1-2
-N2 -n12 --gpus=3
-N2 -n8 --gpus=2
-n16 --gres=gpu:1
-n40 --gres=gpu:1
-n8 --gres=gpu:2 --cpus-per-gpu=2
--gpus=5 --cpus-per-gpu=2
-N2 --ntasks-per-gpu=2
--gpus=2 --ntasks-per-tres=2
-p pergpu --gres=gpu:2 -c2
END
