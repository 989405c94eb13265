# The flags that say where and from when a reservation holds: ANY_NODES, PART_NODES and FORCE_START.
undo scontrol delete ReservationName=r
undo scontrol update PartitionName=pergpu 'Nodes=n[1-4]'
create() { scontrol create reservation ReservationName=r StartTime=now Duration=30 Users="$USER" "$@"; }
shown() { fields reservation r Nodes Flags State; }
delete() { await scontrol delete ReservationName=r; }

create Nodes=n2 Flags=ANY_NODES && shown
srun --reservation=r -w n3 printenv SLURM_JOB_NODELIST
srun --reservation=r -N4 printenv SLURM_JOB_NODELIST | uniq
show quiet srun -I -w n2 true
scontrol update ReservationName=r Flags-=ANY_NODES && shown
refused 'configuration is not available' sbatch --reservation=r -N2 --wrap true
delete

for words in PartitionName=pergpu Nodes=ALL 'Nodes=n1 PartitionName=pergpu'; do
    # shellcheck disable=SC2086
    refused 'PART_NODES flag requires' create Flags=PART_NODES $words
done
scontrol update PartitionName=pergpu 'Nodes=n[1-2]'
create Flags=PART_NODES Nodes=ALL PartitionName=pergpu && shown
scontrol update PartitionName=pergpu 'Nodes=n[2-4]'
await prints 'Nodes=n[2-4]' fields reservation r Nodes
scontrol update ReservationName=r Nodes=n2 && shown
delete

refused 'Invalid time specified' create Nodes=n1 StartTime=now-20minutes Flags=DAILY
refused 'FORCE_START flag requires' create Nodes=n1 StartTime=now-20minutes Flags=FORCE_START
create Nodes=n1 StartTime=now-5minutes && shown && delete
create Nodes=n1 StartTime=now-20minutes Flags=DAILY,FORCE_START && shown
scontrol update ReservationName=r Flags-=DAILY && shown
