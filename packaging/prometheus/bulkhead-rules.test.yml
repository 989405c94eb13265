# promtool test rules bulkhead-rules.test.yml
rule_files: [bulkhead-rules.yml]
evaluation_interval: 1m

tests:
  - name: a leak alerts once it lasts, on a small node by its share and on a large one by its size
    interval: 1m
    input_series:
      - {series: 'bulkhead_node_kernel_lost_bytes{node="small"}', values: 0x4 209715200x30}
      - {series: 'bulkhead_node_memory_bytes{node="small"}', values: 4294967296x35}
      - {series: 'bulkhead_node_kernel_lost_bytes{node="large"}', values: 0x4 2147483648x30}
      - {series: 'bulkhead_node_memory_bytes{node="large"}', values: 1099511627776x35}
      - {series: 'bulkhead_node_kernel_lost_bytes{node="mild"}', values: 209715200x35}
      - {series: 'bulkhead_node_memory_bytes{node="mild"}', values: 1099511627776x35}
    alert_rule_test:
      - {eval_time: 15m, alertname: BulkheadKernelMemoryLost, exp_alerts: []}
      - eval_time: 25m
        alertname: BulkheadKernelMemoryLost
        exp_alerts:
          - exp_labels: {node: small, severity: warning}
            exp_annotations:
              summary: small has lost 200MiB to the kernel
              description: &ledger "There, 'bulkhead ledger' names the slab caches and the jobs."
          - exp_labels: {node: large, severity: warning}
            exp_annotations: {summary: large has lost 2GiB to the kernel, description: *ledger}

  - name: the first kill by the guard alerts, and a controller's restart does not
    interval: 1m
    input_series:
      - {series: 'bulkhead_node_guard_kills_total{node="n1"}', values: 0x4 1x30}
      - {series: 'bulkhead_node_guard_kills_total{node="n2"}', values: 3x4 0x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: BulkheadJobThrashed, exp_alerts: []}
      - eval_time: 6m
        alertname: BulkheadJobThrashed
        exp_alerts:
          - exp_labels: {node: n1, severity: info}
            exp_annotations:
              summary: The guard ended a thrashing job on n1
              description: "'sacct -aD -N n1 -o JobID,User,SystemComment%200' has its readings."
      - {eval_time: 25m, alertname: BulkheadJobThrashed, exp_alerts: []}

  - name: a node that runs out alerts, and jobs at their own limits do not
    interval: 1m
    input_series:
      - {series: 'bulkhead_node_out_of_memory_kills_total{node="n1"}', values: 0x9 1x10}
      - {series: 'bulkhead_memory_kills_total{cause="job_limit"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: BulkheadNodeOutOfMemory, exp_alerts: []}
      - eval_time: 11m
        alertname: BulkheadNodeOutOfMemory
        exp_alerts:
          - exp_labels: {node: n1, severity: critical}
            exp_annotations:
              summary: n1 ran out of memory, and a job within its limit was killed
              description: Look for what else has grown there, then lower RealMemory or raise MemoryReserve.

  - name: segments alert, and stray processes do not
    interval: 1m
    input_series:
      - {series: 'bulkhead_leftovers_total{kind="shm_segments"}', values: 0x9 128x10}
      - {series: 'bulkhead_leftovers_total{kind="processes"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: BulkheadSharedMemoryLeftBehind, exp_alerts: []}
      - eval_time: 11m
        alertname: BulkheadSharedMemoryLeftBehind
        exp_alerts:
          - exp_labels: {kind: shm_segments, severity: info}
            exp_annotations:
              summary: Jobs left shm_segments behind
              description: "They were freed. 'sacct -aX -o JobID,User,Leftovers%100' names the jobs."

  - name: a gigabyte alerts with 600 jobs, but not after a million
    interval: 1m
    input_series:
      - {series: 'bulkhead_controller_resident_bytes{instance="leaky"}', values: 1073741824x40}
      - {series: 'bulkhead_jobs{instance="leaky",state="PENDING"}', values: 520x40}
      - {series: 'bulkhead_jobs{instance="leaky",state="RUNNING"}', values: 80x40}
      - {series: 'bulkhead_nodes{instance="leaky",state="mixed"}', values: 48x40}
      - {series: 'bulkhead_controller_resident_bytes{instance="busy"}', values: 1073741824x40}
      - {series: 'bulkhead_jobs{instance="busy",state="PENDING"}', values: 1000000x3 0x36}
      - {series: 'bulkhead_nodes{instance="busy",state="mixed"}', values: 48x40}
    alert_rule_test:
      - eval_time: 40m
        alertname: BulkheadControllerMemoryGrows
        exp_alerts:
          - exp_labels: {instance: leaky, severity: warning}
            exp_annotations:
              summary: The controller holds 1GiB, more than its jobs explain
              description: "'sdiag' shows its memory by part."

  - name: a token expires
    interval: 1m
    input_series:
      - {series: 'bulkhead_node_up{node="n1"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 15m, alertname: BulkheadMetricsMissing, exp_alerts: []}
      - eval_time: 25m
        alertname: BulkheadMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No node's metrics arrive, so no other alert can fire
              description: Check 'bulkhead web', and that the token is an operator's and has not expired.
