# Clients that are generated from Slurm's schema need each of these members.
submit job -N1 -n2 --wrap "srun bash -c 'touch started; $BLOCK'"
await test -e started
members() {
    "${@:2}" --json | python3 -ISc '
import json, sys
def paths(value, path):
    if isinstance(value, dict) and "infinite" not in value:
        return {each for key in value for each in paths(value[key], f"{path}/{key}")}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return paths(value[0], path)
    return {path[1:] + ":" + type(value).__name__}
item = json.load(sys.stdin)[sys.argv[1]][-1]
print(" ".join(sorted(paths(item, "") - {"flags:list"})))' "$1" | fold -s -w 100
}
members jobs squeue -j "$job"
members steps squeue -s "$job.0"
members nodes scontrol show node n1
members partitions scontrol show partition main
squeue --json -j "$job" | python3 -ISc '
import json, sys
[node] = json.load(sys.stdin)["jobs"][0]["job_resources"]["nodes"]["allocation"]
print(node["cpus"], sum(core["status"] == ["ALLOCATED"] for socket in node["sockets"] for core in socket["cores"]))'
touch go
