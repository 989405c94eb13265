# The counters that monitoring tools read from sdiag.
sdiag | grep -oE '^Jobs (submitted|started|completed|canceled|failed|pending|running):'
started() { sdiag | sed -n 's/^Jobs started: *//p'; }
before=$(started)
srun -Q true
echo "$(($(started) - before)) more started"
