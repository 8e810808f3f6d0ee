#!/bin/bash
# Starts a cluster on a Slurm job's nodes, runs one `shoal` command on it, and exits as that does:
#
#   sbatch --nodes=4 shoal.sbatch run job.yaml --out out
#   sbatch --nodes=4 shoal.sbatch exec --devices 8 -- python train.py
#
# Submit it from a folder that all nodes share, with `shoal` on the PATH. Variables such as SHOAL_DEVICE reach the
# workers. SHOAL_SLURM_HOST names the address by which the other nodes reach the first, if the one found is wrong.
#
#SBATCH --job-name=shoal
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
# The job outlives a node other than the first. Two minutes before its time is up, the command is told to save and stop.
#SBATCH --no-kill
#SBATCH --signal=B:USR1@120
set -euo pipefail

refuse() {
    echo "shoal.sbatch: $1" >&2
    exit 2
}

running() {
    kill -0 "$1" 2>/dev/null
}

# keep ROLE FILE: runs a server for as long as FILE exists, and again whenever it fails. Status 2 is a bad setting,
# which that does not cure. The server sits out the SIGTERM with which Slurm ends a job, so that the command can save.
keep() {
    local pid status
    trap '' TERM
    while true; do
        "$1" &
        pid=$!
        while running $pid; do
            sleep 0.3
            [[ -e $2 ]] || kill -INT $pid 2>/dev/null || true
        done
        wait $pid && status=0 || status=$?
        [[ -e $2 && $status != [02] ]] || return $status
        echo "shoal.sbatch: the $1 on $SLURMD_NODENAME ended with status $status; starting it again" >&2
        sleep 1
    done
}

# SHOAL_HTTP is the coordinator's, whose node has a worker too.
worker() {
    unset SHOAL_HTTP
    exec shoal worker --name "$SLURMD_NODENAME" --domain "$SLURMD_NODENAME"
}

# The first start picks a port and writes the address to the file. Later ones take the same.
coordinator() {
    [[ ! -s $folder/address ]] || exec shoal coordinator --shortcuts --listen "$(<"$folder/address")" >/dev/null
    exec shoal coordinator --shortcuts --listen "$host:0" >"$folder/address"
}

# Debian gives a host's own name a loopback address, which the other nodes cannot use.
own_address() {
    local name address
    name=$(scontrol --oneliner show node "$SLURMD_NODENAME" | sed -n 's/.* NodeAddr=\([^ ]*\).*/\1/p')
    for address in $(getent ahosts "${name:-$SLURMD_NODENAME}" | cut -d ' ' -f 1) $(hostname -I); do
        [[ $address == 127.* || $address == ::1 ]] || break
    done
    echo "${address:-127.0.0.1}"
}

# The workers get five seconds: a file server may be slow to show that their file has gone, and a lost node never ends.
stop_cluster() {
    rm -f "$folder/keep-workers"
    for _ in {1..50}; do
        running "${workers-}" || break
        sleep 0.1
    done
    ! running "${workers-}" || scancel --quiet --signal=INT "$SLURM_JOB_ID" || true
    rm -f "$folder/keep-coordinator"
    [[ -z ${server-} ]] || wait "$server" || true
    rm -rf "$folder"
}

[[ -n ${SLURM_JOB_ID-} && -n ${SLURMD_NODENAME-} ]] || refuse "submit this script with sbatch"
(($#)) || refuse "give a command, as in: sbatch --nodes=4 shoal.sbatch run job.yaml"
command -v shoal >/dev/null || refuse "shoal is not on the PATH"

folder=$(mktemp -d "$PWD/.shoal-$SLURM_JOB_ID-XXXXXX")
trap stop_cluster EXIT
export SHOAL_KEYS=$folder/keys
shoal keygen "$SHOAL_KEYS" 2>&1 | { grep -v 'wrote keys to' >&2 || true; }

host=${SHOAL_SLURM_HOST:-$(own_address)}
[[ $host != *:* || $host == \[* ]] || host=[$host]
touch "$folder/keep-coordinator" "$folder/keep-workers"
keep coordinator "$folder/keep-coordinator" &
server=$!
until [[ -s $folder/address ]]; do
    running $server || refuse "the coordinator did not start"
    sleep 0.1
done
SHOAL_COORDINATOR=$(<"$folder/address")
export SHOAL_COORDINATOR
echo "shoal.sbatch: to look at this cluster: shoal status --coordinator $SHOAL_COORDINATOR --keys $SHOAL_KEYS" >&2

srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --export=ALL --cpu-bind=none \
    ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} --no-kill --kill-on-bad-exit=0 --wait=0 \
    bash -c "$(declare -f running keep worker); keep worker \"\$0\"" "$folder/keep-workers" &
workers=$!

shoal "$@" &
client=$!
# A second SIGTERM would have the command quit without saving, and Slurm's own reaches it directly.
told=
trap 'told=yes' TERM
trap '[[ $told ]] || kill -TERM $client || true; told=yes' USR1
while running $client && running $workers; do
    sleep 0.2 || true
done
trap '' TERM USR1
if running $client && [[ ! $told ]]; then
    echo "shoal.sbatch: no worker is left" >&2
    kill -TERM $client
fi
wait $client
