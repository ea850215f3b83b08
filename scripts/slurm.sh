#!/bin/bash
# Runs the job arrays of docs/sweeps.md and docs/calibration.md on a real one-node Slurm,
# and checks that the merged shards equal the result of one process.
#
# Usage, as root on Debian: scripts/slurm.sh PATH/TO/robustmdp
#
# The cluster has namespaces of its own. Its only network is a private loopback,
# it reads none of the machine's Slurm settings, and it ends with this script.
set -euo pipefail

fail() {
	echo "slurm.sh: $1" >&2
	exit 1
}

if [ $$ != 1 ]; then
	[ -x "${1:-}" ] || fail "give the path of robustmdp, such as bin/robustmdp"
	[ "$(id -u)" = 0 ] || fail "slurmd needs root; run this with sudo"
	for program in slurmctld slurmd sbatch munged ip; do
		command -v $program >/dev/null ||
			fail "$program is missing; apt-get install slurmctld slurmd slurm-client munge iproute2"
	done
	exec unshare --net --uts --pid --fork --kill-child --mount-proc bash "$0" "$1"
fi
[ "$(ip -o link | grep -c -v -e ': lo:' -e 'state DOWN')" = 0 ] || fail "this is not a private network"

docs=$(realpath "$(dirname "$0")/../docs")
work=$(mktemp -d)
trap 'status=$?; [ $status = 0 ] || tail -n 20 "$work"/*.log "$work"/*.out; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
chmod 755 "$work" # munged wants its socket within reach
cp "$1" "$work/robustmdp"
cd "$work"
export PATH=$work:$PATH SLURM_CONF=$work/slurm.conf

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo tells Slurm that there is no IPv4

cat >slurm.conf <<EOF
ClusterName=robustmdp
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=localhost Default=YES State=UP
EOF
mkdir state spool
mungekey --create --keyfile=munge.key
munged --socket="$work/munge.socket" --key-file="$work/munge.key" --pid-file="$work/munge.pid" \
	--seed-file="$work/munge.seed" --log-file="$work/munge.log"
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N localhost >slurmd.log 2>&1 &

timeout 60 bash -c 'until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do sleep 1; done' ||
	fail "the node did not come up"
echo "Slurm is listening on:"
ss --no-header --listening --tcp --numeric

# submit_job PAGE COMMAND runs the page's COMMAND.sbatch, and sets unsharded to its command without the last line.
submit_job() {
	awk -v marker="<!-- file: $2.sbatch -->" '$0 == marker {found = 1; getline; next} found && /^```/ {exit} found' \
		"$docs/$1" >"$2.sbatch"
	timeout 600 sbatch --wait "$2.sbatch"
	read -ra unsharded <<<"$(sed -n 's/^\(robustmdp .*\) \\$/\1/p' "$2.sbatch")"
}

submit_job sweeps.md sweep
grep -H 'left to solve' slurm-*.out
"${unsharded[@]}" --out cells >merged.txt 2>merge.log
grep '; 0 left to solve' merge.log || fail "the shards left cells unsolved"
"${unsharded[@]}" >direct.txt
diff merged.txt direct.txt || fail "the merged shards differ from a sweep in one process"
echo "The job array's cells merge to the same result as a sweep in one process."

submit_job calibration.md calibrate
grep -H '^Shard' slurm-*.out
"${unsharded[@]}" --out sharded >/dev/null 2>merge.log
grep -E 'had ([0-9]+) of the \1 replicates' merge.log || fail "the shards left replicates unfinished"
"${unsharded[@]}" --out direct >/dev/null
diff -r sharded direct || fail "the merged shards differ from a calibration in one process"
echo "The job array's replicates merge to the same files as a calibration in one process."
