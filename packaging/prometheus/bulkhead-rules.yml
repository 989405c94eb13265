# An alert for each of the five incidents that Bulkhead was built against, and one for blindness.
groups:
  - name: bulkhead
    rules:
      # The node drains itself at 5% (LostMemoryDrainPercent).
      - alert: BulkheadKernelMemoryLost
        expr: >
          bulkhead_node_kernel_lost_bytes > 2^30
          or bulkhead_node_kernel_lost_bytes > 0.02 * bulkhead_node_memory_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has lost {{ $value | humanize1024 }}B to the kernel"
          description: "There, 'bulkhead ledger' names the slab caches and the jobs."

      - alert: BulkheadJobThrashed
        expr: increase(bulkhead_node_guard_kills_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The guard ended a thrashing job on {{ $labels.node }}"
          description: "'sacct -aD -N {{ $labels.node }} -o JobID,User,SystemComment%200' has its readings."

      - alert: BulkheadNodeOutOfMemory
        expr: increase(bulkhead_node_out_of_memory_kills_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} ran out of memory, and a job within its limit was killed"
          description: "Look for what else has grown there, then lower RealMemory or raise MemoryReserve."

      - alert: BulkheadSharedMemoryLeftBehind
        expr: increase(bulkhead_leftovers_total{kind!="processes"}[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "Jobs left {{ $labels.kind }} behind"
          description: "They were freed. 'sacct -aX -o JobID,User,Leftovers%100' names the jobs."

      # The allowance is several times what the day's longest queue and the nodes need.
      - alert: BulkheadControllerMemoryGrows
        expr: >
          bulkhead_controller_resident_bytes
          > 2^28
          + 4096 * max_over_time(sum without (partition, state, reason) (bulkhead_jobs)[1d:1m])
          + 2^18 * sum without (state) (bulkhead_nodes)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The controller holds {{ $value | humanize1024 }}B, more than its jobs explain"
          description: "'sdiag' shows its memory by part."

      - alert: BulkheadMetricsMissing
        expr: absent(bulkhead_node_up)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No node's metrics arrive, so no other alert can fire"
          description: "Check 'bulkhead web', and that the token is an operator's and has not expired."
