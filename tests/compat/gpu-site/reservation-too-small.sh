# A job that its reservation's nodes could never run is refused.
undo scontrol delete ReservationName=one
scontrol create reservation ReservationName=one StartTime=now Duration=10 Users="$USER" Nodes=n1
for option in -N2 -n17 --gpus=5 --nodelist=n2; do
    refused 'node configuration is not available' sbatch --reservation=one "$option" --wrap true
done
submit job --reservation=one -n16 --gpus=4 --wrap true
await_end "$job"
